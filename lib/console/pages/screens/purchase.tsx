import { moneyText } from "../../../operations/money-text.js";
import { standingOf } from "../../../operations/phrases.js";
import { accountLink, purchaseLink, type Query, searchLink } from "../../links.js";
import { creditsText } from "../../number-text.js";
import type { ViewOf } from "../../views/index.js";
import { Badge, Callout, Card, Facts, Id, inOrder, Page, Time } from "../parts/basics.js";
import { PurchaseTable, priceOf, productsOf, SubscriptionTable } from "../parts/sales.js";
import { Loaded } from "../parts/states.js";
import { ChangeButton, Steps } from "../parts/steps.js";
import { Table } from "../parts/table.js";
import { Timeline } from "../parts/timeline.js";
import { useView } from "../use-view.js";

type Trail = ViewOf<"trail">;
type Story = Trail["purchases"][number];

function Details({ purchase }: { purchase: Story }) {
  const { account, paidAt, lostMinor, currency, given, takenBack, expiresAt, contradictions } = purchase;
  const { orderId, sessionId, paymentIds, subscriptionId, invoiceId, customer, paidBy } = purchase;
  const facts = {
    Status: <Badge state={standingOf(purchase)} />,
    Amount: priceOf(purchase),
    "Gone back": lostMinor > 0 && moneyText(lostMinor, currency ?? undefined),
    Paid: paidAt && <Time at={paidAt} />,
    "Paid by": paidBy !== customer && paidBy && <Id id={paidBy} to={searchLink} />,
    Product: productsOf(purchase),
    Granted: (purchase.isGranted || purchase.isTrial) && given,
    Expiry: expiresAt && <Time at={expiresAt} />,
    "Taken back": creditsText(takenBack).join(", "),
    Account: account && <Id id={account} to={accountLink} />,
    Order: orderId && <Id id={orderId} to={searchLink} />,
    Subscription: subscriptionId && <Id id={subscriptionId} to={purchaseLink} />,
    Customer: customer && <Id id={customer} to={searchLink} />,
    Invoice: invoiceId !== purchase.purchaseId && invoiceId && <Id id={invoiceId} />,
    Session: sessionId && <Id id={sessionId} />,
    Payments: paymentIds.length > 0 && paymentIds.map((id) => <Id key={id} id={id} />),
    "Stripe's objects disagree": contradictions.join("; "),
  };
  return <Facts facts={facts} />;
}

function Accounts({ accounts }: Pick<Trail, "accounts">) {
  return (
    <Card title={accounts.length > 1 ? "Accounts" : "Account"}>
      <Table
        label="Accounts"
        items={accounts}
        columns={[
          { name: "Account", cell: ({ id }) => <Id id={id} to={accountLink} /> },
          {
            name: "Has now",
            cell: (each) => [...creditsText(each.balances), ...each.entitlements].join(", ") || "Nothing",
          },
        ]}
      />
    </Card>
  );
}

/** All that is stored about an id. `main` is the purchase that the page is about. */
export function TrailView({ trail, main }: { trail: Trail; main?: Story }) {
  const { paragraphs, steps, gaps, chapters, accounts, purchases } = trail;
  const subscriptions = trail.subscriptions.map(({ id, status, details, isVoided }) => {
    return { ...details, id, status: isVoided ? "void" : (status ?? "unknown") };
  });
  const isPlain = (main?.isGranted === false && !main.isTrial) || main?.isVoided || (main?.lostMinor ?? 1) > 0;
  const timeline = chapters.length > 0 && (
    <Card title="Timeline">
      <Timeline chapters={chapters} />
    </Card>
  );
  const owners = accounts.length > 0 && <Accounts accounts={accounts} />;
  return (
    <>
      <Callout tone={steps.length > 0 ? "warn" : isPlain ? "plain" : "good"} title={paragraphs[0] ?? ""}>
        {paragraphs.slice(1).map((text) => (
          <p key={text}>{inOrder(text)}</p>
        ))}
        <Steps steps={steps} />
      </Callout>
      {!main && owners}
      <SubscriptionTable subscriptions={subscriptions} />
      {purchases.length > (main ? 1 : 0) && (
        <Card title="Purchases">
          <PurchaseTable purchases={purchases} />
        </Card>
      )}
      {main ? (
        <div class="columns wide-first">
          {timeline}
          <div class="stack">
            <Details purchase={main} />
            {owners}
          </div>
        </div>
      ) : (
        timeline
      )}
      {gaps.map((gap) => (
        <p key={gap} class="muted">
          {gap}
        </p>
      ))}
    </>
  );
}

export function Purchase({ query: { id = "" } }: { query: Query }) {
  const reading = useView("trail", { id });
  const { purchases = [], subscriptions = [] } = reading.data ?? {};
  const subscription = subscriptions.find((each) => each.id === id);
  const only = purchases.length === 1 && !subscription ? purchases[0] : undefined;
  const main = purchases.find(({ purchaseId }) => purchaseId === id) ?? only;
  const input = { id: main?.purchaseId ?? id };
  const subject = main ?? subscription;
  // Of an order's payments, the one that was looked up: the one that holds the grant may be the real one.
  const voidId = main?.kind === "payment" ? id : input.id;
  // Until its invoice comes, its one remedy is the step that brings that.
  const actions = subject && !main?.lacksInvoice && (
    <>
      <ChangeButton change={{ name: "sync", input: { id: main?.sessionId ?? input.id } }}>
        Sync from Stripe
      </ChangeButton>
      <ChangeButton change={{ name: "assign", input }}>Assign</ChangeButton>
      <ChangeButton
        change={{ name: "void", input: { id: voidId, undo: subject.isVoided } }}
        look={subject.isVoided ? undefined : "danger"}
      >
        {subject.isVoided ? "Restore" : "Void"}
      </ChangeButton>
      <ChangeButton change={{ name: "erase", input: { object: input.id } }} look="danger">
        Erase
      </ChangeButton>
    </>
  );
  return (
    <Page kind={subscription ? "Subscription" : "Purchase"} title={input.id} actions={actions}>
      <Loaded reading={reading}>{(trail) => <TrailView trail={trail} main={main} />}</Loaded>
    </Page>
  );
}

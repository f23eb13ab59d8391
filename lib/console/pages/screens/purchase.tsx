import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { accountLink, type Query } from "../../links.js";
import { number } from "../../number-text.js";
import type { ViewOf } from "../../views/index.js";
import { navigate } from "../address.js";
import { Callout, Card, Id, Page, Paragraphs } from "../parts/basics.js";
import { ChangeButton, Steps } from "../parts/buttons.js";
import { SalesTables, type Purchase as Story } from "../parts/sales.js";
import { Loaded, Working } from "../parts/states.js";
import { type Column, FactsCard, TableCard } from "../parts/table.js";
import { Timeline } from "../parts/timeline.js";
import { useView } from "../use-view.js";

// A purchase's page, and a search's: all that is stored about an id.

type Trail = ViewOf<"trail">;
type Owner = Trail["accounts"][number];

function hasNow({ balances, entitlements }: Owner): string {
  const credits = Object.entries(balances).flatMap(([unit, amount]) =>
    amount === 0 ? [] : `${number(amount)} ${unit}`,
  );
  return [...credits, ...entitlements].join(", ") || "Nothing";
}

const OWNERS: readonly Column<Owner>[] = [
  { name: "Account", cell: ({ id }) => <Id id={id} to={accountLink} /> },
  { name: "Has now", cell: hasNow },
];

/** `main` is the purchase that the page is about. */
function TrailView({ trail, main }: { trail: Trail; main?: Story }): VNode {
  const { paragraphs, steps, gaps, chapters, accounts, purchases } = trail;
  const isWhole = main && (main.isGranted || main.isTrial) && !main.isVoided && main.lostMinor === 0;
  return (
    <>
      <Callout tone={steps.length > 0 ? "warn" : isWhole ? "good" : "plain"} title={paragraphs[0] ?? ""}>
        <Paragraphs texts={paragraphs.slice(1)} />
        <Steps steps={steps} />
      </Callout>
      {!main && <TableCard label="Accounts" columns={OWNERS} items={accounts} />}
      <SalesTables {...trail} purchases={main && purchases.length === 1 ? [] : purchases} />
      <div class={main && "columns wide-first"}>
        {chapters.length > 0 && (
          <Card title="Timeline">
            <Timeline chapters={chapters} />
          </Card>
        )}
        {main && <FactsCard facts={main.facts} />}
      </div>
      <Paragraphs texts={gaps} look="muted" />
    </>
  );
}

export function Purchase({ query: { id = "" } }: { query: Query }): VNode {
  const reading = useView("trail", { id });
  const { purchases = [], subscriptions = [] } = reading.data ?? {};
  const subscription = subscriptions.find((each) => each.id === id);
  const only = purchases.length === 1 && !subscription ? purchases[0] : undefined;
  const main = purchases.find(({ purchaseId }) => purchaseId === id) ?? only;
  const [subject, ownId] = [main ?? subscription, main?.purchaseId ?? id];
  // Of an order's payments, the one that was looked up: the one that holds the grant may be the real one.
  const toVoid = { id: main?.kind === "payment" ? id : ownId, undo: subject?.isVoided };
  // Until its invoice comes, its one remedy is the step that brings that.
  const actions = subject && !main?.lacksInvoice && (
    <>
      <ChangeButton name="sync" input={{ id: main?.sessionId ?? ownId }} label="Sync from Stripe" />
      <ChangeButton name="assign" input={{ id: ownId }} label="Assign" />
      <ChangeButton
        name="void"
        input={toVoid}
        label={toVoid.undo ? "Restore" : "Void"}
        look={!toVoid.undo && "danger"}
      />
      <ChangeButton name="erase" input={{ object: ownId }} label="Erase" look="danger" />
    </>
  );
  return (
    <Page kind={subscription ? "Subscription" : "Purchase"} title={ownId} actions={actions}>
      <Loaded reading={reading}>{(trail) => <TrailView trail={trail} main={main} />}</Loaded>
    </Page>
  );
}

function Results({ q }: { q: string }): VNode {
  const reading = useView("search", { q });
  const page = reading.data?.page;
  useEffect(() => {
    if (page) navigate(page, { replace: true });
  }, [page]);
  return <Loaded reading={reading}>{({ found }) => (found ? <TrailView trail={found} /> : <Working />)}</Loaded>;
}

export function Search({ query: { q } }: { query: Query }): VNode {
  const erase = q?.includes("@") && <ChangeButton name="erase" input={{ email: q }} label="Erase" look="danger" />;
  const kinds =
    "An account, an order number, any of Stripe's ids, a link to its Dashboard, or the buyer's e-mail address.";
  return (
    <Page kind={q && "Search"} title={q || "Search"} actions={erase}>
      {q ? <Results q={q} /> : <Callout title="Paste whatever you have into the box above">{kinds}</Callout>}
    </Page>
  );
}

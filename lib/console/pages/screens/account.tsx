import { type ComponentChildren, Fragment } from "preact";
import type { AccessSource } from "../../../operations/inspect/holdings.js";
import { accountLink, type Query } from "../../links.js";
import { creditsText, listText, number } from "../../number-text.js";
import type { ViewOf } from "../../views/index.js";
import { Callout, Card, Figure, Id, Page, Time } from "../parts/basics.js";
import { PurchaseTable, SubscriptionTable } from "../parts/sales.js";
import { Loaded } from "../parts/states.js";
import { ChangeButton, Steps } from "../parts/steps.js";
import { TableCard } from "../parts/table.js";
import { useSession } from "../session.js";
import { type Reading, useView } from "../use-view.js";
import { Entries, History } from "./account-entries.js";

type AccountData = ViewOf<"account">;

function verdictOn({ id, balances, held, entitlements }: AccountData): string {
  const spendable = creditsText(Object.fromEntries(Object.entries(balances).filter(([, amount]) => amount > 0)));
  const owed = Object.entries(balances).flatMap(([unit, amount]) => (amount < 0 ? `${number(-amount)} ${unit}` : []));
  const onHold = creditsText(held);
  const access = entitlements.length > 0 ? `, and has access to ${listText(entitlements)}` : "";
  return [
    `${id} ${spendable.length > 0 ? `can spend ${listText(spendable)}` : "has no credits to spend"}${access}.`,
    owed.length > 0 && `It is ${listText(owed)} below zero, which its next credits will fill first.`,
    onHold.length > 0 && `Another ${listText(onHold)} are on hold.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Entries stay under the id that they were posted to. */
function Merges({ shown, id, formerIds }: AccountData & { shown: string }) {
  if (formerIds.length === 0) return null;
  return (
    <p>
      {id === shown ? "Merged into it, with their earlier entries:" : `${shown} was merged into`}
      {(id === shown ? formerIds : [id]).map((each) => (
        <Fragment key={each}>
          {" "}
          <Id id={each} to={accountLink} />
        </Fragment>
      ))}
    </p>
  );
}

/** What is stuck takes a longer search, so it is added when it comes. */
function Verdict({ shown, account, stuck }: { shown: string; account: AccountData; stuck: Reading<ViewOf<"stuck">> }) {
  const { data, problem } = stuck;
  const { steps = [], remarks = [] } = data ?? {};
  const isClear = steps.length + remarks.length === 0;
  const isWell = isClear && Object.values(account.balances).every((amount) => amount >= 0);
  const title = account.isKnown ? verdictOn(account) : `${account.id} has no history here.`;
  const free = account.isKnown ? [] : [...creditsText(account.balances), ...account.entitlements];
  return (
    <Callout tone={isWell ? (data && account.isKnown ? "good" : "plain") : "warn"} title={title}>
      <Merges shown={shown} {...account} />
      {free.length > 0 && <p>Like any account, it has {listText(free)} from the free plan.</p>}
      {[...remarks, account.topUps].map((text) => text && <p key={text}>{text}</p>)}
      {problem ? <p>{problem.message}</p> : !data && <p aria-busy="true">Looking for anything that is stuck…</p>}
      {data && isClear && (
        <p>
          {account.isKnown
            ? "Nothing recent is stuck."
            : "Check the id, whose capitals count. If the buyer has paid, search for their payment or e-mail address."}
        </p>
      )}
      <Steps steps={steps} />
    </Callout>
  );
}

function Upcoming({ expiring, holds, months }: AccountData) {
  const { now } = useSession();
  const items = [
    ...expiring.map((each) => ({
      ...each,
      at: each.expiresAt,
      what: each.expiresAt > now ? "Expire" : "Wait for the renewal that was due",
    })),
    ...holds.map((each) => ({
      ...each,
      at: each.timesOutAt,
      what: (
        <>
          Return from <Id id={each.id} />
        </>
      ),
    })),
    ...months.map((each) => ({ ...each, at: each.usableAt, what: "Become usable" })),
  ].sort((a, b) => a.at - b.at);
  return (
    <TableCard
      label="Expiry and holds"
      empty="Nothing expires, and nothing is on hold."
      items={items}
      columns={[
        {
          name: "Credits",
          cell: ({ amount, unit }) => (
            <span class="credits">
              {number(amount)} {unit}
            </span>
          ),
        },
        { name: "Will", kind: "prose", cell: ({ what }) => what },
        { name: "When", cell: ({ at }) => <Time at={at} /> },
      ]}
    />
  );
}

function Access({ id: account, access, gifts }: AccountData) {
  const takeBack = ({ name: entitlement, source }: AccessSource): ComponentChildren =>
    source === "Given by hand" && (
      <ChangeButton change={{ name: "entitle", input: { account, entitlement, takeBack: true } }}>
        Take back
      </ChangeButton>
    );
  const origin = ({ source, until }: AccessSource): ComponentChildren => (
    <>
      {source}
      {until !== undefined && (
        <>
          , until <Time at={until} />
        </>
      )}
    </>
  );
  return (
    <TableCard
      label="Access"
      empty="It has no entitlement."
      items={access}
      columns={[
        { name: "Entitlement", cell: ({ name }) => name },
        { name: "Source", kind: "prose", cell: origin },
        ...(gifts.length > 0 ? [{ name: "Change", cell: takeBack }] : []),
      ]}
    />
  );
}

function Balances({ balances, sources, held, expiring }: AccountData) {
  const { now } = useSession();
  if (Object.keys(balances).length === 0) return null;
  return (
    <div class="figures threes">
      {Object.entries(balances).map(([unit, balance]) => {
        const next = expiring.find((each) => each.unit === unit);
        const { paid = 0, free = 0 } = sources[unit] ?? {};
        const onHold = new Map(Object.entries(held)).get(unit);
        return (
          <Fragment key={unit}>
            <Figure name={`Balance of ${unit}`} value={number(balance)}>
              {balance < 0 ? "below zero" : `${number(paid)} paid, ${number(free)} free`}
            </Figure>
            <Figure name="On hold" value={number(onHold ?? 0)}>
              {unit}, besides the balance
            </Figure>
            <Figure name="Next to expire" value={number(next?.amount ?? 0)}>
              {next ? (
                <>
                  {unit},{" "}
                  {next.expiresAt > now ? (
                    <Time at={next.expiresAt} as="relative" />
                  ) : (
                    "kept while the renewal is awaited"
                  )}
                </>
              ) : (
                `no ${unit} expire`
              )}
            </Figure>
          </Fragment>
        );
      })}
    </div>
  );
}

export function Account({ query }: { query: Query }) {
  const { id = "" } = query;
  const { units } = useSession();
  const [reading, history] = [useView("account", { id }), useView("history", { id })];
  const entries = useView("entries", { id, cursor: query.cursor });
  const stuck = useView("stuck", { id });
  const unit = Object.keys(reading.data?.balances ?? {})[0] ?? units[0] ?? "";
  const actions = reading.data && (
    <>
      <ChangeButton change={{ name: "adjust", input: { account: id, unit } }} look="primary">
        Give credits
      </ChangeButton>
      <ChangeButton change={{ name: "entitle", input: { account: id } }}>Give access</ChangeButton>
      <ChangeButton change={{ name: "merge", input: { from: id } }}>Merge</ChangeButton>
      <ChangeButton change={{ name: "erase", input: { account: id } }} look="danger">
        Erase
      </ChangeButton>
    </>
  );
  const known = (account: AccountData): ComponentChildren => (
    <>
      <Balances {...account} />
      <Loaded reading={history}>{(data) => <History {...data} />}</Loaded>
      <div class="columns">
        <Upcoming {...account} />
        <Access {...account} />
      </div>
      <SubscriptionTable subscriptions={account.subscriptions} />
      {account.purchases.length > 0 && (
        <Card title="Purchases">
          <PurchaseTable purchases={account.purchases} />
          {account.hasOlderPurchases && (
            <p class="foot muted">Search for an older one by its id, or follow its entry.</p>
          )}
        </Card>
      )}
      <Entries reading={entries} query={query} />
    </>
  );
  return (
    <Page kind="Account" title={id} actions={actions}>
      <Loaded reading={reading}>
        {(account) => (
          <>
            <Verdict shown={id} account={account} stuck={stuck} />
            {account.id === id ? account.isKnown && known(account) : <Entries reading={entries} query={query} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

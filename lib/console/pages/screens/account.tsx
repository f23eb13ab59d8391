import type { VNode } from "preact";
import { accountLink, type Query } from "../../links.js";
import { number } from "../../number-text.js";
import { relativeText } from "../../time-text.js";
import type { ViewOf } from "../../views/index.js";
import { Callout, Figure, Id, Page, Paragraphs } from "../parts/basics.js";
import { ChangeButton, Steps } from "../parts/buttons.js";
import { SalesTables } from "../parts/sales.js";
import { Loaded } from "../parts/states.js";
import { TableCard, tableOf } from "../parts/table.js";
import { useSession } from "../session.js";
import { type Reading, useView } from "../use-view.js";
import { Entries, History } from "./account-entries.js";

type AccountData = ViewOf<"account">;

const UNKNOWN = "Check the id's capitals. If the buyer has paid, search for their payment or e-mail address.";

/** Entries stay under the id that they were posted to. */
function Merges({ asked, id, formerIds }: AccountData & { asked: string }): VNode | null {
  if (formerIds.length === 0) return null;
  const links = (id === asked ? formerIds : [id]).flatMap((each) => [
    " ",
    <Id key={each} id={each} to={accountLink} />,
  ]);
  return <p>{[id === asked ? "Merged into it, with their earlier entries:" : `${asked} was merged into`, links]}</p>;
}

/** What is stuck takes a longer search, so it is added when it comes. */
function Verdict({ sales, ...account }: AccountData & { asked: string; sales: Reading<ViewOf<"sales">> }): VNode {
  const { isKnown, balances, verdict, notes } = account;
  const { steps = [], remarks = [] } = sales.data ?? {};
  const isClear = steps.length + remarks.length === 0;
  const isWell = isClear && Object.values(balances).every((amount) => amount >= 0);
  const allClear = isKnown ? "Nothing recent is stuck." : UNKNOWN;
  return (
    <Callout tone={isWell ? (sales.data && isKnown ? "good" : "plain") : "warn"} title={verdict}>
      <Merges {...account} />
      <Paragraphs texts={[...notes, ...remarks]} />
      {isClear && <p>{sales.problem?.message ?? (sales.data ? allClear : "Looking for anything that is stuck…")}</p>}
      <Steps steps={steps} />
    </Callout>
  );
}

function Balances({ balances, sources, held, expiring }: AccountData): VNode[] {
  const { now } = useSession();
  return Object.entries(balances).map(([unit, balance]) => {
    const next = expiring.find((each) => each.unit === unit);
    const when =
      next && (next.expiresAt > now ? relativeText(next.expiresAt, now) : "kept while the renewal is awaited");
    const expiry = when ? `${unit}, ${when}` : `no ${unit} expire`;
    const { paid = 0, free = 0 } = sources[unit] ?? {};
    const parts = balance < 0 ? "below zero" : `${number(paid)} paid, ${number(free)} free`;
    const onHold = Object.hasOwn(held, unit) ? held[unit] : 0;
    return (
      <div key={unit} class="figures">
        <Figure name={`Balance of ${unit}`} value={number(balance)} note={parts} />
        <Figure name="On hold" value={number(onHold ?? 0)} note={`${unit}, besides the balance`} />
        <Figure name="Next to expire" value={number(next?.amount ?? 0)} note={expiry} />
      </div>
    );
  });
}

function Holdings({ id: account, upcoming, access, gifts }: AccountData): VNode {
  const takeBack = gifts.map(({ name }) => {
    const input = { account, entitlement: name, takeBack: true };
    return <ChangeButton key={name} name="entitle" input={input} label={`Take back ${name}`} />;
  });
  return (
    <div class="columns wide-first">
      <TableCard label="Expiry and holds" empty="Nothing expires, and nothing is on hold." {...tableOf(upcoming)} />
      <TableCard label="Access" empty="It has no entitlement." actions={takeBack} {...tableOf(access)} />
    </div>
  );
}

export function Account({ query }: { query: Query }): VNode {
  const { id = "", cursor } = query;
  const { units } = useSession();
  const [reading, history] = [useView("account", { id }), useView("history", { id })];
  const [entries, sales] = [useView("entries", { id, cursor }), useView("sales", { id })];
  const unit = Object.keys(reading.data?.balances ?? {})[0] ?? units[0] ?? "";
  const actions = reading.data && (
    <>
      <ChangeButton name="adjust" input={{ account: id, unit }} label="Give credits" look="primary" />
      <ChangeButton name="entitle" input={{ account: id }} label="Give access" />
      <ChangeButton name="merge" input={{ from: id }} label="Merge" />
      <ChangeButton name="erase" input={{ account: id }} label="Erase" look="danger" />
    </>
  );
  const content = (account: AccountData): VNode => (
    <>
      <Verdict {...account} asked={id} sales={sales} />
      {account.isKnown && account.id === id && (
        <>
          <Balances {...account} />
          <Loaded reading={history}>{(data) => <History {...data} />}</Loaded>
          <Holdings {...account} />
          <Loaded reading={sales}>{(data) => <SalesTables {...data} />}</Loaded>
        </>
      )}
      {(account.isKnown || account.id !== id) && (
        <Loaded reading={entries}>{(data) => <Entries {...data} query={query} />}</Loaded>
      )}
    </>
  );
  return (
    <Page kind="Account" title={id} actions={actions}>
      <Loaded reading={reading}>{content}</Loaded>
    </Page>
  );
}

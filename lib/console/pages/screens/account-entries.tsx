import type { VNode } from "preact";
import { reasonText } from "../../../operations/entry-text.js";
import type { StatementLine } from "../../../operations/inspect/statement.js";
import { href, purchaseLink, type Query } from "../../links.js";
import { number, signedNumber } from "../../number-text.js";
import type { ViewOf } from "../../views/index.js";
import { Card, Credits, Id, Time } from "../parts/basics.js";
import { LinkButton } from "../parts/buttons.js";
import { type Bar, Bars, Plot, type Series } from "../parts/plot.js";
import { type Column, TableCard } from "../parts/table.js";
import { useSession } from "../session.js";

const TWO_DAYS_MS = 2 * 86_400_000;

function UnitHistory({ unit, balance, onHold, points, parts }: ViewOf<"history">["units"][number]): VNode {
  const { now } = useSession();
  // Entries that were posted late are dated earlier than those before them, and a plot's times must rise.
  const times: number[] = [];
  for (const at of [...points.map((each) => each.at), now]) times.push(Math.max((times.at(-1) ?? 0) + 1, at));
  const [name, overall] = [onHold > 0 ? "Balance and holds" : "Balance", balance + onHold];
  const series: Series = { name, colour: "accent", values: [...points.map(({ total }) => total), overall], overall };
  const timeStyle = now - (times[0] ?? now) < TWO_DAYS_MS ? "hour" : "day";
  const [title, changes] = [`Balance of ${unit} over time`, parts.map((part): Bar => [part.name, part.amount, true])];
  return (
    <div class="columns wide-first">
      <Plot title={title} shape="steps" times={times} timeStyle={timeStyle} series={[series]} valueText={number} />
      <Card title={`Where the ${unit} came from and went`}>
        <Bars bars={[...changes, ["Balance", balance]]} text={number} />
      </Card>
    </div>
  );
}

export function History({ units, limitedTo }: ViewOf<"history">): VNode {
  const limit =
    limitedTo && `These cover the latest ${number(limitedTo)} entries. What the earlier ones left is carried forward.`;
  return (
    <>
      {units.map((each) => (
        <UnitHistory key={each.unit} {...each} />
      ))}
      {limit && <p class="muted">{limit}</p>}
    </>
  );
}

function What(line: StatementLine): VNode {
  const { held, deferred, reason, by, isDue } = line;
  return (
    <>
      <bdi>{reasonText(line)}</bdi>
      {held ? `, with ${number(Math.abs(held))} more on hold` : ""}
      {deferred && reason !== "month" ? `, and ${signedNumber(deferred)} in later months` : ""}
      <span class="muted">{[by && ` by ${by}`, isDue && " (not posted yet)"]}</span>
    </>
  );
}

/** A hold only sets credits aside, so it must not look like more than a spend. */
const lookOf = ({ kind }: StatementLine): string | undefined =>
  ["hold", "release"].includes(kind) ? "muted" : undefined;

const COLUMNS: readonly Column<StatementLine>[] = [
  { name: "Time", cell: ({ createdAt }) => <Time at={createdAt} /> },
  { name: "What", kind: "prose", cell: What },
  { name: "Purchase", cell: ({ purchaseId }) => <Id id={purchaseId} to={purchaseLink} /> },
  { name: "Change", kind: "number", cell: (line) => <Credits {...line} look={lookOf(line)} /> },
  { name: "Balance", kind: "number", cell: ({ balance }) => (balance === null ? "–" : number(balance)) },
];

export function Entries({ lines, next, query: { id, cursor } }: ViewOf<"entries"> & { query: Query }): VNode {
  const foot = (cursor || next) && (
    <>
      {cursor && <LinkButton label="Newest" href={href("/account", { id })} />}
      {next && <LinkButton label="Older" href={href("/account", { id, cursor: next })} />}
    </>
  );
  return <TableCard label="Entries" empty="There are none here." columns={COLUMNS} items={lines} foot={foot} />;
}

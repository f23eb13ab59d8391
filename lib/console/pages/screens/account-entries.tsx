import { reasonText } from "../../../operations/entry-text.js";
import type { StatementLine } from "../../../operations/inspect/statement.js";
import { href, purchaseLink, type Query } from "../../links.js";
import { number, signedNumber } from "../../number-text.js";
import type { ViewOf } from "../../views/index.js";
import { Card, Credits, Id, Time } from "../parts/basics.js";
import { type Bar, Bars, Plot } from "../parts/plot.js";
import { Loaded } from "../parts/states.js";
import { type Column, Table } from "../parts/table.js";
import { useSession } from "../session.js";
import type { Reading } from "../use-view.js";

const TWO_DAYS_MS = 2 * 86_400_000;

function UnitHistory({ unit, balance, onHold, points, parts }: ViewOf<"history">["units"][number]) {
  const { now } = useSession();
  // Entries that were posted late are dated earlier than those before them, and a plot's times must rise.
  let latest = 0;
  const times = [...points.map(({ at }) => at), now].map((at) => {
    latest = Math.max(latest + 1, at);
    return latest;
  });
  const values = [...points.map((each) => each.total), balance + onHold];
  const bars = parts.map(
    ({ name, amount }): Bar => ({
      name,
      to: Math.abs(amount),
      text: signedNumber(amount),
      colour: amount > 0 ? "green" : "grey",
    }),
  );
  return (
    <div class="columns wide-first">
      <Card title={`Balance of ${unit} over time`}>
        <Plot
          label={`The balance of ${unit} after each entry`}
          shape="steps"
          times={times}
          timeStyle={now - (times[0] ?? now) < TWO_DAYS_MS ? "hour" : "day"}
          series={[
            { name: onHold > 0 ? "Balance and holds" : "Balance", colour: "accent", values, overall: balance + onHold },
          ]}
          valueText={number}
        />
      </Card>
      <Card title={`Where the ${unit} came from and went`}>
        <Bars bars={[...bars, { name: "Balance", to: Math.abs(balance), text: number(balance), colour: "accent" }]} />
      </Card>
    </div>
  );
}

export function History({ units, limitedTo }: ViewOf<"history">) {
  return (
    <>
      {units.map((each) => (
        <UnitHistory key={each.unit} {...each} />
      ))}
      {limitedTo && (
        <p class="muted">
          These cover the latest {number(limitedTo)} entries. What the earlier ones left is carried forward.
        </p>
      )}
    </>
  );
}

/** A hold only sets credits aside, so it must not look like more than a spend. */
function Change({ kind, amount, unit }: StatementLine) {
  if (kind !== "hold" && kind !== "release") return <Credits amount={amount} unit={unit} />;
  return <span class="muted">{`${signedNumber(amount)} ${unit}`}</span>;
}

const COLUMNS: readonly Column<StatementLine>[] = [
  { name: "Time", cell: ({ createdAt }) => <Time at={createdAt} /> },
  {
    name: "What",
    kind: "prose",
    cell: (line) => (
      <>
        <bdi>{reasonText(line)}</bdi>
        {Boolean(line.held) && `, with ${number(Math.abs(line.held ?? 0))} more on hold`}
        {Boolean(line.deferred) &&
          line.reason !== "month" &&
          `, and ${signedNumber(line.deferred ?? 0)} in later months`}
        {line.by && <span class="muted"> by {line.by}</span>}
        {line.isDue && <span class="muted"> (not posted yet)</span>}
      </>
    ),
  },
  { name: "Purchase", cell: ({ purchaseId }) => <Id id={purchaseId} to={purchaseLink} /> },
  { name: "Change", kind: "number", cell: (line) => <Change {...line} /> },
  { name: "Balance", kind: "number", cell: ({ balance }) => (balance === null ? "–" : number(balance)) },
];

export function Entries({ reading, query: { id, cursor } }: { reading: Reading<ViewOf<"entries">>; query: Query }) {
  return (
    <Card title="Entries">
      <Loaded reading={reading}>
        {({ lines, next }) => (
          <>
            {lines.length > 0 ? (
              <Table label="Entries" columns={COLUMNS} items={lines} />
            ) : (
              <p class="muted">There are none here.</p>
            )}
            {(cursor || next) && (
              <p class="foot actions">
                {cursor && (
                  <a class="button" href={href("/account", { id })}>
                    Newest
                  </a>
                )}
                {next && (
                  <a class="button" href={href("/account", { id, cursor: next })}>
                    Older
                  </a>
                )}
              </p>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

import type { Activity, Fate } from "../../../operations/inspect/activity.js";
import { href, type Query } from "../../links.js";
import { count, number } from "../../number-text.js";
import { durationText } from "../../time-text.js";
import type { ViewOf } from "../../views/index.js";
import { Callout, Card, Choices, Empty, Page, Time } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";
import { Plot, type Series } from "../parts/plot.js";
import { Loaded } from "../parts/states.js";
import { StepControl } from "../parts/steps.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";

const RANGES = { "24h": "24 hours", "7d": "7 days", "30d": "30 days" };

const FATES: readonly (readonly [Fate, string, Series["colour"]])[] = [
  ["applied", "Applied", "accent"],
  ["unchanged", "Changed nothing", "grey"],
  ["open", "Open", "amber"],
  ["failed", "Failed", "red"],
];

function Health({ concerns, inProgress, lastDeliveryAt, lastSweepAt }: ViewOf<"health">) {
  const serious = concerns.filter(({ tone }) => tone !== "plain");
  const title = serious.length > 0 ? `${count(serious.length, "thing needs", "things need")} a person` : "All is well";
  return (
    <>
      <Callout tone={serious[0]?.tone ?? "good"} title={title}>
        <p>
          {lastDeliveryAt === null ? (
            "No event has come lately"
          ) : (
            <>
              Stripe last delivered <Time at={lastDeliveryAt} as="relative" />
            </>
          )}
          {" · "}
          {count(inProgress, "event")} in the queue
          {lastSweepAt !== null && (
            <>
              {" "}
              · Last checked for stalled work <Time at={lastSweepAt} as="relative" />
            </>
          )}
        </p>
      </Callout>
      {concerns.length > 0 && (
        <Card title="By cause">
          <ul class="concerns">
            {concerns.map(({ tone, title, remedy, message, since, steps }) => (
              <li key={`${title} ${message}`} class={tone}>
                <Icon name={tone} />
                <div>
                  <h3>{title}</h3>
                  <p class="muted">
                    {remedy}{" "}
                    {since !== undefined && (
                      <>
                        It began <Time at={since} as="relative" />.
                      </>
                    )}
                  </p>
                  {message && <samp>{message}</samp>}
                </div>
                <div class="actions">
                  {steps.map((step, position) => (
                    <StepControl key={position} step={step} />
                  ))}
                </div>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function Plots({ activity: { intervals, whole, cutOffAt }, range }: { activity: Activity; range: string }) {
  const { smokeCommand } = useSession();
  const total = Object.values(whole.counts).reduce((sum, each) => sum + each);
  if (total === 0) {
    return (
      <Empty title="No event in this time">
        Choose a longer time.
        {smokeCommand && (
          <>
            {" "}
            To send a test payment: <code class="command">{smokeCommand}</code>
          </>
        )}
      </Empty>
    );
  }
  const axis = { times: intervals.map(({ startMs }) => startMs), timeStyle: range === "24h" ? "hour" : "day" } as const;
  const fates = FATES.map(([fate, name, colour]) => {
    return { name, colour, values: intervals.map(({ counts }) => counts[fate]), overall: whole.counts[fate] };
  });
  const waits: Series[] = [
    { name: "Median", colour: "accent", values: intervals.map(({ medianMs }) => medianMs), overall: whole.medianMs },
    { name: "95th percentile", colour: "grey", values: intervals.map(({ p95Ms }) => p95Ms), overall: whole.p95Ms },
  ];
  return (
    <>
      <div class="columns">
        <Card title="Events by outcome">
          <Plot
            label={`${count(total, "event")}, by outcome`}
            shape="bars"
            {...axis}
            series={fates}
            valueText={number}
          />
        </Card>
        <Card title="Time to settle">
          <Plot
            label="The time from receipt to commit"
            shape="lines"
            {...axis}
            series={waits}
            valueText={durationText}
          />
        </Card>
      </div>
      {cutOffAt !== null && (
        <p class="muted">
          Only the latest {number(total)} events are counted, back to <Time at={cutOffAt} />.
        </p>
      )}
    </>
  );
}

export function Overview({ query: { range = "7d" } }: { query: Query }) {
  const links = Object.entries(RANGES).map(
    ([each, text]) => [text, href("/", { range: each }), each === range] as const,
  );
  return (
    <Page title="Overview">
      <Loaded reading={useView("health")}>{(health) => <Health {...health} />}</Loaded>
      <div class="section-head">
        <h2>Activity</h2>
        <Choices label="Time shown" links={links} />
      </div>
      <Loaded reading={useView("activity", { range })}>
        {(activity) => <Plots activity={activity} range={range} />}
      </Loaded>
    </Page>
  );
}

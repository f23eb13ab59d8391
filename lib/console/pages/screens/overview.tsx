import type { VNode } from "preact";
import type { Activity, Fate } from "../../../operations/inspect/activity.js";
import { counted } from "../../../operations/phrases.js";
import { href, type Query } from "../../links.js";
import { number } from "../../number-text.js";
import { durationText, relativeText } from "../../time-text.js";
import type { ViewOf } from "../../views/index.js";
import { Callout, Card, Choices, Page, Time } from "../parts/basics.js";
import { StepControl } from "../parts/buttons.js";
import { Icon } from "../parts/icon.js";
import { Plot, type Series } from "../parts/plot.js";
import { Loaded } from "../parts/states.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";

const RANGES = { "24h": "24 hours", "7d": "7 days", "30d": "30 days" };

const FATES: readonly (readonly [Fate, string, Series["colour"]])[] = [
  ["applied", "Applied", "accent"],
  ["unchanged", "Changed nothing", "grey"],
  ["open", "Open", "amber"],
  ["failed", "Failed", "red"],
];

function Concern({ tone, title, remedy, message, since, steps }: ViewOf<"health">["concerns"][number]): VNode {
  const { now } = useSession();
  return (
    <li class={tone}>
      <Icon name={tone} />
      <div>
        <h3>{title}</h3>
        <p class="muted">{since === undefined ? remedy : `${remedy} It began ${relativeText(since, now)}.`}</p>
        {message && <samp>{message}</samp>}
      </div>
      <div class="actions">{steps.map(StepControl)}</div>
    </li>
  );
}

function Health({ concerns, inProgress, lastDeliveryAt, lastSweepAt }: ViewOf<"health">): VNode {
  const { now } = useSession();
  const serious = concerns.filter(({ tone }) => tone !== "plain");
  const title =
    serious.length > 0 ? `${counted(serious.length, "thing needs", "things need")} a person` : "All is well";
  const signs = [
    lastDeliveryAt ? `Stripe last delivered ${relativeText(lastDeliveryAt, now)}` : "No event has come lately",
    `${counted(inProgress, "event")} in the queue`,
    lastSweepAt && `Last checked for stalled work ${relativeText(lastSweepAt, now)}`,
  ];
  return (
    <>
      <Callout tone={serious[0]?.tone ?? "good"} title={title}>
        <p>{signs.filter(Boolean).join(" · ")}</p>
      </Callout>
      {concerns.length > 0 && (
        <Card title="By cause">
          <ul class="concerns">
            {concerns.map((each) => (
              <Concern key={`${each.title} ${each.message}`} {...each} />
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

function Plots({ intervals, whole, cutOffAt, range }: Activity & { range: string }): VNode {
  const { smokeCommand } = useSession();
  const total = Object.values(whole.counts).reduce((sum, each) => sum + each);
  if (total === 0) {
    return (
      <Callout title="No event in this time">
        Choose a longer time. {smokeCommand && "To send a test payment: "}
        {smokeCommand && <code class="command">{smokeCommand}</code>}
      </Callout>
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
        <Plot title="Events by outcome" shape="bars" {...axis} series={fates} valueText={number} />
        <Plot title="Time to settle" shape="lines" {...axis} series={waits} valueText={durationText} />
      </div>
      {cutOffAt !== null && (
        <p class="muted">
          Only the latest {number(total)} events are counted, back to <Time at={cutOffAt} />.
        </p>
      )}
    </>
  );
}

export function Overview({ query: { range = "7d" } }: { query: Query }): VNode {
  const links = Object.entries(RANGES).map(
    ([each, text]) => [text, href("/", { range: each }), each === range] as const,
  );
  return (
    <Page title="Overview">
      <Loaded reading={useView("health")}>{(health) => <Health {...health} />}</Loaded>
      <div class="head">
        <h2>Activity</h2>
        <Choices label="Time shown" links={links} />
      </div>
      <Loaded reading={useView("activity", { range })}>{(data) => <Plots {...data} range={range} />}</Loaded>
    </Page>
  );
}

import * as v from "valibot";
import { offsetMs, startOfDay } from "../../config/instant.js";
import { readActivity } from "../../operations/inspect/activity.js";
import { readStatus } from "../../operations/inspect/status.js";
import { readRules } from "../../sweeper/deployed-rules.js";
import { stepFor } from "../steps.js";
import { view } from "./view.js";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** What every page needs. The names are suggestions for forms. */
export const session = view({}, async (context) => {
  const { name, mode, canChange, operator, timeZone } = context;
  const rules = await readRules(context.table);
  const products = [...(rules?.catalog.bySku.values() ?? [])];
  return {
    ...{ name, mode, canChange, operator, timeZone, now: context.inbox.now() },
    units: rules?.namedUnits ?? [],
    skus: products.map(({ sku }) => sku),
    entitlements: [...new Set(products.flatMap(({ entitlements }) => entitlements))],
    doctorCommand: context.command("doctor"),
    smokeCommand: mode === "test" ? context.command("smoke") : null,
    unlockCommand: context.command("console --allow-changes"),
  };
});

export const health = view({}, async (context) => {
  const { concerns, unfinished, recent, sweep } = await readStatus(context, context.inbox.now());
  return {
    concerns: concerns.map((each) => ({ ...each, steps: each.steps.map((step) => stepFor(context, step)) })),
    inProgress: unfinished.states.of("received", "processing"),
    lastDeliveryAt: recent.lastDeliveryAt,
    lastSweepAt: sweep?.at,
  };
});

/** Hours or days, as the zone's clocks count them. */
function startsOf(range: "24h" | "7d" | "30d", now: number, timeZone: string): number[] {
  const shown = now + offsetMs(timeZone, now);
  const back = (length: number): number[] => Array.from({ length }, (_, position) => length - 1 - position);
  if (range === "24h") return back(24).map((hours) => now - (shown % HOUR_MS) - hours * HOUR_MS);
  return back(Number.parseInt(range, 10)).map((days) => startOfDay(shown - (shown % DAY_MS) - days * DAY_MS, timeZone));
}

export const activity = view({ range: v.picklist(["24h", "7d", "30d"]) }, (context, { range }) =>
  readActivity(context, startsOf(range, context.inbox.now(), context.timeZone)),
);

import * as v from "valibot";
import type { WaitingFor } from "../../billing/records.js";
import { offsetMs, startOfDay } from "../../config/instant.js";
import { readActivity } from "../../operations/inspect/activity.js";
import type { Cause } from "../../operations/inspect/causes.js";
import { readStatus, type Status, sweepFailureText, sweepFailureTitle } from "../../operations/inspect/status.js";
import { UNBACKED_ADVICE } from "../../operations/inspect/unbacked.js";
import { moneyText } from "../../operations/money-text.js";
import { LACKS, some } from "../../operations/phrases.js";
import type { SweepFailure } from "../../sweeper/last-sweep.js";
import type { ConsoleContext } from "../context.js";
import { href, purchaseLink, rowLink, searchLink } from "../links.js";
import { count as countText, number } from "../number-text.js";
import type { Step, Tone } from "../protocol.js";
import { stepFor } from "../steps.js";
import { view } from "./view.js";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

export interface Concern {
  readonly tone: Tone;
  readonly title: string;
  readonly remedy: string;
  /** What the failure said. */
  readonly message?: string;
  readonly since?: number;
  readonly steps: readonly Step[];
}

const REMEDIES: Readonly<Record<WaitingFor, string>> = {
  interval: "Store a key that can read prices, unless a later event brings it.",
  payment: "Store a key that can read payments, unless a later event brings it.",
  account: "The buyer has paid, and has nothing yet. Assign the purchase to their account.",
  sku: "The buyer has paid, and has nothing yet. Add the product and deploy, or assign another.",
  quantity: "The buyer has paid, and has nothing yet. Assign what was bought.",
  api_key: "Store a key, and they go on by themselves.",
};

function concernOf(context: ConsoleContext, cause: Cause): Concern {
  const { count, stopped, oldest, isPartial, message } = cause;
  const many = (one: string, more: string, of = count): string =>
    `${number(of)}${isPartial ? " or more" : ""} ${of === 1 ? one : more}`;
  const them = count === 1 ? "it" : "them";
  const isOne = ("purchases" in cause ? cause.purchases : count) === 1;
  const open = (one: string, list: string): Step =>
    isOne ? { label: "Open", href: one } : { label: "List them", href: list };
  const openEvents = (state: string, error?: string): Step =>
    open(purchaseLink(oldest.id), href("/events", { state, error }));
  const common = { since: oldest.receivedAt, message };
  const stillTried = count > stopped ? `, and ${number(count - stopped)} more may follow` : "";
  switch (cause.kind) {
    case "failing": {
      if (stopped === 0) {
        const title = `${many("event is", "events are")} failing`;
        const remedy = "The retries go on by themselves. If the cause is yours, fix it before the attempts run out.";
        return { ...common, tone: "warn", title, remedy, steps: [openEvents("retrying", cause.name)] };
      }
      const input = { state: "dead,retrying", error: cause.name };
      return {
        ...common,
        tone: "bad",
        title: `${many("event has", "events have", stopped)} failed for good${stillTried}`,
        remedy: `${count === 1 ? "It has" : "They have"} taken no effect. Fix the cause, and replay ${them}.`,
        steps: [openEvents("dead", cause.name), { label: "Replay", change: { name: "replay", input } }],
      };
    }
    case "waiting": {
      const lack = cause.waitingFor;
      const title = `${many("purchase waits", "purchases wait", cause.purchases)}${lack ? `: ${LACKS[lack]}` : ""}`;
      const needsKey = lack === "api_key" || lack === "interval" || lack === "payment";
      const first = isOne ? [] : [{ label: "Open the oldest", href: purchaseLink(oldest.id) }];
      const steps = [openEvents("waiting"), ...(needsKey ? [stepFor(context, { action: "storeKey" })] : first)];
      return { ...common, tone: "warn", title, remedy: lack ? REMEDIES[lack] : "", steps };
    }
    case "unmatched": {
      const remedy =
        "That is right for a sale that gives no credits or access. Otherwise add its price, and replay it.";
      const title = `${many("purchase names", "purchases name", cause.purchases)} nothing in the catalog`;
      return { ...common, tone: "plain", title, remedy, steps: [openEvents("unmatched")] };
    }
    case "held":
    case "rows": {
      const { receiver, ids } = cause;
      const [isJob, shown] = [receiver.kind === "job", stopped || count];
      const what = `${many(receiver.kind, `${receiver.kind}s`, shown)} ${isJob ? "named" : "to"} ${receiver.target}`;
      const openRows = (state: string): Step => open(rowLink(oldest.id), href("/outbox", { state, ...receiver }));
      if (cause.kind === "held") {
        const remedy = "Look each up there, then resend or dismiss it.";
        return { ...common, tone: "bad", title: `${what} may have acted`, remedy, steps: [openRows("held")] };
      }
      if (stopped === 0) {
        const remedy = "The retries go on by themselves.";
        return { ...common, tone: "warn", title: `${what} failed so far`, remedy, steps: [openRows("retrying")] };
      }
      const input = ids ? { ids: [...ids] } : { state: "failed,retrying", ...receiver };
      return {
        ...common,
        tone: "bad",
        title: `${what} failed for good${stillTried}`,
        remedy: `Fix the ${isJob ? "job" : "receiver"}, and resend ${them}.`,
        steps: [openRows("failed"), { label: "Resend", change: { name: "resend", input } }],
      };
    }
  }
}

function ofSweepFailure(failure: SweepFailure): Concern {
  const { ids, since } = failure;
  return {
    tone: "bad",
    title: sweepFailureTitle(failure),
    remedy: "Its other work goes on. Follow the runbook, under Sweeper failing.",
    ...{ message: sweepFailureText(failure), since },
    steps: ids.slice(0, 1).map((id) => ({ label: ids.length > 1 ? "Open the first" : "Open", href: searchLink(id) })),
  };
}

function ofBalances({ unbacked: { balances, complete } }: Status): Concern[] {
  if (balances.length === 0) return [];
  const title = `${complete ? "" : "Over "}${countText(balances.length, "customer has", "customers have")} an unbacked balance`;
  const amounts = balances.map(
    ({ customer, amountMinor, currency }) => `${customer}: ${moneyText(amountMinor, currency)}`,
  );
  return [{ tone: "warn", title, remedy: UNBACKED_ADVICE.join(" "), message: amounts.join(", "), steps: [] }];
}

function ofUnpaid(context: ConsoleContext, { unpaid: { subscriptions, complete, remedy } }: Status): Concern[] {
  const [first] = subscriptions;
  if (!first) return [];
  const many = countText(subscriptions.length, "subscription has", "subscriptions have");
  const open = { label: subscriptions.length > 1 ? "Open the oldest" : "Open", href: searchLink(first.id) };
  return [
    {
      tone: remedy ? "warn" : "plain",
      title: `${complete ? "" : "Over "}${many} no paid invoice for a period`,
      remedy: `The period has given no credits. ${remedy ? "An event was missed, or Stripe is still collecting." : "Stripe had none either, at the last sync."}`,
      ...{ message: some(subscriptions.map(({ id }) => id)), since: first.sinceMs },
      steps: remedy ? [open, stepFor(context, remedy)] : [open],
    },
  ];
}

function ofPipeline(
  context: ConsoleContext,
  { sweep, isSweepOverdue, backfill, deadLetters, outbox }: Status,
): Concern[] {
  const concerns: Concern[] = [];
  if (sweep?.error || isSweepOverdue) {
    const title = sweep?.error ? "The sweeper is failing" : "The sweeper is overdue";
    const remedy = "Stalled work is not picked up. Read the sweeper's log, and check its schedule.";
    concerns.push({ tone: "bad", title, remedy, message: sweep?.error?.errorMessage, since: sweep?.at, steps: [] });
  }
  for (const queue of ["events", "outbox"] as const) {
    if (deadLetters[queue] === 0) continue;
    const title = `${countText(deadLetters[queue], "message is", "messages are")} in the ${queue} dead-letter queue`;
    const remedy = "Redrive the queue. What has finished is dropped, the rest is tried again, and the alarm ends.";
    concerns.push({ tone: "bad", title, remedy, steps: [stepFor(context, { action: "redrive", queue })] });
  }
  if (backfill?.error) {
    const [title, remedy] = ["The search for missed events is failing", "Check the API key and its permissions."];
    const steps = [stepFor(context, { action: "doctor" })];
    concerns.push({ tone: "warn", title, remedy, message: backfill.error.errorMessage, steps });
  }
  for (const receiver of outbox.disabled) {
    const [title, remedy] = [`Sending to ${receiver.target} is paused`, "Its rows wait until it is resumed."];
    concerns.push({ tone: "warn", title, remedy, steps: [stepFor(context, { action: "enable", ...receiver })] });
  }
  return concerns;
}

export const health = view({}, async (context) => {
  const status = await readStatus(context, context.inbox.now());
  const concerns = [
    ...status.causes.map((cause) => concernOf(context, cause)),
    ...status.sweepFailures.map(ofSweepFailure),
    ...ofPipeline(context, status),
    ...ofUnpaid(context, status),
    ...ofBalances(status),
  ];
  const rank = ({ tone }: Concern): number => ["bad", "warn", "plain"].indexOf(tone);
  return {
    concerns: concerns.sort((a, b) => rank(a) - rank(b)),
    inProgress: status.unfinished.states.of("received", "processing"),
    lastDeliveryAt: status.recent.lastDeliveryAt ?? null,
    lastSweepAt: status.sweep?.at ?? null,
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

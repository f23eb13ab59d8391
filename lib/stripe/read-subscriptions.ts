import * as v from "valibot";
import type { Period } from "../billing/calendar.js";
import type { Fact, Schedule, SubscriptionFacts } from "../billing/facts.js";
import { compareText, same } from "../billing/merge.js";
import { hasEnded } from "../billing/subscriptions/subscription.js";
import * as objects from "./objects.js";
import { cyclesIn, type Price, periodOf, priceRows } from "./read-prices.js";
import { customerOf, metadataValue, observed, type Sighting, stamped } from "./sighting.js";

type Item = { price: Price; quantity: number; period?: Period };

/** In either shape. The oldest subscriptions have one plan, and no list. */
function itemsIn(subscribed: v.InferOutput<typeof objects.subscribed>): Item[] {
  return (subscribed.items?.data ?? [{ ...subscribed, price: undefined, current_trial: undefined }]).flatMap((item) => {
    const { price = item.plan, quantity = 1 } = item;
    const { current_period_start: start, current_period_end: end } = item.current_period_end ? item : subscribed;
    const trialOffer = periodOf(item.current_trial?.start_date, item.current_trial?.end_date);
    return price ? [{ price: { ...price, trialOffer }, quantity, period: periodOf(start, end) }] : [];
  });
}

export function readSubscription(object: object, sighting: Sighting): Fact[] {
  const subscription = objects.readAs("Subscription", objects.subscription, object);
  const subscribed = objects.readAs("Subscription", objects.subscribed, object);
  const { id, status, trial_start: trialStart, trial_end: trialEnd } = subscription;
  const items = itemsIn(subscribed).sort((a, b) => compareText(a.price.id, b.price.id));
  // The price that was just left is on the proration that follows, and in no later event.
  const former = v.safeParse(objects.subscribed, sighting.previous);
  const known = [...(former.success ? itemsIn(former.output) : []), ...items];
  const knownPrices = known.map(({ price }) => price);

  const stage = hasEnded(status) ? "final" : status === "incomplete" ? "opening" : undefined;
  const isWhole = !subscribed.items?.has_more;
  const quantities = items.map(({ price, quantity }) => ({ price: price.id, quantity }));
  const prices = [...new Set(quantities.map(({ price }) => price))];
  const account = metadataValue(subscription.metadata, sighting.keys.account);
  const ends = items.flatMap(({ period }) => period?.end ?? []);
  const starts = items.flatMap(({ period }) => period?.start ?? []);
  const trialsOver = [subscription, ...(former.success ? [former.output] : [])].flatMap((each) =>
    each.status === undefined || each.status === "trialing" ? [] : (each.trial_end ?? []),
  );
  const schedule: Schedule = {
    // Items can have different intervals. The soonest end is when Stripe bills next.
    periodEnd: ends.length > 0 ? Math.min(...ends) : undefined,
    cancelAt: subscription.cancel_at,
    endsWithPeriod: subscription.cancel_at_period_end || undefined,
    trialStart,
    trialEnd,
    paused: subscription.pause_collection || status === "paused" ? true : undefined,
  };
  // One that is moved here from another system begins with no invoice, since its running period was paid there.
  const isBilled = subscription.latest_invoice !== undefined || subscription.collection_method === "send_invoice";
  const facts: SubscriptionFacts = {
    state: observed(sighting, { status, prices: isWhole ? prices : undefined, account }, stage),
    items: isWhole ? observed(sighting, quantities, stage) : undefined,
    schedule: observed(sighting, schedule, stage),
    trial:
      status === "trialing" && trialEnd !== undefined
        ? observed(sighting, { start: trialStart, end: trialEnd, prices })
        : undefined,
    prices: priceRows(knownPrices, sighting.atSeconds),
    cycles: cyclesIn(known.map(({ period }) => period)),
    copy: account === undefined ? undefined : { account: stamped(sighting, account) },
    customer: customerOf(sighting, subscription),
    createdSeconds: subscription.created,
    billedFromStart: (sighting.event?.type === "customer.subscription.created" && isBilled) || undefined,
    ...(status === "canceled" && {
      endedSeconds: subscription.ended_at ?? sighting.atSeconds,
      cancelReason: subscription.cancellation_details?.reason,
    }),
    failedSeconds: status === "past_due" || status === "unpaid" ? sighting.atSeconds : undefined,
    reachedSeconds: starts.length > 0 ? Math.max(...starts) : undefined,
    trialOverSeconds: trialsOver.length > 0 ? Math.min(...trialsOver) : undefined,
  };
  return [{ kind: "subscription", id, facts }];
}

/** The portal puts off a downgrade by a schedule, whose next phase with other items is the change. */
export function readSchedule(object: object, sighting: Sighting): Fact[] {
  const schedule = objects.readAs("Subscription Schedule", objects.subscriptionSchedule, object);
  const { status, created = 0, current_phase: current } = schedule;
  const id = schedule.subscription ?? schedule.released_subscription;
  if (id === undefined) return [];
  const [now, ...later] = (schedule.phases ?? [])
    .filter(({ start_date: start }) => status === "active" && start >= (current?.start_date ?? Infinity))
    .map(({ start_date: atSeconds, items = [] }) => ({
      atSeconds,
      items: items
        .map(({ price = "", quantity = 1 }) => ({ price, quantity }))
        .sort((a, b) => compareText(a.price, b.price)),
    }));
  const change = later.find(({ items }) => !same(items, now?.items)) ?? {};
  const next = observed(sighting, change, status === "active" ? undefined : "final");
  // One schedule can replace another within a second, and then the newer one stands.
  return [{ kind: "subscription", id, facts: { nextPhase: { ...next, atSeconds: next.atSeconds + created / 1e10 } } }];
}

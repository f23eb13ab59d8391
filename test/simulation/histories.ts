import { Draw, QUICK_GAPS } from "../shops/draw.js";
import { DAY, HOUR, MINUTE, SECOND } from "./scheduler.js";

// A history is plain data: a shop and its steps at Stripe, from the generator in ../shops, and then what becomes of each
// delivery, what people do meanwhile, and which calls go wrong.

const several = (draw, most, drawOne) => Array.from({ length: Math.floor(draw.random() * (most + 1)) }, drawOne);

const OF_SUBSCRIBERS = [
  "subscriptions",
  "failures",
  "refunds",
  "notes",
  "write-offs",
  "coupons",
  "renewals",
  "statuses",
];

/** One or two sales or subscriptions, and what becomes of them. They are short, so that the faults strike most calls. */
function stepsOf(draw) {
  const buyers = Array.from({ length: draw.pick(1, 2) }, () => ({
    by: draw.pick(undefined, undefined, undefined, "amy", "bob"),
    subscribes: draw.maybe(1 / 3),
  }));
  const openings = buyers.flatMap(({ by, subscribes }) => {
    const gap = draw.pick(0, 0, 0.2, 50);
    if (!subscribes) return draw.step("check out", { by }, gap);
    const method = draw.maybe(0.2) && draw.step("pay by", { by, ...(draw.maybe() && { method: "bouncing debit" }) }, 0);
    const fields = { by, hasTrial: draw.maybe(0.25), isMetered: draw.maybe(0.1) };
    return [...(method ? [method] : []), draw.step("subscribe", fields, gap)];
  });
  const later = buyers.flatMap(({ by, subscribes }) => {
    const fields = () => ({ by });
    if (!subscribes)
      return draw.steps(draw.kinds(["reversals"], []), fields, { count: draw.pick(0, 1, 2), gaps: QUICK_GAPS });
    const pace = { count: draw.pick(0, 1, 2, 2, 3), gaps: draw.maybe(0.6) ? QUICK_GAPS : draw.gaps() };
    const steps = draw.steps(draw.kinds(["changes"], [...OF_SUBSCRIBERS, "reversals"]), fields, pace);
    return draw.maybe(0.6) ? [...steps, draw.step("use the balance", { by })] : steps;
  });
  // Stripe stands still after the last step, with whatever is under way left so.
  return [...openings, ...later, draw.step(undefined, {}, draw.pick(0, 120, 3 * 86_400, 9 * 86_400, 26 * 86_400))];
}

function deliveryOf(draw) {
  const lateMs = () => draw.pick(0, 0, 0, 20, 300, 3 * SECOND, 45 * SECOND, 6 * MINUTE, 3 * HOUR);
  return {
    as: draw.pick(...Array(6), "thin", "both", "dropped"),
    lateMs: lateMs() || undefined,
    repeatsMs: draw.maybe(0.25) && Array.from({ length: draw.pick(1, 2) }, lateMs),
  };
}

const DEEDS = [
  ...["spend", "spend twice", "rush", "rush", "hold", "hold", "sync", "sync"],
  ...["sweep", "sweep", "replay", "redrive", "backfill", "blackout"],
  ...["give", "take", "void", "void and undo", "edit", "edit and reprice"],
];

const actionOf = (draw) => ({
  does: draw.pick(...DEEDS),
  from: draw.pick(undefined, undefined, "the first grant", "the first grant", "the last event", "the first expiry"),
  atMs: draw.pick(0, 0, 50, 300, 3 * SECOND, 55 * SECOND, 6 * MINUTE, 11 * MINUTE, 2 * HOUR, DAY + SECOND),
  /** Mostly the same one, so that what people do meets what was bought. */
  account: draw.pick(...Array(5).fill("ann"), "bob"),
  /** Of a spend, a hold or an adjustment. It also picks the event to replay, the Session to sync or the purchase to void. */
  amount: draw.pick(undefined, undefined, 101, 452, 7),
  /** Of a hold. */
  job: {
    timeoutSeconds: draw.pick(3600, 1),
    takesMs: draw.pick(0, 950, 2 * MINUTE),
    ends: draw.pick("capture", "release", "both", "both", "forget"),
  },
});

export const FATES = [
  "fails",
  "fails for good",
  "loses its reply",
  "loses its reply for good",
  "lands late",
  "conflicts",
  "is throttled",
  "crashes before",
  "crashes after",
  "stalls before",
  "stalls after",
  "is slow",
];

const TARGETS = [
  ...["commit", "commit", "claim", "row claim", "put", "read", "update", "spend", "lots"],
  ...["send", "queue", "stripe", "receiver", "any"],
];

/** Strikes `times` calls of one kind, after letting `skip` pass. */
const faultOf = (draw) => ({
  on: draw.pick(...TARGETS),
  // A stall is what lets two workers meet.
  fate: draw.pick(...FATES, "stalls before", "stalls before"),
  skip: draw.pick(0, 0, 1, 1, 2, 3, 4, 6, 9, 14),
  times: draw.pick(1, 1, 1, 2, 3, 9),
});

/** A set's seeds count up, so any one history can be run alone. JSON drops the fields that were not drawn. */
export function historyOf(seed) {
  const draw = new Draw(`simulation ${seed}`);
  const shop = draw.shop({ byCustomer: draw.maybe(0.2), cutOver: draw.maybe(1 / 6), disorder: undefined });
  const history = {
    seed,
    shop,
    terms: draw.terms(shop),
    steps: stepsOf(draw),
    batchSize: draw.pick(undefined, undefined, 10),
    staleIndex: draw.maybe(),
    warnsWhenLow: draw.maybe(),
    /** Without them, the commit of a pack that never expires changes only the balance, and needs no catch-up. */
    givesBonuses: draw.maybe(),
    /** How far each worker's clock may be off, either way. */
    skewMs: draw.pick(undefined, SECOND),
    /** How long after everything has settled the accounts are read. */
    readAfterMs: draw.pick(undefined, undefined, 40 * DAY, 200 * DAY),
    /** Whether every event comes once more, after the table has forgotten it. */
    afterExpiry: draw.maybe(1 / 6),
    /** By the event's position. Any beyond the list arrive once, at once. */
    deliveries: several(draw, 30, () => deliveryOf(draw)),
    actions: several(draw, 7, () => actionOf(draw)),
    faults: several(draw, 10, () => faultOf(draw)),
  };
  return JSON.parse(JSON.stringify(history));
}

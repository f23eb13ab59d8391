import { seeded } from "../simulation/scheduler.js";
import { PACKS, PLANS, skusOf } from "./catalog.js";
import { DAY, HOUR, MINUTE, PRICES } from "./stripe/prices.js";

// The generator of shops, for the fault simulation and the money properties alike. A history is plain data:
// `{ shop, terms, steps }`. A step's `at` is in seconds from the start.

const GAPS = [3, MINUTE, 20 * MINUTE, 5 * HOUR, DAY, 2 * DAY, 5 * DAY, 10 * DAY, 15 * DAY, 31 * DAY, 40 * DAY];
/** Most changes share a second with the one before. */
export const QUICK_GAPS = [0, 0, 0, 0.03, 0.2, 2, 50, 10 * MINUTE, DAY];
const [CHEAP, DEAR] = [
  ["pro", "pro", "team"],
  ["team", "max", "pro_year", "team_year", "pro_quarter"],
];
const SHARES = [undefined, undefined, 0.5, 0.3];
const REFUNDS = [
  ["pending", "succeeded"],
  ["succeeded", "failed"],
  ["pending", "succeeded", "failed"],
  ["requires_action", "canceled"],
];
const DISPUTES = {
  open: ["needs_response"],
  lost: ["needs_response", "lost"],
  won: ["needs_response", "won"],
  reviewed: ["needs_response", "under_review", "won"],
  inquiry: ["warning_needs_response", "warning_closed"],
  escalated: ["warning_needs_response", "warning_under_review", "needs_response"],
};
/** The steps that can change a subscription between its first state and its last. */
const IN_MID_LIFE = ["change", "mark", "end with the period", "pay late", "forgive", "credit note", "use the balance"];

const [UP, DOWN, ANY] = [{ does: "change", plans: DEAR }, { does: "change", plans: CHEAP }, "change"];
const [DECLINE, MEND] = ["declined card", undefined].map((method) => ({ does: "pay by", method }));

/**
 * Kinds of step that go together. One that is listed twice comes twice as often. A list is a run of steps that chance
 * would seldom put in a row, such as a buyer would try in order to gain. Its amounts and times are still drawn.
 */
const THEMES = {
  packs: ["buy", "buy"],
  checkouts: ["check out", ["check out", "refund"]],
  reversals: ["refund", "refund", "charge back"],
  renewals: ["renewal", ["renewal", ANY]],
  statuses: ["mark", ["mark", "mark"], "end with the period"],
  changes: ["change", "change", "change", "cancel", [UP, DOWN]],
  subscriptions: ["subscribe", [UP, DOWN, "subscribe"]],
  failures: [
    "pay by",
    "pay late",
    "pay late",
    "forgive",
    [DECLINE, UP],
    [DECLINE, UP, ANY, MEND],
    [DECLINE, UP, DOWN, UP, "forgive"],
    [DECLINE, UP, "cancel", MEND, "subscribe"],
  ],
  refunds: [
    "refund",
    "charge back",
    "pay out",
    [UP, DOWN, "pay out"],
    [UP, "charge back", DOWN],
    [UP, DOWN, "charge back"],
    ["cancel", "subscribe", "charge back"],
    ["refund", "cancel"],
  ],
  notes: ["credit note", "credit note", ["credit note", ANY]],
  "write-offs": [
    [DECLINE, "renewal", "credit note", "pay late"],
    [DECLINE, UP, "credit note", "void note", "pay late"],
  ],
  coupons: ["coupon"],
  edits: ["edit", ["edit", ANY]],
  reprices: [["edit", "reprice"], ["edit", "reprice one"], "reprice one"],
  voids: ["void"],
  holds: ["hold", "hold", "sweep"],
};

export class Draw {
  #at = 0;
  #sold = [];
  #shop = {};
  #changedAt = -1;

  constructor(label) {
    this.random = seeded(label);
  }

  pick(...choices) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  /** True, or else left out of the history. */
  maybe(chance = 0.5) {
    return this.random() < chance || undefined;
  }

  shop(fields) {
    this.#shop = {
      startsOn: this.pick(undefined, "2027-01-31", "2027-03-01", "2027-12-30", "2028-02-29"),
      mode: this.pick(undefined, "classic"),
      timeZone: this.pick(undefined, "Asia/Tokyo", "America/Los_Angeles"),
      everyMonth: this.maybe(),
      hasKey: this.maybe(),
      cancelsUnpaid: this.maybe(),
      oldApi: this.maybe(0.3),
      byPrice: this.maybe(),
      disorder: this.maybe(0.6) && 1 + Math.floor(this.random() * 1000),
      ...fields,
    };
    return this.#shop;
  }

  expiry(sku, { mayLast = true } = {}) {
    const byDays = [{ days: this.pick(2, 3) }, { days: 20 }, { days: 60 }];
    const expiries = PACKS.includes(sku) ? byDays : [...byDays, { periods: 1 }, { periods: 1 }, { periods: 2 }];
    return mayLast && this.maybe(0.35) ? undefined : this.pick(...expiries);
  }

  /** Most shops give all their plans one kind of expiry. */
  terms(shop, options) {
    const shared = this.maybe(0.7) && { expires: this.expiry("pro", options) };
    const termsOf = (sku) =>
      PACKS.includes(sku) ? { expires: this.expiry(sku) } : (shared ?? { expires: this.expiry(sku, options) });
    return Object.fromEntries(skusOf(shop).map((sku) => [sku, termsOf(sku)]));
  }

  /** Each history has only some of the themes, so that their steps meet often. */
  kinds(always, sometimes) {
    return [...always, ...sometimes.filter(() => this.maybe(0.45))].flatMap((theme) => THEMES[theme]);
  }

  /** Some buyers do everything within one period. */
  gaps() {
    return this.maybe() ? GAPS : GAPS.slice(0, 7);
  }

  steps(kinds, fieldsFor = () => ({}), { count = this.pick(2, 3, 5, 7), gaps = this.gaps() } = {}) {
    return Array.from({ length: count }, () => this.pick(...kinds))
      .flat()
      .map((kind) => {
        const { does = kind, plans, ...fields } = typeof kind === "string" ? {} : kind;
        const plan = plans && { plan: this.pick(...plans) };
        return this.step(does, { ...fields, ...plan, ...fieldsFor(does) }, this.pick(...gaps));
      });
  }

  /** Mostly a product that the history has sold, and most of all the last. */
  sku() {
    return this.pick(...this.#sold, ...this.#sold.slice(-1), "pack", "pro");
  }

  /**
   * The odd seconds keep a step off the very second of a renewal or another step's timer. A "check out" is a "buy" of
   * any kind, and a "renewal" only waits for one.
   */
  step(kind, fields, gap = MINUTE) {
    const does = { [kind]: kind, "check out": "buy", renewal: undefined }[kind];
    const drawn = { ...this.#fields(kind), ...fields };
    const { months = 1 } = PRICES[this.#sold.findLast((name) => PLANS.includes(name))] ?? {};
    const wait = kind === "renewal" ? months * 31 * DAY + 2 * HOUR : gap;
    this.#at = Math.round((this.#at + (wait < 3 ? wait : wait + 7)) * 1000) / 1000;
    // Without an API key, nothing could order two such changes of one second.
    if (!this.#shop.hasKey && (IN_MID_LIFE.includes(does) || drawn.opensIncomplete)) {
      this.#at = Math.max(this.#at, this.#changedAt + 1);
      this.#changedAt = this.#at;
    }
    const step = { at: this.#at, does, ...drawn };
    if (step.plan ?? step.pack ?? step.sku) this.#sold.push(step.plan ?? step.pack ?? step.sku);
    return step;
  }

  #fields(does) {
    const nth = this.pick(undefined, undefined, 1, 2, 3);
    const plan = this.pick("pro", "team", ...PLANS);
    const quantity = this.pick(undefined, undefined, undefined, 3);
    const share = this.pick(...SHARES);
    const sku = this.sku();
    const proration = this.pick(...Array(6), "create_prorations", "create_prorations", "none");
    const method = this.pick("declined card", "declined card", undefined, "debit", "bouncing debit", "terms");
    const terms = this.maybe(0.15) ? { isGone: true } : { times: this.pick(1, 2, 3), expires: this.expiry(sku) };
    const { hasKey } = this.#shop;
    const gap = this.pick(...QUICK_GAPS);
    const dispute = this.pick(DISPUTES.lost, DISPUTES.lost, ...Object.values(DISPUTES));
    // Likewise two states of a dispute that are neither its first nor its last.
    const disputeGap = dispute === DISPUTES.escalated && !hasKey ? Math.max(1, gap) : gap;
    return {
      buy: { pack: this.pick("pack", "bulk", ...PACKS), quantity },
      "check out": {
        pack: this.pick("pack", ...PACKS),
        quantity,
        // Only a read can show line items.
        namedBy: this.pick(
          undefined,
          "both",
          "intent",
          "reference",
          "link",
          hasKey && "line items",
          "rivals",
          "rival reference",
        ),
        paidBy: this.pick(...Array(4), "no session", "debit", "bouncing debit", "expired", "free"),
        order: this.pick(undefined, undefined, "once", "twice", "late", "late and twice"),
        gap,
      },
      subscribe: {
        ...{ plan, quantity, hasTrial: this.maybe(0.15), opensIncomplete: this.maybe(0.15) },
        namedBy: this.pick(undefined, undefined, "metadata", "reference", "link"),
      },
      mark: { nth, status: this.pick("active", "unpaid", "past_due", "paused") },
      "end with the period": { nth },
      change: { nth, plan, quantity, proration, resetsAnchor: this.maybe(0.1) },
      cancel: { nth, prorates: this.maybe(0.8) },
      "pay by": { method },
      coupon: { percentOff: this.pick(undefined, 25, 100, 100) },
      "pay late": { nth },
      forgive: { nth },
      refund: { nth, share, statuses: this.maybe(0.4) && this.pick(...REFUNDS), gap: this.maybe() && gap },
      "charge back": {
        nth,
        share: this.maybe(0.4) && (share ?? 0.97),
        statuses: dispute,
        gap: this.maybe() && disputeGap,
      },
      "pay out": { share, forgets: this.maybe() },
      "credit note": {
        nth,
        share,
        line: this.pick(undefined, 0, 1),
        toCard: this.pick(undefined, undefined, 1, 1, 0.5),
      },
      "void note": { nth },
      spend: { amount: this.pick(30, 100, 400) },
      hold: { amount: this.pick(50, 100, 150, 600), days: this.pick(1, 4, undefined), isReleased: this.maybe() },
      edit: { sku, terms },
      reprice: { sku },
      "reprice one": { nth },
      void: { nth },
    }[does];
  }
}

import { settingsOf } from "../../../lib/config/settings.js";
import shipped from "../../../paidonce.config.js";
import { DAY, PACK, START, sale } from "../../stories/cast.js";
import { month, PRO, renewed, subscriber } from "../../stories/plans.js";
import { BONUS } from "./mix.js";
import { stripeOf } from "./stripe.js";

// The manual's example for each exception, with what it says of one result in the given order and in the reverse.

/** These steps after that past, in the given order and in reverse. */
function bothWays(steps, { past = [], config = shipped, stripeAt } = {}) {
  const now = Math.max(...steps.map(({ created = 0 }) => created)) + 1;
  const orders = [steps, steps.toReversed()];
  return { settings: settingsOf(config), stripeAt, ids: ["o1", "pi_1", "pi_2"], past, now, orders };
}

const spend = (amount) => ({ account: "ann", spend: amount, created: START + 5 });

const ORDER = { ...PACK, order_id: "o1" };
const plan = subscriber();
const pack = sale({ metadata: PACK });
const [first, second] = [1, 2].map((n) => sale({ n, time: n, metadata: ORDER }));
const handedOn = sale({ metadata: PACK, session: { metadata: { ...PACK, account_id: "bo" } } });
const namedLate = sale({ n: 2, time: 2, metadata: PACK, session: { metadata: ORDER } });
const ownerless = sale({ metadata: { sku: "pack-100" }, customer: "cus_1" });
const ebook = sale({ intent: { metadata: { ...PACK, sku: "ebook" } } });
const lineItems = new Map([["cs_1", [{ price: { id: "price_pack" } }]]]);

export const EXAMPLES = {
  "A spend or an expiry between two events": {
    mix: bothWays([pack.refund(month(1), 1000), plan.bill(2, month(1), [renewed(PRO)]).paid], {
      past: [pack.succeeded, spend(100), { ...plan.bill(1, 0, [PRO]).paid, created: START + 9 }],
    }),
    shows: ["accounts.ann.credits.now.balances.points", "500", "400"],
  },
  "A once-per-account bonus on a purchase that changes hands": {
    mix: bothWays([handedOn.succeeded, handedOn.completed], {
      config: { ...shipped, handlers: BONUS },
    }),
    shows: ["accounts.ann.credits.now.balances.welcome", "5", undefined],
  },
  "Which payment names an order that was paid twice": {
    mix: bothWays([first.succeeded, second.succeeded]),
    shows: ["purchases.o1.purchaseId", '"pi_1"', '"pi_2"'],
  },
  "A notification that a later event corrects": {
    mix: bothWays([namedLate.succeeded, namedLate.completed], { past: [first.succeeded] }),
    shows: ["told.receipt.pi_2", "1", undefined],
  },
  "A failure that a payment overtakes": {
    mix: bothWays([first.ofSession("async_payment_failed", 0, { payment_status: "unpaid" }), second.succeeded]),
    shows: ["told.failed.pi_1", "1", undefined],
  },
  "A link that comes when nothing is owed": {
    mix: bothWays([{ customer: "cus_1", account: "ann" }, ownerless.refund(DAY, 1000)], {
      past: [ownerless.succeeded],
    }),
    shows: ["told.paid.pi_1", "1", undefined],
  },
  "Line items that were not needed": {
    mix: bothWays([ebook.completed, ebook.succeeded], { stripeAt: stripeOf({ states: [], lineItems }) }),
    shows: ["purchases.pi_1.contradictions", '["sku"]', "[]"],
  },
};

import { CUT_OVER, creditsOf, YEN_PER_CREDIT } from "../../shops/catalog.js";
import { total } from "../../shops/stripe/account.js";
import { keptOf } from "../../shops/stripe/payments.js";
import { DAY } from "../../shops/stripe/prices.js";
import { play } from "../play.js";
import { buyingWith, toleranceOf } from "../tolerance.js";

// Where every credit costs the same, an account has been given what the seller's cash pays for, whatever the buyer does.
// The part of a balance that money backs needs no rule here: the buyer spends the balance, and the two must then be equal.

export function draw(draw) {
  const shop = { ...draw.shop(), percentOff: draw.pick(undefined, undefined, 50), keepsBalance: draw.maybe(0.3) };
  const kinds = draw.kinds(
    ["changes"],
    ["subscriptions", "failures", "refunds", "refunds", "notes", "write-offs", "holds"],
  );
  const steps = [draw.step("subscribe"), ...draw.steps(draw.maybe(0.3) ? [...kinds, "spend"] : kinds)];
  return { shop, terms: draw.terms(shop), steps };
}

export function check(history) {
  // A coupon that never ends leaves one price for every credit.
  const { percentOff, keepsBalance } = history.shop;
  const coupon = percentOff ? [{ at: 0, does: "coupon", percentOff }] : [];
  const finish = async (world) => {
    await world.close();
    await world.wait(30 * DAY);
    if (!keepsBalance) await world.act({ does: "use the balance" });
    await world.close();
    requireWorth(world, (await world.outliveCredits()).entries);
  };
  return play({ ...history, steps: [...coupon, ...history.steps] }, { finish });
}

const listCredits = ({ shop }, { price, quantity, share = 1 }, terms = {}) =>
  creditsOf(price, shop, terms) * quantity * share;
const isBeforeCutOver = ({ shop, stripe }, { paidAt }) => shop.cutOver && paidAt < stripe.start + CUT_OVER;

/** A sale buys its product once, however often it is paid. One that is free is the seller's gift of it. */
function worthOfSale(world, sale) {
  const { paidAt, paidBy, price, quantity, payments } = sale;
  if (!paidAt || world.voided.has(sale) || isBeforeCutOver(world, sale)) return 0;
  if (paidBy === "free" || listCredits(world, sale) === 0) return listCredits(world, sale);
  return Math.min(price.yen * quantity, total(payments, buyingWith)) / YEN_PER_CREDIT;
}

/**
 * The ways in which a paid line can part the account from the cash: each is so many credits more, or below zero fewer.
 * All are zero for a line that is billed at the shop's one price.
 */
function marginsOf(world, line, yenPerCredit) {
  const [list, paid] = [listCredits(world, line), line.yen / yenPerCredit];
  const raise = world.raised ? listCredits(world, line, world.raised) - list : 0;
  const discount = line.percentOff === (world.shop.percentOff ?? 0) ? 0 : list - paid;
  if (line.price.isMetered) return [-paid];
  // To void or leave out an invoice is to give nothing for what it bills, and to let the buyer keep what it hands back.
  const isLeftOut = world.voided.has(line) || isBeforeCutOver(world, line.invoice);
  return [raise, discount, isLeftOut ? -paid : 0];
}

export const creditedToBalance = ({ notes }) =>
  total(notes, ({ isBefore, yen, refund }) => (isBefore ? 0 : yen - (refund?.yen ?? 0)));

/**
 * The `entries` of the view's purchases against its cash. A view with `raised` terms may have sold on those too. It says
 * whom it judged and how closely, unless nothing was paid.
 */
export function requireWorth(world, entries) {
  const yenPerCredit = (YEN_PER_CREDIT * (100 - (world.shop.percentOff ?? 0))) / 100;
  const [sales, invoices] = [world.all("sale"), world.all("invoice")];
  const ids = new Set(
    ["payment_intent", "checkout.session", "invoice"].flatMap((kind) => world.all(kind)).map(({ id }) => id),
  );
  const isOfMoney = ({ kind, purchaseId }) =>
    ids.has(purchaseId) && ["purchase", "reversal", "correction"].includes(kind);
  const given = total(entries.filter(isOfMoney), ({ amount, deferred = 0 }) => amount + deferred);

  const cashOf = (some) => total(some, ({ payment }) => (payment ? keptOf(payment) : 0));
  const worth = cashOf(invoices) / yenPerCredit + total(sales, (sale) => worthOfSale(world, sale));
  const paid = invoices.filter(({ status }) => status === "paid");
  const held = total(invoices, ({ status, balanceBefore }) => (status === "open" ? balanceBefore : 0));
  const unused = held + total([...new Set(invoices.map(({ customer }) => customer))], ({ balance }) => balance);
  const margins = [
    ...paid.flatMap(({ lines }) => lines).flatMap((line) => marginsOf(world, line, yenPerCredit)),
    ...sales.map((sale) => (world.raised ? listCredits(world, sale, world.raised) - listCredits(world, sale) : 0)),
    ...paid.map(({ payment }) => (payment ? buyingWith(payment) - keptOf(payment) : 0) / yenPerCredit),
    -unused / yenPerCredit,
  ];
  // A void invoice's cash buys nothing, but for what the seller has put on the balance by a credit note.
  const voided = paid.filter(({ lines }) => world.voided.has(lines[0]));
  const voidCash = total(voided, (invoice) => Math.max(0, cashOf([invoice]) - creditedToBalance(invoice)));
  const most = worth - voidCash / yenPerCredit + total(margins, (each) => Math.max(0, each));
  const least = worth + total(margins, (each) => Math.min(0, each));

  const tolerance = toleranceOf(world, ({ price }) => creditsOf(price, world.shop, world.raised ?? {}));
  const cash = total(world.all("payment_intent"), keptOf);
  const paysFor = least === most ? most : `${least} to ${most}`;
  const detail = `${given} credits were given, and the seller kept ¥${cash}, which pays for ${paysFor}`;
  world.require(given <= most + tolerance, "the buyer gains", detail);
  world.require(given >= least - tolerance, "the buyer loses", `${detail}. The balance has ¥${unused}`);
  if (!paid.some(({ yen }) => yen) && !sales.some(({ paidAt }) => paidAt)) return undefined;
  return `${paid.length > 0 ? "a subscriber" : "a buyer"}, ${most - least < 1e-6 ? "exactly" : "within bounds"}`;
}

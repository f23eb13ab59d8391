import { isGiven } from "./account-auditor.js";
import { soldAroundEdit } from "./calm.js";
import { sum } from "./model.js";
import { Violation } from "./scheduler.js";
import { CATALOG, CENTS_PER_POINT, editedCatalog, QUARTER } from "./shop.js";
import { between, same } from "./verdict-checks.js";

// Compares an account's points with those of a calm run, and with the money that was paid.

const amountOf = (items) => sum(items.map(({ amount }) => amount));

/**
 * What was given is exact. So is the balance, unless credits have expired on an account that spent or owed: which grant
 * paid then depends on timing, and the balance must lie between the two extremes.
 */
export function comparePoints(world, id, calm, { balances, held, expiring }) {
  const audited = world.auditor.account(id);
  same(`what ${id} was given`, audited.total(isGiven), calm.given);
  const spends = [...world.spends.values()].filter(({ account, statusCode }) => account === id && statusCode === 200);
  const spent = amountOf(spends) + sum(world.holds.map((hold) => (hold.account === id ? hold.captured : 0)));
  same(`what ${id} spent`, 0 - audited.total(({ kind }) => kind === "spend"), spent);
  const adjustments = world.adjustments.filter(({ account }) => account === id);
  same(
    `what ${id} got by hand`,
    audited.total(({ kind }) => kind === "adjustment"),
    amountOf(adjustments),
  );
  same(`what ${id} has on hold`, held.points ?? 0, 0);

  const drawn = spent - amountOf(adjustments.filter(({ amount }) => amount < 0));
  const owed = audited.hasExpiries && audited.mayHaveOwed ? audited.everTaken : 0;
  const net = amountOf(adjustments) - spent;
  const least = calm.balance + net - owed;
  const most = calm.balance + net + Math.min(calm.expired, drawn + owed);
  between(`${id}'s points`, balances.points ?? 0, least, most);
  if (!audited.hasExpiries || drawn + owed > 0) return;
  world.count("an account's expiry dates were compared exactly");
  for (const date of new Set([...expiring.map(({ expiresAt }) => expiresAt), ...Object.keys(calm.expiring)])) {
    const amount = amountOf(expiring.filter(({ expiresAt }) => expiresAt === date));
    same(`what ${id} has until ${date}`, amount, calm.expiring[date] ?? 0);
  }
}

/**
 * Stripe prorates a quarter by the second, and a monthly allowance is as large in February as in March. So a proration
 * of the one price that has several such months can be off by up to two days of it, in cents.
 */
function unevenMonths({ pricing, parent, quantity }) {
  const isUneven = pricing.price_details.price === QUARTER.id && parent.subscription_item_details.proration;
  return isUneven ? (QUARTER.unit_amount * quantity * 2) / 89 : 0;
}

/** A catalog edit makes one product's credits cheaper. */
function lowestPrice({ edit, timeline: { firstSku, startsWithPlan } }) {
  const [was, is] = [CATALOG, editedCatalog(firstSku)].map((catalog) => catalog[firstSku].credits?.points);
  return edit && startsWithPlan ? (CENTS_PER_POINT * was) / is : CENTS_PER_POINT;
}

/**
 * Unpaid time that was handed back before the edit took its credits at the old price, and no sale at that price cancels
 * them. This is how much more they were worth than the lowest price says, in cents.
 */
function takenAtOldPrice(world, own) {
  if (own.every(({ outcome, voided }) => outcome === "paid" && !voided)) return 0;
  const oldIds = soldAroundEdit(world).flatMap(({ id, isEdited }) => (isEdited ? [] : id));
  const { prices } = CATALOG[world.timeline.firstSku];
  const lines = own.flatMap(({ id, invoice }) => (oldIds.includes(id) ? invoice.lines.data : []));
  const backs = lines.filter(({ amount, pricing }) => amount < 0 && prices.includes(pricing.price_details.price));
  return -amountOf(backs) * (1 - lowestPrice(world) / CENTS_PER_POINT);
}

/**
 * It uses only the ledger, the cash that Stripe kept, and the one rate that all plans have. The balance is the
 * customer's, so a refund of one subscription can pay out what another handed back.
 */
export function compareWithMoney(world, purchases) {
  for (const customer of new Set(purchases.flatMap(({ invoice }) => invoice?.customer ?? []))) {
    const own = purchases.filter(({ invoice }) => invoice?.customer === customer);
    const given = world.auditor
      .account(own[0].account)
      .total((entry) => isGiven(entry) && own.some(({ id }) => id === entry.purchaseId));
    // To void or leave out an invoice that hands time back is to let the buyer keep that time.
    const waived = own.flatMap(({ isOwed, voided, invoice }) => (isOwed && !voided ? [] : invoice.lines.data));
    const gifts = -amountOf(waived.filter(({ amount }) => amount < 0));
    // Stripe rounds each line to a cent, and what is taken back is rounded down.
    const rounding = sum(
      own.map(({ invoice, lost }) => invoice.lines.data.length / 2 + (lost > 0 ? CENTS_PER_POINT : 0)),
    );
    const lines = own.flatMap(({ invoice }) => invoice.lines.data);
    const cents = sum(own.map(({ cash }) => cash)) + gifts + rounding + sum(lines.map(unevenMonths));
    if (own.some(({ invoice }) => invoice.starting_balance < 0 && invoice.total > 0))
      world.count("the customer's balance paid for an invoice");
    if (given * lowestPrice(world) - takenAtOldPrice(world, own) > cents)
      throw new Violation("paid for", `${customer} was given ${given} points for ${cents} cents`);
  }
}

import { sum } from "./model.js";
import { HOUR, SECOND, Violation } from "./scheduler.js";
import { CENTS_PER_POINT, QUARTER } from "./shop.js";
import { between, same } from "./verdict-checks.js";

// Compares an account's points with the model's lots, and with the money that was paid.

const amountOf = (lots) => sum(lots.map(({ amount }) => amount));

/** The first moment from `ms` on that is clear of every lot's start, end and grace, which the model does not time. */
export function calmFrom(ms, lots) {
  const edges = lots.flatMap(({ usableAt, expiresAt }) => [usableAt ?? [], expiresAt ?? []].flat());
  const near = edges.find((edge) => ms > edge * SECOND - HOUR && ms < edge * SECOND + 25 * HOUR);
  return near ? calmFrom(near * SECOND + 25 * HOUR, lots) : ms;
}

function byExpiry(lots) {
  const totals = new Map();
  for (const { expiresAt, amount } of lots) totals.set(expiresAt, (totals.get(expiresAt) ?? 0) + amount);
  return [...totals].map(([expiresAt, amount]) => ({ expiresAt, amount })).sort((a, b) => a.expiresAt - b.expiresAt);
}

/**
 * What was given is exact. So is the balance, unless a lot has expired on an account that spent or owed: which lot paid
 * then depends on timing, and the balance must lie between the two extremes.
 */
export function comparePoints(world, id, expected, { balances, held, expiring }) {
  const audited = world.auditor.account(id);
  same(
    `what ${id} was given`,
    audited.total(({ purchaseId }) => purchaseId),
    amountOf(expected.lots),
  );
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

  const now = world.scheduler.now / SECOND;
  const begun = byExpiry(expected.lots.filter(({ usableAt = 0 }) => usableAt <= now));
  const unused = sum(begun.map(({ expiresAt, amount }) => (expiresAt <= now ? Math.max(0, amount) : 0)));
  const hasTimes = audited.hasLots;
  const play = hasTimes && (audited.mayHaveOwed || expected.isSplitOpen) ? audited.everTaken : 0;
  const drawn = spent - amountOf(adjustments.filter(({ amount }) => amount < 0));
  const [least, most] = [Math.max(0, unused - drawn - play), unused + play];
  const kept = amountOf(begun) + amountOf(adjustments) - spent;
  const leeway = expected.isSplitOpen ? play : 0;
  between(`${id}'s points`, balances.points ?? 0, kept - most - leeway, kept - least + leeway);
  if (!hasTimes || drawn + play > 0) return;
  world.count("an account's lots were compared exactly");
  const shown = expiring.map(({ amount, expiresAt }) => ({ amount, expiresAt: Date.parse(expiresAt) / SECOND }));
  same(
    `${id}'s lots`,
    byExpiry(shown),
    byExpiry(begun.filter(({ expiresAt, amount }) => expiresAt > now && amount > 0)),
  );
}

/**
 * Stripe prorates a quarter by the second, and a monthly allowance is as large in February as in March. So a proration
 * of the one price that has several such months can be off by up to two days of it, in cents.
 */
function unevenMonths({ pricing, parent, quantity }) {
  const isUneven = pricing.price_details.price === QUARTER.id && parent.subscription_item_details.proration;
  return isUneven ? (QUARTER.unit_amount * quantity * 2) / 89 : 0;
}

/** It uses no rule about lines: only the ledger, the cash that Stripe kept, and the one rate that all plans have. */
export function compareWithMoney(world, purchases) {
  for (const subscription of new Set(purchases.flatMap((purchase) => purchase.subscription ?? []))) {
    const own = purchases.filter((purchase) => purchase.subscription === subscription);
    // Voiding or leaving out an invoice that hands time back gives credits away on purpose.
    const isWaived = ({ granted, invoice }) =>
      granted.length === 0 && invoice.lines.data.some(({ amount }) => amount < 0);
    if (own.some(isWaived)) continue;
    const given = world.auditor
      .account(own[0].account)
      .total(({ purchaseId }) => own.some(({ id }) => id === purchaseId));
    // Stripe rounds each line to a cent, and what is taken back is rounded down.
    const rounding = sum(
      own.map(({ invoice, lost }) => invoice.lines.data.length / 2 + (lost > 0 ? CENTS_PER_POINT : 0)),
    );
    const lines = own.flatMap(({ invoice }) => invoice.lines.data);
    const cents = sum(own.map(({ cash }) => cash)) + rounding + sum(lines.map(unevenMonths));
    if (own.some(({ invoice }) => invoice.starting_balance < 0 && invoice.total > 0))
      world.count("the customer's balance paid for an invoice");
    if (!world.edit && given * CENTS_PER_POINT > cents)
      throw new Violation("paid for", `${subscription} gave ${given} points for ${cents} cents`);
  }
}

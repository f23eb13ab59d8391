import { isGiven } from "./account-auditor.js";
import { sum } from "./model.js";
import { between, same } from "./verdict-checks.js";

// Compares an account's points with those of a calm run.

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

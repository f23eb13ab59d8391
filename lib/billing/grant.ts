import { type DraftDecision, type Entry, entitlementChanges } from "./changes.js";
import { compareText, same } from "./merge.js";
import { share } from "./money.js";
import { announce, causeOf, isRedone } from "./notices.js";
import { isAllLost, type Purchase } from "./purchase.js";
import type { Bonus, Credit, Grant } from "./records.js";
import { creditsOf, entitlementsOf } from "./terms.js";

/** Brings what a purchase has given into line with its facts, by posting the difference. Returns the grant to store. */
export function regrant(draft: DraftDecision, purchase: Purchase): Grant | undefined {
  const before = purchase.grant;
  const due = grantDue(draft, purchase);
  if (!due || same(due, before)) return before;

  const redos = isRedone(before, due) ? (due.redos ?? 0) + 1 : due.redos;
  const after = { ...due, revision: due.revision + 1, redos };
  const entries = [...creditEntries(before, after), ...bonusEntries(before, after)];
  const purchaseId = purchase.holder.id;
  for (const { key, ...entry } of entries.filter(({ amount }) => amount !== 0)) {
    draft.changes.entries.push({ ...entry, purchaseId, key: ["purchase", purchaseId, `${after.revision}`, ...key] });
  }
  draft.changes.entitlements.push(...entitlementChanges(before, after));
  if (!purchase.precedesCutOver) announce(draft, purchase, before, after);
  return after;
}

/** What the purchase should have given by now. It depends on the facts and the fixed terms, and on no history. */
function grantDue(draft: DraftDecision, purchase: Purchase): Grant | undefined {
  const { grant: before, priceMinor, lostMinor, disputedMinor } = purchase;
  const stands = purchase.ours && purchase.paidAtSeconds !== undefined && !purchase.lacks;
  if (!stands && !before) return undefined;

  const account = stands ? purchase.account : undefined;
  const items = stands ? purchase.items : [];
  const earns = stands && !purchase.precedesCutOver;
  const takenBack = (granted: number): number => share(granted, lostMinor, priceMinor);
  const terms = [...(before?.terms ?? []), ...items.map((item) => item.terms)];
  const bonuses = bonusesOf(draft, purchase, account).map((bonus) => ({
    ...bonus,
    takenBack: earns && bonus.buyer === account ? takenBack(bonus.granted) : bonus.granted,
  }));

  return {
    revision: before?.revision ?? 0,
    account,
    items: items.map(({ terms: { sku }, quantity }) => ({ sku, quantity })),
    credits: [...creditsOf(earns ? items : [])]
      .sort(([a], [b]) => compareText(a, b))
      .map(([unit, granted]) => ({ unit, granted, takenBack: takenBack(granted) })),
    entitlements: isAllLost(purchase) ? [] : entitlementsOf(items),
    priceMinor,
    lostMinor,
    disputedMinor,
    paymentCount: purchase.holder.kind === "payment" ? purchase.paymentIds.length : 1,
    grantsFromSeconds: (before ?? draft.rules).grantsFromSeconds,
    terms: [...new Map(terms.map((each) => [JSON.stringify([each.sku, each.price]), each])).values()],
    bonuses: bonuses.length > 0 ? bonuses : undefined,
    redos: before?.redos,
    announced: before?.announced ?? (earns || undefined),
  };
}

/** Starts from the stored grant, so that a purchase settled twice in one decision gains its new bonuses once. */
function bonusesOf(
  { books, newBonuses }: DraftDecision,
  { holder }: Purchase,
  buyer: string | undefined,
): Omit<Bonus, "takenBack">[] {
  const stored = holder.kind === "session" ? undefined : books.stored(holder.kind, holder.id);
  const added = newBonuses.flatMap(({ purchaseId, ...bonus }) =>
    purchaseId === holder.id && buyer !== undefined ? [{ ...bonus, buyer }] : [],
  );
  return [...(stored?.grant?.bonuses ?? []), ...added];
}

function creditEntries(before: Grant | undefined, after: Grant): Entry[] {
  const reason = causeOf(before, after);
  const { account } = after;
  if (!before && account !== undefined) {
    // Two entries even when the refund came first, so that the ledger reads the same in any order.
    return after.credits.flatMap(({ unit, granted, takenBack }) => [
      { key: ["grant", unit], account, unit, amount: granted, reason: "purchase" },
      { key: ["change", unit], account, unit, amount: -takenBack, reason },
    ]);
  }

  const entries = new Map<string, Entry>();
  const post = (grant: Grant | undefined, sign: 1 | -1): void => {
    if (grant?.account === undefined) return;
    for (const credit of grant.credits) {
      const key = [grant.account === account ? "change" : "withdrawal", credit.unit];
      const amount = (entries.get(key.join())?.amount ?? 0) + sign * kept(credit);
      entries.set(key.join(), { key, account: grant.account, unit: credit.unit, amount, reason });
    }
  };
  post(before, -1);
  post(after, 1);
  return [...entries.values()];
}

function bonusEntries(before: Grant | undefined, after: Grant): Entry[] {
  return (after.bonuses ?? []).map(({ account, unit, takenBack }, position) => ({
    key: ["bonus", `${position}`],
    account,
    unit,
    amount: (before?.bonuses?.[position]?.takenBack ?? 0) - takenBack,
    reason: causeOf(before, after),
  }));
}

function kept({ granted, takenBack }: Credit): number {
  return granted - takenBack;
}

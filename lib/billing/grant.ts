import { causeOf, isRedone } from "./causes.js";
import { type DraftDecision, type Entry, entitlementChanges, type Posting } from "./changes.js";
import { compareText, same } from "./merge.js";
import { share } from "./money.js";
import { announce } from "./notices.js";
import { isAllLost, type Purchase } from "./purchase.js";
import type { Bonus, Grant } from "./records.js";
import { creditsOf, entitlementsOf } from "./terms.js";

/** Brings what a purchase has given into line with its facts, by posting the difference. Returns the grant to store. */
export function regrant(draft: DraftDecision, purchase: Purchase): Grant | undefined {
  const before = purchase.grant;
  const due = grantDue(draft, purchase);
  if (!due || same(due, before)) return before;

  const redos = isRedone(before, due) ? (due.redos ?? 0) + 1 : due.redos;
  const after = { ...due, revision: due.revision + 1, redos };
  const reason = causeOf(draft.causes, before, after);
  for (const { step, of, ...entry } of [...creditMoves(before, after), ...bonusMoves(before, after)]) {
    const posting = { purchaseId: purchase.holder.id, revision: after.revision, step, of };
    if (entry.amount !== 0)
      draft.changes.entries.push({ ...entry, posting, reason: step === "grant" ? "purchase" : reason });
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

type Move = Pick<Entry, "account" | "unit" | "amount"> & Pick<Posting, "step" | "of">;

function creditMoves(before: Grant | undefined, after: Grant): Move[] {
  const { account } = after;
  if (!before && account !== undefined) {
    // Two entries even when the refund came first, so that the ledger reads the same in any order.
    return after.credits.flatMap(({ unit, granted, takenBack }): Move[] => [
      { step: "grant", of: unit, account, unit, amount: granted },
      { step: "change", of: unit, account, unit, amount: -takenBack },
    ]);
  }

  const moves = new Map<string, Move>();
  const post = (grant: Grant | undefined, sign: 1 | -1): void => {
    if (grant?.account === undefined) return;
    const step = grant.account === account ? "change" : "withdrawal";
    for (const { unit, granted, takenBack } of grant.credits) {
      const amount = (moves.get(step + unit)?.amount ?? 0) + sign * (granted - takenBack);
      moves.set(step + unit, { step, of: unit, account: grant.account, unit, amount });
    }
  };
  post(before, -1);
  post(after, 1);
  return [...moves.values()];
}

function bonusMoves(before: Grant | undefined, after: Grant): Move[] {
  return (after.bonuses ?? []).map(({ account, unit, takenBack }, position) => {
    const amount = (before?.bonuses?.[position]?.takenBack ?? 0) - takenBack;
    return { step: "bonus", of: `${position}`, account, unit, amount };
  });
}

import { type DraftDecision, entitlementChanges } from "../changes.js";
import { same } from "../merge.js";
import { share } from "../money.js";
import { creditsDue, isAllLost, type Purchase } from "../purchase.js";
import type { Award, Bonus, Credit } from "../records.js";
import { causeOf, isRedone } from "./causes.js";
import { firstMoves, type Move, movesBetween } from "./moves.js";
import { announce } from "./notices.js";
import { passChanges, passesOf } from "./passes.js";
import { entitlementsOf, listed } from "./terms.js";

/** Brings what a purchase has given into line with its facts, by posting the difference. Returns the grant to store. */
export function regrant(draft: DraftDecision, purchase: Purchase): Award | undefined {
  const before = purchase.grant;
  const due = grantDue(draft, purchase);
  if (!due || same(due, before)) return before;

  const redos = isRedone(before, due) ? (due.redos ?? 0) + 1 : due.redos;
  const after = { ...due, revision: due.revision + 1, redos };
  const reason = causeOf(draft.causes, before, after);
  const { id } = purchase.holder;
  const { account, credits } = after;
  const moves = !before && account !== undefined ? firstMoves(id, account, credits) : movesBetween(id, before, after);
  for (const { step, of, ...entry } of [...moves, ...bonusMoves(id, before, after)]) {
    const posting = { purchaseId: id, revision: after.revision, step, of };
    draft.changes.entries.push({ ...entry, posting, reason: step === "grant" ? "purchase" : reason });
  }
  draft.changes.entitlements.push(...entitlementChanges(before, after));
  draft.changes.others.push(...passChanges(before, after));
  // One that only turns out to precede the cut-over has been announced, and the app must hear that its credits have gone.
  if (!purchase.precedesCutOver || before?.announced) announce(draft, purchase, before, after);
  return after;
}

/** What the purchase should have given by now. It depends on the facts and the fixed terms, and on no history. */
function grantDue(draft: DraftDecision, purchase: Purchase): Award | undefined {
  const { grant: before, priceMinor, lostMinor, disputedMinor } = purchase;
  // A replay that cannot work out the prorations yet must not withdraw what the other lines gave.
  const isHeldUp =
    purchase.lacks !== undefined && !(purchase.lacks === "interval" && before && purchase.account !== undefined);
  const stands = purchase.ours && purchase.paidAtSeconds !== undefined && !purchase.voided && !isHeldUp;
  if (!stands && !before) return undefined;

  const account = stands ? purchase.account : undefined;
  const items = stands ? purchase.items : [];
  const earns = stands && !purchase.precedesCutOver;
  const takenBack = (granted: number): number => share(granted, lostMinor, priceMinor);
  // A void purchase is repriced with the rest, or undoing the void would bring the old terms back.
  const takesTerms = stands || (purchase.voided && draft.requests?.repriced.has(purchase.holder.id));
  const sold = takesTerms
    ? [...purchase.items.flatMap((item) => (item.from ? [] : item.terms)), ...(purchase.terms ?? [])]
    : [];
  const terms = [...(before?.terms ?? []), ...sold];
  const credits = stands ? endedEarly(draft, purchase, creditsDue(purchase, before ?? draft.rules)) : [];
  // As a second $0 invoice for one period is, once the first is known.
  const isEmpty = !purchase.isPlain && priceMinor === 0 && items.length + credits.length === 0;
  const lostOf = ({ buyer = account, isUntied, granted, takenBack: soFar }: Bonus): number => {
    if (isUntied && purchase.voided) return soFar;
    if (!earns || isEmpty || buyer !== account) return granted;
    return isUntied ? 0 : takenBack(granted);
  };
  const bonuses = bonusesOf(draft, purchase, stands).map((bonus) => ({ ...bonus, takenBack: lostOf(bonus) }));

  return {
    revision: before?.revision ?? 0,
    account,
    plainOrderId: stands && purchase.isPlain ? purchase.orderId : undefined,
    items: listed(items),
    credits,
    entitlements: isAllLost(purchase) ? [] : entitlementsOf(items),
    passes: isAllLost(purchase) ? undefined : passesOf(purchase.holder.id, items, purchase.paidAtSeconds ?? 0),
    priceMinor,
    lostMinor,
    disputedMinor,
    paymentCount: purchase.holder.kind === "payment" ? purchase.paymentIds.length : 1,
    grantsFromSeconds: (before ?? draft.rules).grantsFromSeconds,
    terms: [...new Map(terms.map((each) => [JSON.stringify([each.price, each.price ? "" : each.sku]), each])).values()],
    bonuses: bonuses.length > 0 ? bonuses : undefined,
    redos: before?.redos,
    announced: before?.announced ?? (earns || undefined),
  };
}

/** The app's request is only another expiry, so a later refund finds the credits expired. Months to come keep theirs. */
function endedEarly({ books }: DraftDecision, { holder }: Purchase, credits: readonly Credit[]): readonly Credit[] {
  const at = holder.kind === "session" ? undefined : books.get(holder.kind, holder.id)?.facts.expiredAt;
  return credits.map((credit) => {
    const { usableAt = 0, expiresAt = Infinity, of } = credit;
    if (at === undefined || usableAt > at || (of && of.purchaseId !== holder.id)) return credit;
    return { ...credit, expiresAt: Math.min(expiresAt, at), subscriptionId: undefined, renewsAt: undefined };
  });
}

/** Starts from the stored grant, so that a purchase settled twice in one decision gains its new bonuses once. */
function bonusesOf(
  { books, newBonuses }: DraftDecision,
  { holder, account: buyer }: Purchase,
  stands: boolean,
): Bonus[] {
  const stored = holder.kind === "session" ? undefined : books.stored(holder.kind, holder.id);
  const added = newBonuses.flatMap(({ purchaseId, ...bonus }) =>
    purchaseId === holder.id && stands ? [{ ...bonus, buyer, takenBack: 0 }] : [],
  );
  return [...(stored?.grant?.bonuses ?? []), ...added];
}

function bonusMoves(purchaseId: string, before: Award | undefined, after: Award): Move[] {
  return (after.bonuses ?? []).flatMap(({ id, account, unit, takenBack, expiresAt }, position) => {
    const amount = (before?.bonuses?.[position]?.takenBack ?? 0) - takenBack;
    const grants = [{ id, purchaseId, unit, amount, source: "free", expiresAt } as const];
    return amount === 0 ? [] : { step: "bonus", of: `${position}`, account, unit, amount, grants };
  });
}

import type { Reader } from "../changes.js";
import { afterUnbacked, type Reversed, type Stock, Tally, takeLosses } from "../grants/take.js";
import { creditOf, creditsOf, type Occasion, type Piece, piecesOf } from "../grants/worth.js";
import { priceOf, share, sum } from "../money.js";
import type { Credit, InvoiceRecord, InvoiceTime, Sign } from "../records.js";
import { withNamedLines } from "./credit-notes.js";
import { type Excess, moveOn, takeHandBacks } from "./hand-backs.js";
import { rowOf } from "./history.js";
import type { MatchedLines } from "./lines.js";
import type { Backing } from "./losses.js";
import { heldAt, latestStocks } from "./stock.js";

// What a subscription's invoice gives and takes. A hand-back or a loss comes off its own grant. Only what exceeds all that
// this grant gave moves on to the subscription's others, and any rest is dropped.

/** Earlier losses count as one, so that the record stays small. */
const MAX_LOSSES_DATED = 10;

export interface Sale extends Pick<MatchedLines, "items" | "bought">, Backing {
  readonly occasion: Occasion;
  readonly time: InvoiceTime;
  /** The previous system gave most of its credits, so what exceeds them is not for other grants to bear. */
  readonly isBeforeCutOver: boolean;
  /** Stands in for the items, if an earlier release settled it. */
  readonly kept?: InvoiceRecord["kept"];
  /** Whose the lines of another subscription are, if they are not the invoice's owner's. */
  readonly otherOwners: ReadonlyMap<string | undefined, string>;
}

export function invoiceWorth(
  { books }: Reader,
  record: InvoiceRecord,
  sale: Sale,
): { worth: Credit[]; time: InvoiceTime } {
  const { facts } = record;
  const { occasion, kept, unbackedMinor, isBeforeCutOver } = sale;
  const { subscriptionId = "", totalMinor = 0 } = facts;
  const row = rowOf(occasion.id, record);
  const pieces = kept ? [] : piecesOf(sale.items, occasion);
  const pieceOf = new Map(pieces.map((piece) => [piece.id, piece]));
  const owned = (credit: Credit): Credit => {
    const account = sale.otherOwners.get(pieceOf.get(credit.id)?.item.subscriptionId);
    return account === undefined ? credit : { ...credit, of: { purchaseId: row.id, account } };
  };

  const given = new Tally(kept?.worth ?? creditsOf(pieces, occasion).map(owned));
  const excesses = takeHandBacks(books, row, given, pieces, sale.bought);
  // Time that predates the records comes off whatever the account holds, as a grant below zero.
  for (const { piece, amount, predates } of excesses)
    if (predates) given.post(owned(creditOf(piece, occasion)), amount);
  const rests = moveOn(books, row, given, isBeforeCutOver ? [] : excesses.filter(({ predates }) => !predates));

  // What unbacked balance paid for was never given.
  const paidMinor = priceOf(facts) - unbackedMinor;
  const worth = afterUnbacked(given.credits, unbackedMinor, priceOf(facts)).map(asGiven);
  const losses = dated(kept ? sale.losses : withNamedLines(facts, sale.losses, pieces, worth), row.at);
  const tally = new Tally(worth);
  let reaches = sale.time.reaches || excesses.length > 0;
  const dropped = takeLosses(tally, losses, paidMinor, ({ atSeconds: at = row.at }) => {
    const moment = { id: row.id, at, isLoss: true } as const;
    const others = (): Stock[] => {
      reaches = true;
      return isBeforeCutOver ? [] : latestStocks(books, subscriptionId, moment);
    };
    return [() => tally.own(heldAt(books, subscriptionId, [row], moment)), others];
  });

  const time: InvoiceTime = {
    signs: unbackedMinor > 0 && paidMinor <= 0 ? sale.time.signs.map((): Sign => 0) : sale.time.signs,
    lostAt: losses.at(-1)?.atSeconds,
    reaches: reaches || undefined,
    unbackedMinor: sale.time.unbackedMinor ?? (creditFor(rests, pieces, -totalMinor) || undefined),
    dropped: dropped.length > 0 && !isBeforeCutOver ? dropped : undefined,
  };
  return { worth: tally.credits, time };
}

/** As if it had only ever given what it has left, at the same price for each credit. */
function asGiven(credit: Credit): Credit {
  const granted = credit.granted - credit.takenBack;
  const { price: whole } = credit;
  const price =
    whole && granted > 0
      ? { ...whole, amountMinor: share(whole.amountMinor, granted, whole.credits), credits: granted }
      : undefined;
  return { ...credit, granted, takenBack: 0, price };
}

/** The part of Stripe's credit that is for credits which were not there to take. */
function creditFor(rests: readonly Excess[], pieces: readonly Piece[], creditMinor: number): number {
  const parts = rests.map(({ piece: { unit } }) => {
    const rest = sum(rests.map(({ piece, amount }) => (piece.unit === unit ? amount : 0)));
    const handedBack = -sum(pieces.map((piece) => (piece.unit === unit ? piece.amount : 0)));
    return share(creditMinor, rest, Math.max(rest, handedBack));
  });
  return Math.max(0, ...parts);
}

function dated(losses: readonly Reversed[], madeAt: number): Reversed[] {
  const inOrder = losses
    .map((loss) => ({ ...loss, atSeconds: Math.max(madeAt, loss.atSeconds ?? madeAt) }))
    .sort((a, b) => a.atSeconds - b.atSeconds);
  const early = inOrder.filter(({ named }) => !named).slice(0, 1 - MAX_LOSSES_DATED);
  const amountMinor = sum(early.map((loss) => loss.amountMinor));
  return inOrder.flatMap((loss) =>
    loss === early.at(-1) ? { ...loss, amountMinor } : early.includes(loss) ? [] : loss,
  );
}

import type { Books } from "../books.js";
import { less } from "../dated.js";
import { byUnit } from "../grants/given.js";
import { afterLoss, type Reversed, type Stock, Tally, takeLosses } from "../grants/take.js";
import { creditOf, creditsOf, type Occasion, type Piece, piecesOf } from "../grants/worth.js";
import { priceOf, share, sum } from "../money.js";
import type { Credit, InvoiceRecord, InvoiceTime, Sign } from "../records.js";
import { withNamedLines } from "./credit-notes.js";
import { type Excess, takeHandBacks } from "./hand-backs.js";
import { type Moment, rowOf } from "./history.js";
import type { Contents } from "./lines.js";
import { datedLosses } from "./losses.js";
import { heldAt, latestStocks } from "./stock.js";

// What a subscription's invoice gives and takes. A hand-back or a loss comes off its own grant. Only what exceeds all that
// this grant gave moves on to the subscription's others, and any rest is dropped.

/** Earlier losses count as one, so that the record stays small. */
const MAX_LOSSES_DATED = 10;

/** Before the cut-over too. The months that the previous system gave bear their part here, and `creditsDue` leaves them out. */
export function invoiceWorth(
  books: Books,
  record: InvoiceRecord,
  { items, bought = [], kept, time = { signs: [] } }: Contents,
  occasion: Occasion,
  voided: boolean,
): { worth: Credit[]; time?: InvoiceTime } {
  const { facts, backing: { unbackedMinor = 0, covered, passedOn = [] } = {} } = record;
  const { subscriptionId = "", totalMinor = 0 } = facts;
  const row = rowOf(occasion.id, record);
  const pieces = kept ? [] : piecesOf(items, occasion);

  const given = new Tally(kept?.worth ?? creditsOf(pieces, occasion));
  const excesses = takeHandBacks(books, row, given, pieces, bought);
  // Time that predates the records comes off whatever the account holds, as a grant below zero.
  for (const { piece, amount, predates } of excesses) if (predates) given.post(creditOf(piece, occasion), amount);
  const rests = excesses.flatMap((excess) => {
    if (excess.predates) return [];
    const { unit, item } = excess.piece;
    const stocks = [...given.own(), ...latestStocks(books, item.subscriptionId ?? "", row)];
    return { ...excess, amount: given.take(unit, excess.amount, stocks) };
  });

  const paidMinor = priceOf(facts) - unbackedMinor;
  const worth = withoutUnbacked(given.credits, unbackedMinor, priceOf(facts));
  const taking = [...less(datedLosses(books, row.id, record), covered), ...passedOn];
  const losses = dated(kept ? taking : withNamedLines(facts, taking, pieces, worth), row.at);
  const tally = new Tally(worth);
  let reaches = time.reaches || excesses.length > 0;
  const momentOf = ({ atSeconds: at = row.at }: Reversed): Moment => ({ id: row.id, at, isLoss: true });
  const own = (loss: Reversed): Stock[] => tally.own(heldAt(books, subscriptionId, [row], momentOf(loss)));
  const dropped = takeLosses(tally, losses, paidMinor, own, (loss) => {
    reaches = true;
    // A void invoice posts nothing, so the balance must pass this on.
    return voided ? [] : latestStocks(books, subscriptionId, momentOf(loss));
  });

  const settled: InvoiceTime = {
    // Time that an operator has withdrawn was never paid for.
    signs: voided || (unbackedMinor > 0 && paidMinor <= 0) ? time.signs.map((): Sign => 0) : time.signs,
    lostAt: losses.at(-1)?.atSeconds,
    reaches: reaches || undefined,
    unbackedMinor: time.unbackedMinor ?? (creditFor(rests, pieces, -totalMinor) || undefined),
    isOwed: time.isOwed,
    dropped: dropped.length > 0 ? dropped : undefined,
    sparesOthers: (voided && dropped.length > 0) || undefined,
  };
  return { worth: tally.credits, time: settled };
}

/** What unbacked balance paid for was never given. The rest keeps its price for each credit. */
function withoutUnbacked(worth: readonly Credit[], amountMinor: number, priceMinor: number): Credit[] {
  const tally = new Tally(afterLoss(worth, amountMinor, priceMinor));
  // What is left is rounded down, or one cent would buy a whole credit.
  for (const [unit, granted] of amountMinor > 0 ? Object.entries(byUnit(worth, "granted")) : []) {
    const shares = share(granted, amountMinor, priceMinor) + share(granted, priceMinor - amountMinor, priceMinor);
    tally.take(unit, granted - shares, tally.own(), { amountMinor });
  }
  return tally.credits.map(({ price: whole, ...credit }) => {
    const granted = credit.granted - credit.takenBack;
    const price = whole && {
      ...whole,
      amountMinor: share(whole.amountMinor, granted, whole.credits),
      credits: granted,
    };
    return { ...credit, granted, takenBack: 0, price: granted > 0 ? price : undefined };
  });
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

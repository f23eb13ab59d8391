import type { InvoiceFacts } from "../facts.js";
import type { Reversed } from "../grants/take.js";
import type { Piece } from "../grants/worth.js";
import { share, sum, totalIn } from "../money.js";
import type { Credit } from "../records.js";
import type { DatedLoss } from "./losses.js";

// A credit note that names a line takes only that line's credits.

type Named = NonNullable<Reversed["named"]>;

/** The losses, with the part that a note's named lines explain set apart. */
export function withNamedLines(
  { lines = [] }: InvoiceFacts,
  losses: readonly Omit<DatedLoss, "kind">[],
  pieces: readonly Piece[],
  worth: readonly Credit[],
): Reversed[] {
  return losses.flatMap(({ atSeconds, amountMinor, note }): Reversed[] => {
    const { lines: credited = [], beforeMinor = 0, afterMinor = 0 } = note ?? {};
    const own = lines.every(({ ids }) => ids) ? credited.filter(({ id }) => id !== "") : [];
    const namedMinor = share(amountMinor, totalIn(own), totalIn(credited));
    const named = lines.flatMap(({ ids, amountMinor: lineMinor = 0 }, position) => {
      // This may be only a part of the note, since the balance can cover its refund.
      const netMinor = share(totalIn(own.filter(({ id }) => ids?.includes(id))), amountMinor, beforeMinor + afterMinor);
      const bought = pieces.filter(({ item }) => item.line === position && item.proration !== -1);
      return netMinor > 0 ? takenOf(bought, worth, netMinor, lineMinor) : [];
    });
    const parts = [
      { atSeconds, amountMinor: amountMinor - namedMinor },
      { atSeconds, amountMinor: namedMinor, named },
    ];
    return parts.filter((part) => part.amountMinor > 0);
  });
}

/**
 * A line's grants may hold less than it bought, as an upgrade's do, and then their price is less too. A note for that
 * price takes them all. One for more goes on to the rest of the line's credits, which other grants hold.
 */
function takenOf(pieces: readonly Piece[], worth: readonly Credit[], creditedMinor: number, lineMinor: number): Named {
  const grants = worth.filter(({ id }) => pieces.some((piece) => piece.id === id));
  const priceMinor = Math.min(lineMinor, sum(grants.map(({ price }) => price?.amountMinor ?? 0)));
  const beyondMinor = Math.max(0, Math.min(creditedMinor, lineMinor) - priceMinor);
  return [...new Set(pieces.map(({ unit }) => unit))].map((unit) => {
    const granted = sum(grants.map((grant) => (grant.unit === unit ? grant.granted : 0)));
    const gross = sum(pieces.map((piece) => (piece.unit === unit ? piece.gross : 0)));
    const own = priceMinor > creditedMinor ? share(granted, creditedMinor, priceMinor) : granted;
    const amount = own + share(gross - granted, beyondMinor, lineMinor - priceMinor);
    return { unit, amount, grantIds: grants.map(({ id }) => id) };
  });
}

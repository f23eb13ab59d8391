import type { EntryRequest } from "../../ledger/request-keys.js";
import { minorIn, moneyText } from "../money-text.js";
import { signed, type TimeStyle, timeFor } from "../phrases.js";

type Field = "source" | "price" | "currency";
type PaidTerms = Pick<EntryRequest, "source" | "priceMinor" | "currency">;

/** Whether credits given by hand were paid for, and how much, from a command, a form or a row. Empty text is none. */
export function paidTermsIn(
  typed: Readonly<Partial<Record<Field, string>>>,
  amount: number,
): PaidTerms | { readonly field: Field; readonly problem: string } {
  const read = (field: Field): string => (typed[field] ?? "").normalize("NFKC").trim().toLowerCase();
  const [source, price, currency] = [read("source") || "free", read("price"), read("currency")];
  if (source !== "free" && source !== "paid") return { field: "source", problem: "The source is paid or free." };
  if (source === "free") return price ? { field: "source", problem: "Credits with a price need the source paid." } : {};
  if (amount < 0) return { field: "source", problem: "Only a positive amount can be paid for." };
  if (!price) return { source };
  if (!/^[a-z]{3}$/.test(currency)) return { field: "currency", problem: "A price needs its currency, such as usd." };
  const priceMinor = minorIn(price, currency);
  if (priceMinor !== undefined) return { source, priceMinor, currency };
  return {
    field: "price",
    problem: "Give the price with no symbol or separators, such as 10.00 in usd or 1000 in jpy.",
  };
}

/** Such as `+50 paid points until 2027-04-01T00:00:00Z at $5.00`. */
export function creditsText(request: Partial<EntryRequest>, style: TimeStyle): string {
  const { amount = 0, unit, expiresAt, source, priceMinor, currency } = request;
  const until = expiresAt === undefined ? "" : ` until ${timeFor(style, expiresAt)}`;
  const price = priceMinor === undefined ? "" : ` at ${moneyText(priceMinor, currency)}`;
  return `${signed(amount)} ${source === "paid" ? "paid " : ""}${unit}${until}${price}`;
}

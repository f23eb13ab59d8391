import { total } from "../shops/stripe/account.js";
import { keptOf, outOf } from "../shops/stripe/payments.js";

const monthsOf = ({ everyMonth }, { price }) => (everyMonth ? price.months : 1);

/**
 * A longer price that gives its credits by the month gives as much in February as in March, while Stripe prorates it by
 * the second. The two are never more than three days apart in a year, or two in a quarter.
 */
export function unequalMonthsOf(shop, line, creditsOf) {
  return { 1: 0, 3: 2 / 89, 12: 3 / 365 }[monthsOf(shop, line)] * creditsOf(line) * line.quantity;
}

/** `creditsOf(line)` is for one whole interval of the line's price. */
export function toleranceOfLine(shop, line, creditsOf) {
  // Credits are whole, and each month is rounded once. Stripe rounds to the yen too, which is less than a credit.
  return line.isProration ? unequalMonthsOf(shop, line, creditsOf) + monthsOf(shop, line) + 1 : 0;
}

/** How many credits an account may be from its money. Each share that goes back, or that the balance pays, is rounded. */
export function toleranceOf(world, creditsOf) {
  const lines = world.all("invoice").flatMap(({ status, lines }) => (status === "paid" ? lines : []));
  const reversals = ["refund", "dispute", "credit_note"].flatMap((kind) => world.all(kind));
  const fromBalance = world.all("invoice").filter(({ balanceBefore }) => balanceBefore > 0);
  // A note that names a line goes by the prices of its months, which go by their days.
  const named = lines.filter((line) => !line.isProration && line.invoice.notes.some((note) => note.line === line));
  const ofLines = total(lines, (line) => toleranceOfLine(world.shop, line, creditsOf));
  const ofNamed = total(named, (line) => unequalMonthsOf(world.shop, line, creditsOf));
  return ofLines + ofNamed + reversals.length + fromBalance.length;
}

/** Exchange rates move a chargeback's amount, so one within 10% counts as all. */
export const keptAfterChargeback = (kept, disputed) => (kept <= disputed / 9 ? 0 : kept);

/** The cash that still buys something. */
export function buyingWith(payment) {
  const kept = keptOf(payment);
  return payment.dispute ? keptAfterChargeback(kept, outOf(payment.dispute)) : kept;
}

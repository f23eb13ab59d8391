import { total } from "../shops/stripe/account.js";
import { keptOf, outOf } from "../shops/stripe/payments.js";

/** `creditsOf(line)` is for one whole interval of the line's price. */
export function toleranceOfLine({ everyMonth }, line, creditsOf) {
  if (!line.isProration) return 0;
  const months = everyMonth ? line.price.months : 1;
  // A longer price that gives its credits by the month gives as much in February as in March, while Stripe prorates it by
  // the second. The two are never more than three days apart in a year, or two in a quarter.
  const unequalMonths = { 1: 0, 3: 2 / 89, 12: 3 / 365 }[months] * creditsOf(line) * line.quantity;
  // Credits are whole, and each month is rounded once. Stripe rounds to the yen too, which is less than a credit.
  return unequalMonths + months + 1;
}

/** How many credits an account may be from its money. Each share that goes back, or that the balance pays, is rounded. */
export function toleranceOf(world, creditsOf) {
  const lines = world.all("invoice").flatMap(({ status, lines }) => (status === "paid" ? lines : []));
  const reversals = ["refund", "dispute", "credit_note"].flatMap((kind) => world.all(kind));
  const fromBalance = world.all("invoice").filter(({ balanceBefore }) => balanceBefore > 0);
  return total(lines, (line) => toleranceOfLine(world.shop, line, creditsOf)) + reversals.length + fromBalance.length;
}

/** The cash that still buys something. Exchange rates move a chargeback's amount, so one within 10% counts as all. */
export function buyingWith(payment) {
  const kept = keptOf(payment);
  return payment.dispute && kept <= outOf(payment.dispute) / 9 ? 0 : kept;
}

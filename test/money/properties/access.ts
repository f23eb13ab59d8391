import { entitlementsOf } from "../../shops/catalog.js";
import { total } from "../../shops/stripe/account.js";
import { DAY } from "../../shops/stripe/prices.js";
import { hasEnded } from "../../shops/stripe/subscriptions.js";
import { play } from "../play.js";
import { buyingWith } from "../tolerance.js";

// Once Stripe has said that a payment failed, nobody has a product that they never paid for. And nobody who has paid
// every invoice is locked out.

export function draw(draw) {
  const shop = draw.shop();
  const kinds = draw.kinds(["changes", "failures"], ["subscriptions", "refunds", "notes", "statuses"]);
  const method = draw.maybe(0.3) ? [draw.step("pay by")] : [];
  const steps = [...method, draw.step("subscribe", { hasTrial: draw.maybe(0.3) }), ...draw.steps(kinds)];
  return { shop, terms: draw.terms(shop), steps };
}

export function check(history) {
  return play(history, {
    watch: requireAccess,
    async finish(world, show) {
      for (const days of [0, 6, 15, 15]) {
        await world.wait(days * DAY);
        await show();
      }
    },
  });
}

/**
 * The one exception. A payer's upgrade is declined, they switch back, and Stripe's credit for it pays for the same
 * upgrade again. They have it until the renewal, though it gives no credits.
 */
function trustedAgain(subscriptions, invoices, cash) {
  const declined = invoices.flatMap(({ status, lines }) => (status === "paid" ? [] : lines));
  const isRetry = ({ status, billed }) =>
    status === "active" &&
    billed.isProration &&
    declined.some(({ price, share }) => price === billed.price && share > 0);
  return cash > 0 ? subscriptions.filter(isRetry) : [];
}

const namesOf = (things) => things.flatMap(({ price }) => entitlementsOf(price.product.replace("prod_", "")));

/** It returns what there was to judge. To void an invoice is to say that it was never paid. */
export function requireAccess({ entitlements }, world) {
  const subscriptions = world.all("subscription").filter((each) => !world.voided.has(each));
  const invoices = world.all("invoice").filter(({ subscription }) => subscriptions.includes(subscription));
  const isVoided = ({ lines }) => world.voided.has(lines[0]);
  // Stripe calls an invoice paid when its credit for unpaid time covers it. So the cash must have been there too.
  const standing = world.all("invoice").filter((each) => !isVoided(each));
  const cash = total(standing, ({ payment }) => (payment?.status === "succeeded" ? payment.yen : 0));
  const forgiven = total(world.all("credit_note"), ({ isBefore, isVoid, yen }) => (isBefore && !isVoid ? yen : 0));
  const paid = invoices.flatMap(({ status, lines }) => (status === "paid" ? lines : []));
  // A seller who writes off all that an invoice asks for gives what paying it would have given.
  const isWrittenOff = ({ yen, notes }) => yen > 0 && total(notes, (note) => (note.isBefore ? note.yen : 0)) >= yen;
  const isPaidFor = ({ yen, listYen, invoice }) =>
    listYen > 0 && (invoice.payment?.status === "succeeded" || isWrittenOff(invoice) || yen <= cash + forgiven);
  const trusted = subscriptions.filter((each) => !hasEnded(each) && !each.hasFailed);
  // An earlier debit has bounced, and that of the latest invoice may yet clear.
  const collecting = subscriptions.filter(
    ({ status, latest }) => status === "active" && latest.payment?.status === "processing",
  );
  const meters = [...trusted, ...collecting].flatMap(({ meter }) => (meter ? { price: meter } : []));
  const isOwned = (sale) =>
    sale.paidAt && !world.voided.has(sale) && (sale.paidBy === "free" || total(sale.payments, buyingWith) > 0);
  const owned = world.all("sale").filter(isOwned);
  const allowed = namesOf([
    ...paid.filter(isPaidFor),
    ...trustedAgain(subscriptions, invoices, cash),
    ...trusted,
    ...collecting,
    ...meters,
    ...owned,
  ]);
  for (const name of entitlements)
    world.require(allowed.includes(name), "has what was never paid for", `the account has ${name}`);

  const handsBackVoidTime = ({ lines }) =>
    lines.some(({ share, credited }) => share < 0 && (credited ? world.voided.has(credited) : world.voided.size > 0));
  const isSettled = (invoice) => invoice.status === "paid" && !invoice.payment?.dispute && !handsBackVoidTime(invoice);
  const isRunning = ({ status }) => status === "active" || status === "trialing";
  const due = namesOf([...(world.all("invoice").every(isSettled) ? trusted.filter(isRunning) : []), ...owned]);
  for (const name of due) world.require(entitlements.includes(name), "is locked out", `the account lacks ${name}`);

  const offered = namesOf([...world.all("sale"), ...world.all("invoice").flatMap(({ lines }) => lines)]);
  return [
    ...(offered.some((name) => !allowed.includes(name)) ? ["what was not paid for is withheld"] : []),
    ...(due.length > 0 ? ["a payer is not locked out"] : []),
  ];
}

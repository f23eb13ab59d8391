import { creditsOf, skuOf } from "../../shops/catalog.js";
import { total } from "../../shops/stripe/account.js";
import { play } from "../play.js";
import { buyingWith, toleranceOf } from "../tolerance.js";

// A buyer who has spent nothing is never below zero. In the end they hold what their lasting purchases gave, less what
// went back of those.

export function draw(draw) {
  const shop = draw.shop();
  // Where every plan expires, what lasts is known to the credit, whatever becomes of the subscriptions' money.
  const options = { mayLast: draw.maybe(0.6) ?? false };
  const sometimes = [
    "packs",
    "checkouts",
    "subscriptions",
    "failures",
    "refunds",
    "notes",
    "coupons",
    "edits",
    "reprices",
  ];
  const kinds = draw.kinds(["changes"], [...sometimes, "voids", "holds"]);
  const fieldsFor = (does) => {
    if (does === "subscribe") return { isMetered: draw.maybe(0.2) };
    if (does !== "edit" || options.mayLast) return {};
    const sku = draw.sku();
    return { sku, terms: { times: draw.pick(1, 3), expires: draw.expiry(sku, options), isGone: draw.maybe(0.15) } };
  };
  const opening = [draw.step("buy"), ...(kinds.includes("coupon") ? [draw.step("coupon")] : [])];
  opening.push(draw.step("subscribe", fieldsFor("subscribe")));
  return { shop, terms: draw.terms(shop, options), steps: [...opening, ...draw.steps(kinds, fieldsFor)] };
}

export function check(history) {
  return play(history, {
    watch,
    async finish(world, show) {
      await world.close();
      await show();
      const { balance } = await world.outliveCredits();
      requireLasting(balance, world);
    },
  });
}

/** Of the balance once all has expired. */
export function requireLasting(balance, world) {
  const [packs, plans] = [lastingOfPacks(world), lastingOfPlans(world)];
  const [least, most] = [Math.floor(packs.least + plans.least), Math.ceil(packs.most + plans.most)];
  const detail = `${balance} are left, and the money says ${least === most ? least : `${least} to ${most}`}`;
  world.require(balance >= least, "too few last", detail);
  world.require(balance <= most, "too many last", detail);
}

export function requireNoDebt({ balance, held }, world) {
  world.require(balance + held >= 0, "below zero", `the balance is ${balance}, with ${held} on hold`);
}

function watch({ balance, held }, world) {
  requireNoDebt({ balance, held }, world);
  // However late a period is paid, the buyer gets something for the money, unless they have handed that time back.
  const lines = world.all("invoice").flatMap((invoice) => invoice.lines);
  const isJustBought = (line) =>
    line.invoice.paidAt === world.stripe.now &&
    line.invoice.payment?.yen === line.yen &&
    line.invoice.lines.length === 1 &&
    line.invoice.notes.length === 0 &&
    creditsOf(line.price, world.shop, world.terms) > 0 &&
    !lines.some(({ credited }) => credited === line);
  const bought = lines.find(isJustBought);
  world.require(
    !bought || balance + held > 0,
    "paid for nothing",
    `${bought?.invoice.id} is paid, and the account is empty`,
  );
}

/** What a whole interval or pack gave, if that lasts. */
function lastingCredits({ soldOn, shop, voided }, line) {
  const terms = soldOn.get(line);
  const lasts = terms && !terms[skuOf(line.price.name, shop)]?.expires;
  return lasts && !voided.has(line) ? creditsOf(line.price, shop, terms) : 0;
}

/** A part of a credit can be rounded either way. */
function lastingOfPacks(world) {
  const packsKept = ({ paidBy, payments, price, quantity }) =>
    paidBy === "free" ? quantity : Math.min(quantity, total(payments, buyingWith) / price.yen);
  const left = world.all("sale").map((sale) => lastingCredits(world, sale) * packsKept(sale));
  return { least: total(left, Math.floor), most: total(left, Math.ceil) };
}

/**
 * Time that was paid for and kept gives an exact figure. But one customer's money is all alike, so it does not say
 * which plan's credits a refund, or a credit for unpaid time, should cost: anything from none that last, to all.
 */
function lastingOfPlans(world) {
  const invoices = world.all("invoice");
  const counts = (line) => line?.invoice?.status === "paid" && !world.voided.has(line);
  const isForUnpaidTime = (line) => line.share < 0 && !counts(line.credited);
  const lines = invoices.flatMap((invoice) => invoice.lines).filter(counts);
  const worthOf = (line) => lastingCredits(world, line.credited ?? line) * line.quantity * line.share;
  const debits = lines.filter((line) => line.share > 0 && worthOf(line) > 0);
  if (debits.length === 0) return { least: 0, most: 0 };

  const handBacks = lines.filter((line) => line.share < 0 && !isForUnpaidTime(line));
  const doubtful = lines.filter(({ invoice }) => invoice.lines.some(isForUnpaidTime));
  const kept = total([...debits, ...handBacks], worthOf);
  const lostYen =
    total(invoices, (invoice) => yenGoneBack(invoice) * billedForEachYen(invoice)) +
    total(lines.filter(isForUnpaidTime), ({ yen }) => -yen) +
    total([...world.voided], (line) => (line.invoice ? Math.abs(line.yen) : 0));
  const bestRate = Math.max(...debits.map((line) => (line.yen > 0 ? worthOf(line) / line.yen : 0)));
  const tolerance = toleranceOf(world, (line) => lastingCredits(world, line.credited ?? line));
  // Under a coupon of 100%, no money says whether what stands beside unpaid time was paid for.
  const unpriced = total(doubtful, (line) => (line.yen === 0 ? Math.max(0, worthOf(line)) : 0));
  return {
    least: Math.max(0, kept - lostYen * bestRate - unpriced - tolerance),
    most: kept - total(doubtful, (line) => (handBacks.includes(line) ? worthOf(line) : 0)) + tolerance,
  };
}

/** To take back a share of an upgrade's price undoes that share of all that it bills, and of what it hands back. */
function billedForEachYen({ yen, lines }) {
  return yen > 0 ? total(lines, (line) => Math.max(0, line.yen)) / yen : 1;
}

/** Money for usage bought no credits, so a note on that line costs none. */
function yenGoneBack({ payment, notes }) {
  const refunded = payment?.status === "succeeded" ? payment.yen - buyingWith(payment) : 0;
  return refunded + total(notes, ({ yen, refund, line }) => (line?.price.isMetered ? 0 : yen) - (refund?.yen ?? 0));
}

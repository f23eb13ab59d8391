import { isDeepStrictEqual } from "node:util";
import { moneyIn } from "../../../lib/operations/books/money.js";
import { moneySheet, purchasesSheet } from "../../../lib/operations/books/money-sheets.js";
import { periodOfMonth } from "../../../lib/operations/books/period.js";
import { PACKS } from "../../shops/catalog.js";
import { total } from "../../shops/stripe/account.js";
import { keptOf, outOf } from "../../shops/stripe/payments.js";
import { DAY } from "../../shops/stripe/prices.js";
import { contextOf } from "../operator.js";
import { play } from "../play.js";

// In whatever order events arrive, the books add up to the cash that the seller kept, and a month that has ended never
// changes. Both files add up to each month's report, and the reports lead to what Stripe took in each of its months.

const MONTHS = 24;

export function draw(draw) {
  const shop = draw.shop();
  const sometimes = ["subscriptions", "failures", "notes", "coupons", "reprices", "voids", "voids", "checkouts"];
  const kinds = draw.kinds(["packs", "changes", "refunds"], sometimes);
  // What is sold after it has left the catalog is another system's.
  const fieldsFor = (does) => (does === "edit" ? { terms: { times: 2 } } : {});
  const opening = [draw.step("buy"), draw.step("subscribe", { isMetered: draw.maybe(0.2) })];
  return { shop, terms: draw.terms(shop), steps: [...opening, ...draw.steps(kinds, fieldsFor)] };
}

async function sumOf({ columns, pages }, column) {
  let sum = 0;
  for await (const rows of pages) sum += total(rows, (row) => Number(row[columns.indexOf(column)].digits));
  return sum;
}

export function check(history) {
  const closed = [];
  let context;
  function closeEachMonth(_account, world) {
    if (context) return;
    context = { ...contextOf(world.product), timeZone: world.shop.timeZone };
    const first = new Date((world.start - DAY) * 1000);
    for (let count = 0; count < MONTHS; count++) {
      const date = new Date(Date.UTC(first.getUTCFullYear(), first.getUTCMonth() + count));
      const period = periodOfMonth({ year: date.getUTCFullYear(), month: date.getUTCMonth() + 1 }, context.timeZone);
      const close = async () =>
        closed.push({ name: date.toISOString().slice(0, 7), period, money: await moneyIn(context, period) });
      world.later(Math.max(world.stripe.now, period.untilMs / 1000), close);
    }
  }

  async function finish(world) {
    await world.close();
    await world.wait(30 * DAY);
    await world.wait(32 * DAY);
    await requireCash(world);
    for (const { name, period, money } of closed) {
      const now = await moneyIn(context, period);
      const detail = `${name} was ${JSON.stringify(money)}, and is ${JSON.stringify(now)}`;
      world.require(isDeepStrictEqual(now, money), "a closed month changed", detail);
      const sums = [
        await sumOf(moneySheet(context, period), "amount"),
        await sumOf(purchasesSheet(context, period), "net"),
      ];
      const { netMinor = 0 } = money.jpy ?? {};
      world.require(isDeepStrictEqual(sums, [netMinor, netMinor]), "files", `${sums} in ${name}, not ${netMinor}`);
    }
    requireTie(world, closed);
  }
  return play(history, { watch: closeEachMonth, finish });
}

/** It says whether any cash came. */
export async function requireCash(world) {
  const { jpy } = await moneyIn({ ...contextOf(world.product), timeZone: world.shop.timeZone }, {});
  const paid = world.all("payment_intent").filter(({ status }) => status === "succeeded");
  if (!jpy && paid.length === 0) return false;
  const { products, datedOutside: _, ...found } = jpy ?? {};
  const isVoid = ({ sale, invoice }) => world.voided.has(sale ?? invoice.lines[0]);
  const standing = (rows) => total(rows, outOf);
  const netOf = (payments) => total(payments, (payment) => (isVoid(payment) ? 0 : keptOf(payment)));
  const expected = {
    payments: paid.length,
    takenMinor: total(paid, ({ yen }) => yen),
    refundedMinor: standing(paid.flatMap(({ refunds }) => refunds)),
    disputedMinor: standing(paid.flatMap(({ dispute }) => dispute ?? [])),
    voidedMinor: total(paid.filter(isVoid), keptOf),
    netMinor: netOf(paid),
  };
  const detail = `the books have ${JSON.stringify(found)}, and Stripe ${JSON.stringify(expected)}`;
  world.require(isDeepStrictEqual(found, expected), "cash", detail);

  const lines = JSON.stringify(products);
  world.require(total(products, ({ netMinor }) => netMinor) === found.netMinor, "products add up", lines);
  for (const { skus, netMinor } of products) {
    world.require(skus.length === 1 && netMinor >= 0, "one product", lines);
    const sales = paid.filter((payment) => payment.sale?.price.name === skus[0]);
    world.require(!PACKS.includes(skus[0]) || netMinor === netOf(sales), "a pack's money", lines);
  }
  return true;
}

/** Each of Stripe's movements of money, and when. */
function movementsOf({ status, yen, charge, refunds, dispute }) {
  if (status !== "succeeded") return [];
  const moves = [...refunds, ...(dispute ? [dispute] : [])].flatMap((row) => row.moves);
  return [{ at: charge.created, yen }, ...moves];
}

function requireTie(world, closed) {
  const movements = world.all("payment_intent").flatMap(movementsOf);
  for (const { name, period, money } of closed) {
    const { netMinor = 0, voidedMinor = 0, datedOutside = {} } = money.jpy ?? {};
    const recordedLater = total(closed, (other) => other.money.jpy?.datedOutside[name] ?? 0);
    const tied = netMinor + voidedMinor - total(Object.values(datedOutside), Number) + recordedLater;
    const atStripe = total(movements, ({ at, yen }) =>
      period.sinceMs <= at * 1000 && at * 1000 < period.untilMs ? yen : 0,
    );
    world.require(tied === atStripe, "tie", `the reports lead to ¥${tied} in ${name}, and Stripe has ¥${atStripe}`);
  }
}

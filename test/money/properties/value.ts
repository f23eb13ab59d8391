import { heldParts } from "../../../lib/credits/wallet.js";
import { tryOnAccount } from "../../../lib/ledger/preview.js";
import { booksOf, requireMonths, requireSame } from "../../operations/books/checks.js";
import { creditsOf, YEN_PER_CREDIT } from "../../shops/catalog.js";
import { total } from "../../shops/stripe/account.js";
import { DAY } from "../../shops/stripe/prices.js";
import { play } from "../play.js";
import { toleranceOfLine, unequalMonthsOf } from "../tolerance.js";

// The books agree with the account at every moment, and what they said of a time that has passed never changes.
// Where every credit costs the same, the unused paid ones are worth that much each.

export function draw(draw) {
  const shop = draw.shop();
  const sometimes = ["packs", "subscriptions", "failures", "refunds", "notes", "voids", "holds", "holds"];
  const kinds = draw.kinds(["changes", "packs"], draw.maybe() ? sometimes : [...sometimes, "coupons", "reprices"]);
  const opening = [draw.step("buy"), draw.step("subscribe")];
  const steps = draw.steps([...kinds, "spend", "spend", "spend", ["spend", "hold", "spend"]]);
  return { shop, terms: draw.terms(shop), steps: [...opening, ...steps] };
}

export function check(history) {
  const hasOnePrice = !history.steps.some(({ does }) => ["coupon", "edit"].includes(does));
  const said = [];
  async function watch(_, world) {
    const { app } = world.product;
    said.push([app.now(), await booksOf(app, { untilMs: app.now() })]);
    await requireValue(world, ["ann"], hasOnePrice);
  }
  async function finish(world, show) {
    const { app } = world.product;
    const require = (...all) => world.require(...all);
    await world.close();
    await world.wait(70 * DAY);
    await show();
    const until = app.now();
    const { balance } = await world.outliveCredits();
    for (const [untilMs, books] of said) requireSame(require, "the past", await booksOf(app, { untilMs }), books);
    await requireMonths(require, app, world.start * 1000, until);
    const { value } = await booksOf(app, {});
    require(balance > 0 || value.closingMinor === 0, "nothing left", JSON.stringify(value));
  }
  return play(history, { watch, finish });
}

/**
 * In yen. A proration's credits are rounded down, and its price is not. A longer price is shared among its months by
 * their days, though each gives as many credits, and each share is rounded. Packs are exact.
 */
function slackOf(world) {
  const lines = world.all("invoice").flatMap(({ status, lines }) => (status === "paid" ? lines : []));
  const worthOf = ({ price }) => creditsOf(price, world.shop, {});
  const toleranceOf = (line) => (line.isProration ? toleranceOfLine : unequalMonthsOf)(world.shop, line, worthOf);
  return YEN_PER_CREDIT * (total(lines, toleranceOf) + lines.length);
}

/** The report of all time against these accounts, which are all that there are. It returns what there was to judge. */
export async function requireValue(world, accounts, hasOnePrice) {
  const { product } = world;
  const { points, value } = await booksOf(product.app, {});
  const views = await Promise.all(accounts.map((id) => product.call("GET", `/v1/accounts/-?id=${id}`)));
  const sum = (amountOf) => total(views, (view) => amountOf(view) ?? 0);
  const sources = { paid: sum((view) => view.sources.points?.paid), free: sum((view) => view.sources.points?.free) };
  const shown = [sum((view) => view.balances.points), sources, sum((view) => view.held.points)];
  const reported = points ? [points.closing, points.sources, points.held] : [0, { paid: 0, free: 0 }, 0];
  requireSame((...all) => world.require(...all), "as the account", reported, shown);
  if (!points) return [];

  const walletOf = (id) => tryOnAccount(product.app.table, id, product.app.now(), (each) => each);
  const isPlain = ({ source, amount }) => amount >= 0 && (source === "paid" || amount === 0);
  const wallets = hasOnePrice ? await Promise.all(accounts.map(walletOf)) : [];
  const grantsOf = (wallet) => [...wallet.grants.values()].filter(({ unit }) => unit === "points");
  if (!hasOnePrice || !wallets.flatMap(grantsOf).every(isPlain)) return ["paid and free credits"];
  const freeOnHold = total(wallets, (wallet) =>
    total(grantsOf(wallet), ({ id, source }) => (source === "free" && heldParts(wallet).get(id)) || 0),
  );
  const unused = points.closing + points.held - freeOnHold + points.deferred;
  const isRight = Math.abs(value.closingMinor - YEN_PER_CREDIT * unused) <= (unused === 0 ? 0 : slackOf(world));
  world.require(isRight && points.unpriced === 0, "one price", `${unused} credits: ${JSON.stringify([value, points])}`);
  return ["paid and free credits", "what unused credits are worth"];
}

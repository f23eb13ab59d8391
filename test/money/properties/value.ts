import { heldParts } from "../../../lib/credits/wallet.js";
import { tryOnAccount } from "../../../lib/ledger/preview.js";
import { booksOf, requireMonths, requireSame } from "../../operations/books/checks.js";
import { play } from "../play.js";
import { YEN_PER_CREDIT } from "../shop.js";
import { total } from "../stripe/account.js";
import { DAY } from "../stripe/prices.js";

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
    const require = (...all) => world.require(...all);
    said.push([app.now(), await booksOf(app, { untilMs: app.now() })]);
    const { points, value } = await booksOf(app, {});
    const { balances, sources, held } = await world.product.call("GET", "/v1/accounts/-?id=ann");
    if (!points) return;
    const shown = [balances.points, sources.points, held.points ?? 0];
    requireSame(require, "as the account", [points.closing, points.sources, points.held], shown);

    const wallet = await tryOnAccount(app.table, "ann", app.now(), (each) => each);
    const grants = [...wallet.grants.values()];
    const freeOnHold = total(grants, ({ id, source }) => (source === "free" && heldParts(wallet).get(id)) || 0);
    const isPlain = grants.every(({ source, amount }) => amount >= 0 && (source === "paid" || amount === 0));
    if (!hasOnePrice || !isPlain) return;
    const unused = points.closing + points.held - freeOnHold + points.deferred;
    // A proration's credits are rounded down, and its price is not.
    const rounding = 2 * YEN_PER_CREDIT * total(world.all("invoice"), ({ lines }) => lines.length) + unused / 10;
    const isRight = Math.abs(value.closingMinor - YEN_PER_CREDIT * unused) <= (unused === 0 ? 0 : rounding);
    require(isRight && points.unpriced === 0, "one price", `${unused} credits: ${JSON.stringify([value, points])}`);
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

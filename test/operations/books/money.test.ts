import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { csvOf } from "../../../lib/operations/books/csv.js";
import { exportSheet } from "../../../lib/operations/books/export.js";
import { moneyIn } from "../../../lib/operations/books/money.js";
import { parseMonth, periodOfMonth } from "../../../lib/operations/books/period.js";
import { invoiceLine } from "../../../lib/testing/stripe-subscriptions.js";
import { DAY, PACK, plan, sale } from "../../stories/cast.js";
import { useShops } from "./shop.js";

const newShop = useShops();
const [JUNE, JULY] = ["2025-06", "2025-07"].map((text) => periodOfMonth(parseMonth(text), "Asia/Tokyo"));

async function rowsOf({ context }, name, filter) {
  let text = "";
  for await (const chunk of csvOf(exportSheet(context, name, filter))) text += chunk;
  return parse(text, { bom: true, columns: true });
}

const cellsOf = (rows, ...columns) => rows.map((row) => columns.map((column) => row[column]).join(" ")).sort();

/** Payments, taken, refunded, disputed, voided and net. */
const linesOf = (money) =>
  Object.entries(money).flatMap(([currency, { products }]) =>
    products.map(({ skus, ...sums }) => [currency, `${skus}`, ...Object.values(sums)]),
  );

/** July brings a failed refund, a won dispute, a void, a refund, and a sale that Stripe made in June. */
async function twoMonths() {
  const shop = await newShop("2025-06-30T23:59:59.999+09:00");
  const [forged, refunded, late] = [{ quantity: "50" }, {}, { account_id: "bob" }].map((more, n) =>
    sale({ n: n + 1, metadata: { ...PACK, ...more } }),
  );
  const yen = sale({ n: 4, metadata: { ...PACK, sku: "ebook" }, currency: "jpy" });
  const twice = [5, 6].map((n) => sale({ n, metadata: { ...PACK, order_id: "twice" } }));
  await shop.play([forged, refunded, yen, ...twice, sale({ n: 7 })].map(({ completed }) => completed));
  await shop.play(refunded.refund(DAY, 400), yen.dispute(DAY, "created", "needs_response"));
  const june = await moneyIn(shop.context, JUNE);

  shop.at("2025-07-01T00:00:00+09:00");
  await shop.play(late.completed);
  shop.at("2025-07-20T00:00:00Z");
  await shop.play(refunded.refund(40 * DAY, 400, "failed"), yen.dispute(41 * DAY, "closed", "won"));
  await shop.play(twice[1].refund(42 * DAY, 1000));
  await shop.make("void", { id: "pi_1", reason: "forged" });
  return Object.assign(shop, { june });
}

describe("a month's money", () => {
  it("is what was learned in it, and says what Stripe dates in another", async () => {
    const shop = await twoMonths();
    expect(linesOf(shop.june)).toEqual([
      ["jpy", "ebook", 1, 1000, 0, 1000, 0, 0],
      ["usd", "pack-100", 4, 4000, 400, 0, 0, 3600],
    ]);
    expect(await moneyIn(shop.context, JUNE)).toEqual(shop.june);
    const july = await moneyIn(shop.context, JULY);
    expect(linesOf(july)).toEqual([
      ["jpy", "ebook", 0, 0, 0, -1000, 0, 1000],
      ["usd", "pack-100", 1, 1000, 600, 0, 1000, -600],
    ]);
    expect([july.usd.datedOutside, july.jpy.datedOutside]).toEqual([{ "2025-06": 1000 }, {}]);
  });

  it("is the same in both files, which read nothing of other months", async () => {
    const shop = await twoMonths();
    const { client } = shop.table;
    let itemsRead = 0;
    const send = async (command, ...rest) => {
      const answer = await client.send(command, ...rest);
      itemsRead += answer.ScannedCount ?? 0;
      return answer;
    };
    shop.context.table = { ...shop.table, client: Object.assign(Object.create(client), { send }) };
    const money = await rowsOf(shop, "money", JULY);
    expect(cellsOf(money, "date", "stripe_time", "kind", "amount", "product", "purchase_id", "stripe_id")).toEqual([
      "2025-07-01 2025-06-01T09:00:01+09:00 payment 10.00 pack-100 pi_3 pi_3",
      "2025-07-20  void -10.00 pack-100 pi_1 pi_1",
      "2025-07-20 2025-07-11T09:00:00+09:00 refund_failed 4.00 pack-100 pi_2 re_2a",
      "2025-07-20 2025-07-12T09:00:00+09:00 dispute_won 1000 ebook pi_4 dp_4",
      "2025-07-20 2025-07-13T09:00:00+09:00 refund -10.00 pack-100 pi_5 re_6a",
    ]);
    const purchases = await rowsOf(shop, "purchases", JULY);
    expect(cellsOf(purchases, "purchase_id", "date", "taken", "refunded", "disputed", "voided_amount", "net")).toEqual([
      "pi_1 2025-06-01 0.00 0.00 0.00 10.00 -10.00",
      "pi_2 2025-06-01 0.00 -4.00 0.00 0.00 4.00",
      "pi_3 2025-06-01 10.00 0.00 0.00 0.00 10.00",
      "pi_4 2025-06-01 0 0 -1000 0 1000",
      "pi_5 2025-06-01 0.00 10.00 0.00 0.00 -10.00",
    ]);
    expect(itemsRead).toBe(10);
    expect(purchases.find(({ voided }) => voided)).toMatchObject({ sku: "pack-100", quantity: "50", granted: "" });
    for (const name of ["money", "purchases"])
      expect(cellsOf(await rowsOf(shop, name, { account: "bob" }), "purchase_id")).toEqual(["pi_3"]);
  });

  it("counts a payment for two products once, and lists a purchase that the balance paid", async () => {
    const shop = await newShop("2025-06-10T00:00:00Z");
    const lines = [invoiceLine("price_pro"), invoiceLine("price_pack", { amount: 500, oneOff: true })];
    await shop.play(plan().month(0, { lines }).paid, plan("price_pro", { n: 2 }).month(0, { fromBalance: 1000 }).paid);
    const money = await moneyIn(shop.context, JUNE);
    expect([money.usd.payments, ...linesOf(money)]).toEqual([
      1,
      ["usd", "pro", 1, 1000, 0, 0, 0, 1000],
      ["usd", "pack-100", 1, 500, 0, 0, 0, 500],
    ]);
    expect(cellsOf(await rowsOf(shop, "purchases", JUNE), "purchase_id", "price", "net")).toEqual([
      "in_1_0 15.00 15.00",
      "in_2_0 10.00 0.00",
    ]);
    expect(await rowsOf(shop, "money", JUNE)).toHaveLength(2);
  });

  it("follows a payment that turns out to be an order's second, and lists that order once", async () => {
    const shop = await newShop("2025-06-10T00:00:00Z");
    const [first, second] = [1, 2].map((n) => sale({ n, metadata: PACK, session: { metadata: { order_id: "one" } } }));
    await shop.play(first.succeeded, first.completed, second.succeeded);
    shop.at("2025-07-10T00:00:00Z");
    await shop.play(second.completed);
    const purchases = async (period) =>
      cellsOf(await rowsOf(shop, "purchases", period), "purchase_id", "status", "net");
    expect(await purchases({})).toEqual(["pi_1 paid 20.00"]);
    expect(await purchases(JULY)).toEqual(["pi_1 paid 10.00", "pi_2 moved -10.00"]);
    expect((await moneyIn(shop.context, JULY)).usd).toMatchObject({ payments: 0, netMinor: 0, products: [] });
  });

  it("counts what a dispute withdrew, where that is nearly all that was left", async () => {
    const shop = await newShop("2025-06-10T00:00:00Z");
    const [most, more] = [1, 2].map((n) => sale({ n, metadata: PACK, currency: n === 1 ? "usd" : "eur" }));
    await shop.play(most.completed, more.completed, more.refund(DAY, 50));
    await shop.play(most.dispute(DAY, "created", "needs_response", { amount: 950 }));
    await shop.play(more.dispute(2 * DAY, "created", "needs_response"));
    expect(linesOf(await moneyIn(shop.context, JUNE))).toEqual([
      ["eur", "pack-100", 1, 1000, 50, 1000, 0, -50],
      ["usd", "pack-100", 1, 1000, 0, 950, 0, 50],
    ]);
    expect(await shop.points("ann")).toBe(0);
  });

  it("is listed for an account with that of the ids which were merged into it", async () => {
    const shop = await newShop("2025-06-10T00:00:00Z");
    const buy = (account_id, n) => shop.play(sale({ n, metadata: { ...PACK, account_id } }).completed);
    for (const [n, account] of ["ann", "guest", "bob"].entries()) await buy(account, n);
    await shop.make("merge", { from: "guest", into: "ann" });
    await buy("guest", 3);
    for (const name of ["money", "purchases"])
      expect(cellsOf(await rowsOf(shop, name, { account: "ann" }), "purchase_id")).toEqual(["pi_0", "pi_1", "pi_3"]);
  });

  it("is stored with nothing that the buyer or the app said", async () => {
    const shop = await newShop("2025-06-10T00:00:00Z", { plainOrders: true, forwardMetadata: ["note"] });
    const metadata = { account_id: "private-account", order_id: "private-order", note: "private-note" };
    const sales = [{}, { sku: "private-sku", order_id: "private-2" }].map((more, n) =>
      sale({ n, metadata: { ...metadata, ...more }, customer: "cus_private" }),
    );
    await shop.play(sales.map(({ completed }) => completed));
    const items = await shop.items("money#");
    expect(items).toHaveLength(2);
    expect(JSON.stringify(items)).not.toMatch(/private|buyer@/);
  });
});

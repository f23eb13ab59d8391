import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { DAY, instant, START, sale } from "../../stories/cast.js";
import { month, PRO, renewed, subscriber, YEARLY } from "../../stories/plans.js";
import { useTradingShops } from "./round-trip.js";

const newShop = useTradingShops();
const rowsIn = (file, ...names) =>
  parse(file, { bom: true, columns: true }).map((row) => names.map((name) => row[name]).join());
const buy = (shop, n, sku, more) => shop.play(sale({ n, metadata: { sku, account_id: "ann" }, ...more }).succeeded);

async function subscribed(billed) {
  const [shop, plan] = [await newShop(1, { free: undefined }), subscriber()];
  await shop.play(plan.created(billed), plan.bill(1, 0, [billed]).paid);
  return [shop, plan];
}

it("has a row for each source, expiry and currency, today and as of an earlier day", async () => {
  const shop = await newShop(1, { free: undefined });
  await buy(shop, 1, "pack");
  await buy(shop, 2, "pack", { amount: 1500, currency: "jpy" });
  await buy(shop, 3, "dated", { amount: 800 });
  shop.on(2);
  await shop.adjust("ann", "gift", 50, { reason: "gift" });
  shop.on(3);
  await shop.spend("ann", "job", 35);
  shop.on(4);
  await shop.hold("ann", "render", 45);
  shop.on(5);
  const file = await shop.exported({ unit: "points" });
  expect(rowsIn(file, "balance", "held", "source", "price", "currency", "expires_at").sort()).toEqual([
    "0,35,paid,2.00,usd,2025-07-12T00:00:00+09:00",
    "100,0,paid,10.00,usd,",
    "100,0,paid,1500,jpy,",
    "40,10,free,,,",
  ]);
  shop.on(60 * DAY);
  await shop.spend("ann", "later", 120);
  expect(await shop.exported({ unit: "points", untilMs: (START + 5) * 1000 + 1 })).toBe(file);
});

it("keeps an allowance waiting for its renewal, which then ends it", async () => {
  const [source, plan] = await subscribed(PRO);
  await source.spend("ann", "job", 120);
  source.on(month(1));
  await source.play(plan.updated(month(1), renewed(PRO)));
  const target = await newShop(month(1) + 5 * DAY, { free: undefined });
  await target.import(await source.exported());
  target.on(month(1) + 9 * DAY);
  expect(await target.points("ann")).toBe(380);
  await target.play(plan.bill(2, month(1), [renewed(PRO)]).paid);
  expect(await target.points("ann")).toBe(500);
});

it("carries months to come, unless the cut-over's adoption gives them", async () => {
  const [source] = await subscribed(YEARLY);
  const file = await source.exported();
  expect(rowsIn(file, "balance", "to_come")).toEqual(["500,0", ...Array(11).fill("0,500")]);
  const [plain, adopting] = [await newShop(9), await newShop(9, { grantsFrom: instant(0) })];
  expect(await plain.import(file)).toMatchObject({ posted: 12 });
  expect(await plain.value()).toEqual({ usd: 30_000 });
  expect(await adopting.import(file)).toMatchObject({ posted: 1, monthsToSync: 11 });
});

it("gives no free month twice", async () => {
  const [source, empty, used] = [await newShop(1), await newShop(2), await newShop(2)];
  await source.spend("ann", "job", 60);
  await source.spend("bo", "job", 20);
  await used.spend("bo", "job", 5);
  const file = await source.exported();
  await empty.import(file);
  expect(await used.import(file)).toMatchObject({ posted: 1, freeMonths: 1 });
  const points = async (shop, id) => (await shop.view(id)).balances.points;
  expect([await points(empty, "ann"), await points(empty, "bo"), await points(used, "bo")]).toEqual([0, 40, 55]);
});

it("doubles nothing at home, even after a merge or an edit, and refuses an id that lost its zeros", async () => {
  const shop = await newShop(1, { free: undefined });
  await shop.adjust("007", "gift", 50, { reason: "gift" });
  const file = await shop.exported();
  shop.on(2);
  await shop.merge("007", "bo");
  expect(await shop.import(file.replace(",50,", ",80,"))).toMatchObject({ posted: 0, exportedHere: 1 });
  expect((await shop.import(file.replace("007,", "7,"))).problems[0].message).toContain("cut its digits");
  expect(rowsIn(await shop.exported(), "account", "balance")).toEqual(["bo,50"]);
});

it("adds the rows of two ids that have been merged, once", async () => {
  const shop = await newShop(1, { free: undefined });
  await shop.merge("ann", "bo");
  const file = "account,unit,amount\nann,points,50\nbo,points,50\n";
  expect(await shop.import(file)).toMatchObject({ outcome: "imported", posted: 2 });
  expect(await shop.import(file)).toMatchObject({ outcome: "imported", posted: 0, alreadyPosted: 2 });
  expect(await shop.points("bo")).toBe(100);
});

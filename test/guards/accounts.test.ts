import { MAX_PENDING_BYTES } from "../../lib/config/limits.js";
import { failCalls, intercept } from "../faults.js";
import { overwrite } from "../operations/incident.js";
import { sale } from "../stories/cast.js";
import { after, before, JUNE, reading, testRaces, useRacingShops, writing } from "./races.js";

const newShop = useRacingShops();
const catalog = {
  pack: { credits: { points: 100 } },
  week: { credits: { points: 100 }, expires: { days: 7 } },
  ebook: { entitlements: ["ebook"] },
  pass: { entitlements: ["pro"], accessDays: 30 },
};
const FREE = { free: { credits: { points: 60 } } };

async function open(guarded, config) {
  const shop = guarded(await newShop(JUNE(1), { catalog, ...config }));
  const post = (route, id, body, key = "") =>
    shop.api("POST", `/v1/accounts/-/${route}?id=${id}`, { body, headers: { "idempotency-key": key } });
  const sold = (n, sku, account_id) => {
    const created = Date.parse(JUNE(1)) / 1000;
    const { succeeded, refund } = sale({ n, metadata: { sku, account_id }, intent: { created } });
    return { paid: { ...succeeded, created }, refund: (amount, name) => refund(0, amount, "succeeded", name) };
  };
  return Object.assign(shop, {
    sold,
    buy: (...sale) => shop.play(sold(...sale).paid),
    give: (id, amount, expiresAt) => shop.adjust(id, `gift ${expiresAt}`, amount, { reason: "gift", expiresAt }),
    merge: (from, into) => post("merge", from, { into }),
    giveBack: (spend, key, amount) => post("returns", "ann", { spend, amount }, key),
    spendAll: (amounts) => {
      const spends = Object.entries(amounts).map(([idempotencyKey, amount]) => ({
        idempotencyKey,
        unit: "points",
        amount,
      }));
      return post("spends", "ann", { spends });
    },
  });
}

const ACCOUNT = writing("account#");
const REVISION = "#revision = :revision|attribute_not_exists\\(#revision\\)";
const ENTRY_COUNT = "#entryCount = :entryCount|attribute_not_exists\\(#entryCount\\)";

testRaces([
  {
    guard: "a commit's check for a merge",
    prevents: "a sale being granted to an id that nobody reads",
    removes: ["account#", "attribute_not_exists\\(#mergedInto\\)"],
    results: [110, 10],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 10);
      before(shop, ACCOUNT, () => shop.merge("ann", "bo"));
      await shop.buy(1, "pack", "ann");
      return shop.points("bo");
    },
  },
  {
    guard: "a notification's check for a merge",
    prevents: "the app being told of a former id",
    removes: ["account#", "attribute_not_exists\\(mergedInto\\)"],
    results: [["bo"], ["ann"]],
    async play(guarded) {
      const shop = await open(guarded, { plainOrders: true, notify: { app: { url: "https://app.example.com" } } });
      await shop.give("ann", 10);
      await shop.merge("ann", "bo");
      await shop.play(sale({ metadata: { order_id: "o1", account_id: "ann" } }).succeeded);
      return (await shop.items("outbox#")).map(({ body }) => JSON.parse(body).data.account);
    },
  },
  {
    guard: "a spend's count of merges",
    prevents: "a key being used again under the new id",
    removes: ["account#", "attribute_not_exists\\(#merges\\)"],
    results: [70, 40],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 100);
      await shop.spend("ann", "job", 30);
      await shop.merge("ann", "bo");
      await shop.spend("bo", "job", 30);
      return shop.points("bo");
    },
  },
  {
    guard: "a spend's count of merges",
    prevents: "the same when a second merge overtakes it",
    removes: ["account#", "#merges = :merges"],
    results: [170, 140],
    async play(guarded) {
      const shop = await open(guarded);
      for (const id of ["ann", "cy"]) await shop.give(id, 100);
      await shop.spend("ann", "job", 30);
      await shop.merge("cy", "bo");
      before(shop, ACCOUNT, () => shop.merge("ann", "bo"), { skip: 1 });
      await shop.spend("bo", "job", 30);
      return shop.points("bo");
    },
  },
  {
    guard: "a merge's entry count",
    prevents: "credits moving that have just been spent",
    removes: ["account#", ENTRY_COUNT],
    results: [40, 100],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 100);
      before(shop, writing("key#merge"), () => shop.spend("ann", "job", 60));
      await shop.merge("ann", "bo");
      return shop.points("bo");
    },
  },
  {
    guard: "a merge's revision",
    prevents: "one of two merges into an account being forgotten",
    removes: ["account#", REVISION],
    results: [["ebook"], []],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.buy(1, "ebook", "cy");
      before(shop, writing("key#merge"), () => shop.merge("cy", "bo"));
      await shop.merge("ann", "bo");
      return (await shop.view("bo")).entitlements;
    },
  },
  {
    guard: "a spend's count of what was returned",
    prevents: "it being returned twice",
    removes: ["returned#request"],
    results: [50, 100],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 100);
      for (const key of ["one", "other"]) await shop.spend("ann", key, 50);
      after(shop, reading("returned#request"), () => shop.giveBack("one", "first"));
      await shop.giveBack("one", "second");
      return shop.points("ann");
    },
  },
  {
    guard: "a stretch's count of what was returned",
    prevents: "two spends going back to the same grant",
    removes: ["returned#ann"],
    results: [[50, 50], [100]],
    async play(guarded) {
      const shop = await open(guarded);
      for (const day of [10, 20]) await shop.give("ann", 50, JUNE(day));
      shop.at(JUNE(2));
      for (const key of ["one", "other"]) await shop.spend("ann", key, 50);
      after(shop, reading("returned#ann"), () => shop.giveBack("one", "first"));
      await shop.giveBack("other", "second");
      return (await shop.view("ann")).expiring.map(({ amount }) => amount);
    },
  },
  {
    guard: "a batch's funds",
    prevents: "an overdraft by spends that each fit",
    removes: ["account#", "#balance\\d+ >= :needed\\d+"],
    results: [40, -20],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 100);
      await shop.spendAll({ one: 60, other: 60 });
      return shop.points("ann");
    },
  },
  {
    guard: "a batch's keys",
    prevents: "a spend being repeated in another batch",
    removes: ["key#request"],
    results: [70, 60],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 100);
      await shop.spendAll({ one: 10, two: 10 });
      await shop.spendAll({ two: 10, three: 10 });
      return shop.points("ann");
    },
  },
  {
    guard: "a hold's funds",
    prevents: "an overdraft when a spend overtakes it",
    removes: ["account#", "#balance\\d+ >= :needed\\d+"],
    results: [40, -20],
    async play(guarded) {
      const shop = await open(guarded);
      await shop.give("ann", 100);
      before(shop, ACCOUNT, () => shop.spend("ann", "job", 60));
      await shop.hold("ann", "render", 60);
      return shop.points("ann");
    },
  },
  {
    guard: "a spend's check of the free plan",
    prevents: "paid credits being spent while the month's free ones are due",
    removes: ["account#", "#freeCheckedUntil > :now"],
    results: [100, 90],
    async play(guarded) {
      const shop = await open(guarded, FREE);
      await shop.buy(1, "pack", "ann");
      await shop.spend("ann", "job", 10);
      return (await shop.view("ann")).sources.points.paid;
    },
  },
  {
    guard: "an account that is as it was read",
    prevents: "the free plan's month being given twice",
    removes: ["account#", `${REVISION}|${ENTRY_COUNT}`],
    results: [40, 100],
    async play(guarded) {
      const shop = await open(guarded, FREE);
      before(shop, ACCOUNT, () => shop.spend("ann", "one", 10), { skip: 1 });
      await shop.spend("ann", "other", 10);
      return shop.points("ann");
    },
  },
  {
    guard: "a catch-up's revision",
    prevents: "a pass being lost that is bought meanwhile",
    removes: ["account#", REVISION],
    results: ["2025-07-31", "2025-07-01"],
    async play(guarded) {
      const shop = await open(guarded, { timeZone: "UTC" });
      before(shop, ACCOUNT, () => shop.buy(2, "pass", "ann"), { skip: 1 });
      await shop.buy(1, "pass", "ann");
      return (await shop.view("ann")).passes[0].until.slice(0, 10);
    },
  },
  {
    guard: "a closed grant's row",
    prevents: "two refunds both being let off the same expired credits",
    removes: ["lots#"],
    results: [-30, 0],
    async play(guarded) {
      const shop = await open(guarded);
      const { paid, refund } = shop.sold(1, "week", "ann");
      await shop.play(paid);
      await shop.spend("ann", "job", 30);
      shop.at(JUNE(20));
      await shop.give("ann", 1);
      await shop.spend("ann", "last", 1);
      // DynamoDB may answer a read from before a transaction that another read has seen already.
      let early;
      intercept(shop.app.table.client, reading("lots#"), async (send) => (early = await send()));
      await shop.play(refund(500, "a"));
      intercept(shop.app.table.client, reading("lots#"), async () => early);
      await shop.play(refund(500, "b"));
      return shop.points("ann");
    },
  },
  {
    guard: "the room for pending changes",
    prevents: "an item outgrowing its limit while catch-ups fail",
    removes: ["account#", "#pendingBytes < :room"],
    results: [false, true],
    async play(guarded) {
      const shop = await open(guarded);
      const isCatchUp = (name, input) => ACCOUNT(name, input) && !writing("event#")(name, input);
      failCalls(shop.app.table.client, isCatchUp, { times: Infinity });
      await shop.buy(1, "week", "ann");
      await overwrite(shop, "account#ann", { pendingBytes: MAX_PENDING_BYTES });
      await shop.buy(2, "week", "ann");
      return (await shop.items("account#ann"))[0].pendingBytes > MAX_PENDING_BYTES;
    },
  },
]);

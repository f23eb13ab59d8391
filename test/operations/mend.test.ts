import { describe, expect, it } from "vitest";
import { mendAccounts } from "../../lib/operations/verify/mend/mend.js";
import { sale } from "../stories/cast.js";
import { CATALOG } from "../world.js";
import { useShops } from "./books/shop.js";
import { pack } from "./context.js";
import { overwrite, problemsIn, remove, run } from "./incident.js";

const newShop = useShops();
const catalog = { ...CATALOG, course: { entitlements: ["course"], accessDays: 30 } };
const bought = (n, sku, account_id) => sale({ n, metadata: { sku, account_id } }).completed;

async function trading() {
  const shop = await newShop("2025-06-01T00:00:00Z", { catalog });
  await shop.play(pack(1, "ann").completed, bought(2, "ebook", "ann"), bought(3, "course", "bob"));
  await shop.api("POST", "/v1/accounts/-/merge?id=guest", { body: { into: "ann" } });
  await shop.adjust("ann", "trial", 50, { reason: "trial", expiresAt: "2025-06-09T00:00:00Z" });
  await shop.hold("ann", "render", 10, { timeoutSeconds: 86_400 });
  await shop.spend("ann", "job", 15);
  const views = () => Promise.all(["ann", "bob", "guest"].map(shop.view));
  return { shop, views, before: await views() };
}

it.each([
  ["every item is gone", (shop) => remove(shop, "account#")],
  ["a balance is wrong", (shop) => overwrite(shop, "account#ann", { "balance:points": 9999, "balance:gold": 1 })],
  ["a balance is text", (shop) => overwrite(shop, "account#ann", { "balance:points": "lots" })],
  ["the grants cannot be read", (shop) => overwrite(shop, "account#ann", { schedule: "oops" })],
  ["an entitlement is gone", (shop) => overwrite(shop, "account#ann", { "entitlement:ebook": undefined })],
  ["a spend's key is gone", (shop) => remove(shop, "key#request\\#ann\\#job")],
])("audit --fix mends an account when %s", async (_, damage) => {
  const { shop, views, before } = await trading();
  await damage(shop);
  const damaged = await shop.items();
  expect((await run(mendAccounts, shop, { dryRun: true })).headline).toMatch(/^Would mend/);
  expect(await shop.items()).toEqual(damaged);

  expect(await run(mendAccounts, shop)).toMatchObject({ ending: false, data: { problems: [] } });
  await shop.spend("ann", "job", 15);
  expect(await views()).toEqual(before);
  shop.at("2025-06-10T00:00:00Z");
  expect([await shop.points("ann"), await problemsIn(shop)]).toEqual([100, []]);
});

it("leaves a mended account that has no entries open to writes", async () => {
  const { shop } = await trading();
  await shop.api("POST", "/v1/accounts/-/merge?id=visitor", { body: { into: "cy" } });
  await overwrite(shop, "account#cy", { schedule: "oops" });
  await run(mendAccounts, shop);
  const { status } = await shop.api("POST", "/v1/accounts/-/merge?id=bob", { body: { into: "cy" } });
  expect([status, await problemsIn(shop)]).toEqual([200, []]);
});

it("leaves an account alone whose entries are missing, unless it is forced", async () => {
  const { shop, before } = await trading();
  await remove(shop, "entries#ann");
  const { data, ending } = await run(mendAccounts, shop);
  expect([ending, data.accounts]).toMatchObject(["problems", [{ refusal: "Some of its entries are missing." }]]);
  expect((await shop.view("ann")).balances).toEqual(before[0].balances);
  await run(mendAccounts, shop, { force: true });
  // The requests come back from their keys, and the sale does not.
  expect(await shop.points("ann")).toBe(25);
  expect(await problemsIn(shop)).toMatchObject([{ rule: "entries", id: "pi_1" }]);
});

it("loses no spend that lands while it mends", async () => {
  const { shop } = await trading();
  await overwrite(shop, "account#ann", { "balance:points": 9999 });
  const plan = await mendAccounts(shop.context, {});
  const { client } = shop.table;
  const send = client.send.bind(client);
  client.send = async (command) => {
    if (command.input.TransactItems) {
      client.send = send;
      await shop.spend("ann", "racing", 5);
    }
    return send(command);
  };
  await plan.apply(() => {});
  expect([await shop.points("ann"), await problemsIn(shop)]).toEqual([120, []]);
});

describe.each([
  ["a balance is wrong", { "balance:points": 9999 }],
  ["the count of entries is wrong", { entryCount: 1 }],
])("when %s", (_, damage) => {
  it.each([
    ["a pass that is bought", (shop) => shop.play(bought(4, "course", "ann"))],
    ["a merge into it", (shop) => shop.api("POST", "/v1/accounts/-/merge?id=cy", { body: { into: "ann" } })],
  ])("undoes nothing of %s after the table was scanned", async (_, happen) => {
    const [{ shop }, { shop: twin }] = [await trading(), await trading()];
    await overwrite(shop, "account#ann", damage);
    const plan = await mendAccounts(shop.context, {});
    for (const each of [shop, twin]) await happen(each);
    await plan.apply(() => {});
    const standingIn = async (each) => [
      (await each.view("ann")).entitlements,
      (await each.items("account#ann"))[0].formerIds,
    ];
    expect(await standingIn(shop)).toEqual(await standingIn(twin));
    expect(await run(mendAccounts, shop)).toMatchObject({ ending: false });
    expect(await shop.points("ann")).toBe(125);
  });
});

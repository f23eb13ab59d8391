import { expect, it } from "vitest";
import { settingsOf } from "../../lib/config/settings.js";

const url = { local: "http://localhost:3000/", test: "https://staging.example.com/", live: "https://example.com/" };
const config = {
  catalog: { pro: { prices: { test: ["price_t"], live: [" price_l"] }, products: ["prod_1"] } },
  notify: new Map([["app", { url }]]),
  tables: { orders: { partitionKey: "id", tableName: { test: "orders-test", live: "orders" } } },
};

it.each([
  [undefined, false, ["price_t", url.test, "orders-test"]],
  [" Live", false, ["price_l", url.live, "orders"]],
  [undefined, true, ["price_t", url.local, "orders-test"]],
  ["live", true, ["price_l", url.local, "orders"]],
])("takes the values of the mode %s, with local %s", (mode, local, expected) => {
  const { catalog, notify, tables } = settingsOf(config, mode, { local });
  expect([...catalog.byPrice.keys(), notify.get("app").url, tables.get("orders").tableName]).toEqual(expected);
  expect([...catalog.byProduct.keys()]).toEqual(["prod_1"]);
});

it("takes an account and a cut-over for each mode", () => {
  const staged = {
    catalog: {},
    stripeAccount: { test: "acct_sandbox", live: "acct_shop" },
    grantsFrom: { test: new Date(1000), live: "1970-01-01T00:00:02Z" },
  };
  expect(["test", "live"].map((mode) => settingsOf(staged, mode))).toMatchObject([
    { stripeAccount: "acct_sandbox", grantsFromSeconds: 1 },
    { stripeAccount: "acct_shop", grantsFromSeconds: 2 },
  ]);
});

it.each([
  [{ test: ["price_t"] }, "catalog.pro.prices: received no value for live, expected one"],
  [{ local: ["price_t"], live: undefined }, "catalog.pro.prices: received no value for live"],
  [{ live: ["price_l"], prod: ["price_p"] }, 'received the stage "prod", expected local, test or live'],
  [{ live: "price_l" }, "catalog.pro.prices: received 'price_l', expected a list of Stripe price ids"],
])("refuses the prices %j in live mode", (prices, message) => {
  expect(() => settingsOf({ mode: "live", catalog: { pro: { prices } } })).toThrow(message);
});

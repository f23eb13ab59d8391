import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { failureOf, historyOf, PROPERTIES, reportOf, requireProperty, seedsFrom, shrink } from "./explore.js";

const PATIENT = { timeout: 600_000 };

test.each([
  ["idle", 5],
  ["one-price", 5],
  ["apart", 3],
  ["repriced", 3],
  ["released", 3],
  ["access", 5],
  ["books", 3],
  ["value", 2],
])("%s holds in its first histories", PATIENT, (name, count) =>
  requireProperty(name, seedsFrom(process.env, { count })),
);

test("the books date a won dispute by its event, though that is late and Stripe is read", PATIENT, async () => {
  const shop = { startsOn: "2027-01-31", timeZone: "Asia/Tokyo", hasKey: true, disorder: 353 };
  const steps = [
    { at: 67, does: "buy", pack: "bulk" },
    { at: 134, does: "subscribe", plan: "pro_year", quantity: 3 },
    { at: 86_541, does: "cancel", prorates: true },
    { at: 2_764_948, does: "subscribe", plan: "team" },
    { at: 2_766_155, does: "charge back", statuses: ["needs_response", "won"] },
  ];
  expect(await failureOf("books", { shop, steps })).toBeUndefined();
});

test("the books date an inquiry that becomes a chargeback by the day that it took the money", PATIENT, async () => {
  const statuses = ["warning_needs_response", "warning_under_review", "needs_response"];
  const steps = [
    { at: 1, does: "buy" },
    { at: 9, does: "charge back", statuses },
  ];
  expect(await failureOf("books", { shop: {}, steps })).toBeUndefined();
});

test("credits that expire on hold pay a later debt when they come back", PATIENT, async () => {
  const steps = [
    { at: 1, does: "buy" },
    { at: 9, does: "spend" },
    { at: 20, does: "buy", pack: "bundle" },
    { at: 30, does: "hold" },
    { at: 400_000, does: "refund", nth: 1 },
  ];
  expect(await failureOf("released", { shop: {}, terms: { bundle: { expires: { days: 2 } } }, steps })).toBeUndefined();
});

test("the months of a quarter are worth their days, though each gives as many credits", PATIENT, async () => {
  const shop = { everyMonth: true, startsOn: "2027-01-31" };
  const steps = [{ at: 0, does: "subscribe", plan: "pro_quarter" }, { at: 29 * 86_400 }];
  expect(await failureOf("value", { shop, terms: { pro: { expires: { periods: 1 } } }, steps })).toBeUndefined();
});

test("a failure is cut down to the steps that matter, and told with its seed", PATIENT, async () => {
  // This property is not told of the catalog's terms, so it finds more credits than the cash pays for.
  const terms = { pro: { times: 2 } };
  const steps = [
    { at: 1, does: "sweep" },
    { at: 9, does: "subscribe", quantity: 3 },
    { at: 99, does: "hold" },
  ];
  const history = { shop: { timeZone: "Asia/Tokyo" }, terms, steps };
  const smallest = await shrink("one-price", history, await failureOf("one-price", history));
  expect(smallest.history).toEqual({ shop: {}, terms, steps: [{ at: 9, does: "subscribe" }] });
  const report = reportOf("one-price", 7, smallest);
  expect(report).toContain("the buyer gains: 1000 credits were given, and the seller kept ¥3000, which pays for 500");
  expect(report).toContain("2027-01-10 12:00:09  ann subscribes to pro");
  expect(report).toContain("MONEY_SEED=7 npm run money -- one-price");
});

test.each(Object.keys(PROPERTIES))("a seed of %s draws the same history again, and the next another", (name) => {
  expect(historyOf(name, 1)).toEqual(historyOf(name, 1));
  expect(historyOf(name, 2)).not.toEqual(historyOf(name, 1));
});

test("the variables choose the seeds", () => {
  const seedsOf = (variables) => seedsFrom(variables, { count: 3 });
  expect([{}, { MONEY_SEED: "7" }, { MONEY_SEED: "7", MONEY_HISTORIES: "2" }].map(seedsOf)).toEqual([
    [1, 2, 3],
    [7],
    [7, 8],
  ]);
  expect(() => seedsOf({ MONEY_HISTORIES: "many" })).toThrow("MONEY_HISTORIES");
});

test("the model of Stripe imports nothing of the product", () => {
  const folder = new URL("../shops/stripe/", import.meta.url);
  const imports = readdirSync(folder).flatMap((file) =>
    [...readFileSync(new URL(file, folder), "utf8").matchAll(/ from "([^"]*)"/g)].map(([, path]) => path),
  );
  expect(imports.filter((path) => !/^(\.\/|node:)/.test(path))).toEqual([]);
});

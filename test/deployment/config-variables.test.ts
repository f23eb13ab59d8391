import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { variablesError } from "../../lib/deployment/config-variables.js";
import { loadDependences } from "../../lib/deployment/load-config.js";
import { scratchFolder } from "../infra/scratch.js";

const { write } = scratchFolder();
const priced = (price, before = "") => `${before}; export default { catalog: { pro: { prices: [${price}] } } };`;
const found = (text) =>
  loadDependences(write("config.ts", text)).map(({ variable, settings }) => [variable, ...settings].join(" "));

beforeEach(() => {
  for (const name of ["SHOP_PRICE", "SHOP_SAME"]) vi.stubEnv(name, "price_secret");
  vi.stubEnv("SHOP_STAGE", "prod");
});
afterEach(() => vi.unstubAllEnvs());

const PRICE = "catalog.pro.prices.0";

it.each([
  ["that is set", priced('process.env.SHOP_PRICE ?? "price_dev"'), [`SHOP_PRICE ${PRICE}`]],
  ["that is not set", priced('process.env.SHOP_UNSET ?? "price_dev"'), [`SHOP_UNSET ${PRICE}`]],
  ["that picks a branch", priced('process.env.SHOP_STAGE === "prod" ? "a" : "b"'), [`SHOP_STAGE ${PRICE}`]],
  ["that is only looked for", priced('"SHOP_STAGE" in process.env ? "a" : "b"'), [`SHOP_STAGE ${PRICE}`]],
  ["from node:process", priced("env.SHOP_PRICE", 'import { env } from "node:process"'), [`SHOP_PRICE ${PRICE}`]],
  ["from a copy of them all", priced("({ ...process.env }).SHOP_PRICE"), [`SHOP_PRICE ${PRICE}`]],
  [
    "that stands in for another",
    priced('process.env.SHOP_PRICE ?? process.env.SHOP_SAME ?? "a"'),
    [`SHOP_SAME ${PRICE}`],
  ],
  [
    "that stands in for another, beside a third",
    priced('process.env.SHOP_PRICE ?? process.env.SHOP_SAME ?? "a", process.env.SHOP_STAGE ?? "b"'),
    ["SHOP_STAGE catalog.pro.prices.1", `SHOP_SAME ${PRICE}`],
  ],
  [
    "that is needed with another",
    priced('process.env.SHOP_PRICE && process.env.SHOP_SAME ? "a" : "b"'),
    [`SHOP_PRICE ${PRICE}`, `SHOP_SAME ${PRICE}`],
  ],
  ["without which it throws", priced('"a"', 'if (!process.env.SHOP_PRICE) throw new Error("No.")'), ["SHOP_PRICE"]],
])("finds a variable %s", (_, text, expected) => {
  expect(found(text)).toEqual(expected);
});

const handled = (handler, before = "") =>
  `${before}; export default { catalog: {}, handlers: { "purchase.paid": ${handler} }, jobs: { mail: () => process.env.SHOP_KEY } };`;

it.each([
  ["itself", handled("() => Number(process.env.SHOP_RATE ?? 5)")],
  ["by its name in quotes", handled('() => process.env["SHOP_RATE"]')],
  ["by destructuring", handled("() => { const { SHOP_RATE: rate } = process.env; return rate; }")],
  ["from a constant", handled("() => rate", "const rate = process.env.SHOP_RATE")],
  ["from one of several", handled("() => rate", "const { SHOP_KEY, SHOP_RATE: rate } = process.env")],
  [
    "through functions",
    handled("() => a()", "function a() { return [...b()]; } const b = () => process.env.SHOP_RATE"),
  ],
  ["from what made it", handled("bonus(process.env.SHOP_RATE)", "const bonus = (rate) => () => rate")],
  ["from node:process", handled("() => env.SHOP_RATE", 'import { env } from "node:process"')],
])("finds a variable that a handler reads %s, and not a job's", (_, text) => {
  expect(found(text)).toEqual(["SHOP_RATE handlers"]);
});

it("asks only the functions that run handlers to have a handler's variable", () => {
  const dependences = loadDependences(write("config.ts", handled("() => process.env.SHOP_RATE")));
  expect(variablesError(dependences, () => ["sweeper", "api"]).message).toContain("will not have: api\n");
  expect(variablesError(dependences, () => ["sweeper", "dispatcher"])).toBeUndefined();
});

it.each([
  ["by a job's helper", handled("() => ({ key: 1 }).key", "const key = () => process.env.SHOP_PRICE; key()")],
  ["inside a job", "export default { catalog: {}, jobs: { mail: () => process.env.SHOP_PRICE } };"],
  ["for a job", "const key = process.env.SHOP_PRICE; export default { catalog: {}, jobs: { mail: () => key } };"],
  ["for the mode", 'export default { catalog: {}, mode: process.env.SHOP_STAGE ? "live" : "test" };'],
  ["by a strict library", priced('"a"', 'if (process.env.SHOP_UNSET) throw new Error("No such level.")')],
  ["that Lambda sets", priced('process.env.AWS_REGION ?? "a"')],
  ["beside a setting that is never the same", priced("String(Math.random())", "process.env.SHOP_PRICE?.trim()")],
])("lets a variable be read %s", (_, text) => {
  const { env } = process;
  expect(found(text)).toEqual([]);
  expect(process.env).toBe(env);
});

it("names the setting, the variable and the functions, and never the value", () => {
  const dependences = loadDependences(write("config.ts", priced("process.env.SHOP_PRICE")));
  const { message } = variablesError(dependences, () => ["consumer", "api"]);
  expect(message).toContain(
    `${PRICE}: depends on the variable SHOP_PRICE, which these functions will not have: consumer, api`,
  );
  expect(message).not.toContain("price_secret");
  expect(variablesError(dependences, () => [])).toBeUndefined();
});

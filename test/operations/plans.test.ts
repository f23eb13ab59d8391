import { describe, expect, it, vi } from "vitest";
import { connect } from "../../lib/cli/connect.js";
import { MAX_AMOUNT, MAX_GIFTS } from "../../lib/config/limits.js";
import { CHANGES } from "../../lib/operations/changes.js";
import { useShops } from "../console/shop.js";
import { paidonce } from "../runner.js";
import { DAY, instant, plan, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { CATALOG } from "../world.js";
import { pack } from "./context.js";

vi.mock("../../lib/cli/connect.js", async (original) => ({ ...(await original()), connect: vi.fn() }));

const newShop = useShops();

/** A shop with a console, at which the command line is pointed too. */
async function openShop(config = {}) {
  const stripe = await startStripeApi();
  const shop = await newShop({ config, stripeBase: stripe.url, installedAt: (START - DAY) * 1000 });
  const pair = { queue: shop.queue, deadLetters: shop.deadLetters };
  const more = {
    timeZone: "UTC",
    queues: { events: pair, outbox: pair },
    command: (args) => ["paidonce", args].flat().join(" "),
  };
  connect.mockImplementation(async ({ json }) => ({ ...shop.context, ...more, json }));
  const run = (line) => shop.whileDraining(paidonce([...line.split(" "), "--json"]));
  return { ...shop, stripe, run };
}

const ADJUST = "adjust ann --reason Sorry --unit points --key";
const GIFT = { account: "ann", reason: "Sorry", unit: "points", key: "new", amount: "5" };

/** A change, its command, the same from a page, the exit code, and words of the refusal. */
const REFUSED = [
  ["adjust", `${ADJUST} new --amount 5 --expires 2020-01-01`, { ...GIFT, expires: "2020-01-01" }, 2, "already passed"],
  [
    "adjust",
    `${ADJUST} new --amount -5 --expires 2099-01-01`,
    { ...GIFT, amount: "-5", expires: "2099-01-01" },
    2,
    "Only a positive",
  ],
  ["adjust", `${ADJUST} used --amount 5`, { ...GIFT, key: "used" }, 1, "used for another change"],
  [
    "adjust",
    `${ADJUST} new --amount 5 --unit Points --force`,
    { ...GIFT, unit: "Points", force: true },
    2,
    "only by case",
  ],
  ["adjust", `${ADJUST} new --amount ${MAX_AMOUNT}0`, { ...GIFT, amount: `${MAX_AMOUNT}0` }, 2, "or beyond"],
  ["entitle", "entitle ann pro", { account: "ann", entitlement: "pro" }, 2, "which is the most"],
  [
    "entitle",
    "entitle ann e0 --until 2020-01-01",
    { account: "ann", entitlement: "e0", until: "2020-01-01" },
    2,
    "already passed",
  ],
  ["assign", "assign pi_1 --account bob", { id: "pi_1", account: "bob" }, 2, "has been granted to ann"],
  ["assign", "assign pi_1 --sku pakc", { id: "pi_1", sku: "pakc" }, 2, "deployed catalog has no sku pakc"],
  ["void", "void pi_none --reason Forged", { id: "pi_none", reason: "Forged" }, 3, "No purchase or subscription"],
  ["merge", "merge ann nobody", { from: "ann", into: "nobody" }, 3, "nobody has no history"],
  ["reprice", "reprice --sku pakc", { sku: "pakc" }, 3, "deployed catalog has no sku pakc"],
  ["erase", "erase --account nobody", { account: "nobody" }, 3, "No stored event or outbox row matches"],
  ["replay", "replay evt_none", { ids: ["evt_none"] }, 3, "No stored event has the id"],
  ["dismiss", "dismiss evt_none", { ids: ["evt_none"] }, 3, "No stored event has the id"],
  ["redrive", "redrive --rate 501", { queue: "events", rate: "501" }, 2, "from 1 to 500"],
  ["sync", "sync pi_typo", { id: "pi_typo" }, 3, "Stripe has no such object"],
  [
    "reconcile",
    "reconcile --since 2025-06-01 --until 2025-06-02 --fix --max-reads 1",
    { since: "2025-06-01", until: "2025-06-02", maxReads: "1" },
    2,
    "the limit is 1",
  ],
  ["resend", "outbox resend out_none", { ids: ["out_none"] }, 3, "No outbox row has the id"],
  ["dismissRows", "outbox dismiss out_none", { ids: ["out_none"] }, 3, "No outbox row has the id"],
  ["disable", "outbox disable --job mial", { kind: "job", target: "mial" }, 3, "has no job mial"],
  [
    "enable",
    `outbox enable --job ${"x".repeat(999)}`,
    { kind: "job", target: "x".repeat(999) },
    2,
    "characters at most",
  ],
];

it("refuses each change in the same words in a dry run, a real run and a preview, and writes nothing", async () => {
  expect(new Set(REFUSED.map(([name]) => name))).toEqual(new Set(Object.keys(CHANGES)));
  const { run, ask, items, make } = await openShop();
  await run(`${ADJUST} used --amount 7`);
  for (let n = 0; n < MAX_GIFTS; n++) await make("entitle", { account: "ann", entitlement: `e${n}`, force: true });
  const before = await items();
  for (const [name, line, input, code, words] of REFUSED) {
    const [dry, real, { problem }] = [
      await run(`${line} --dry-run`),
      await run(line),
      await ask(`preview/${name}`, input),
    ];
    expect([line, problem?.message]).toEqual([line, expect.stringContaining(words)]);
    expect([line, real.code, real.json.error?.message]).toEqual([line, code, expect.stringContaining(problem.message)]);
    expect([line, dry.code, dry.json]).toEqual([line, code, real.json]);
  }
  expect(await items()).toEqual(before);
});

describe("a plan's balances", () => {
  /** Checks that the dry run writes nothing and foretells the balances, and gives the real run's result. */
  async function foretold({ run, items, points }, line, expected) {
    const before = await items();
    const { accounts } = (await run(`${line} --dry-run`)).json;
    expect(await items()).toEqual(before);
    const shown = accounts.map(({ account, balances, balancesAfter }) => [
      account,
      balances.points,
      balancesAfter.points,
    ]);
    expect(shown).toEqual(expected);
    const { json } = await run(line);
    expect(await Promise.all(expected.map(([account]) => points(account)))).toEqual(expected.map((row) => row[2]));
    return json;
  }

  it("are those of both accounts when a purchase is moved, after a spend", async () => {
    const shop = await openShop();
    await shop.run(`${ADJUST} spent --amount -30`);
    const expected = [
      ["ann", 70, -30],
      ["bob", 0, 100],
    ];
    const { entries } = await foretold(shop, "assign pi_1 --account bob --force", expected);
    expect(entries).toMatchObject([
      { account: "ann", amount: -100 },
      { account: "bob", amount: 100 },
    ]);
  });

  it("do not lose expired credits a second time to a void", async () => {
    const shop = await openShop({ catalog: { ...CATALOG, short: { credits: { points: 40 }, expires: { days: 1 } } } });
    await shop.play(sale({ n: 2, time: -9 * DAY, metadata: { sku: "short", account_id: "ann" } }).completed);
    await foretold(shop, "void pi_2 --reason Forged", [["ann", 100, 100]]);
  });

  it("follow a reprice and a sync", async () => {
    const shop = await openShop();
    await shop.deploy({ catalog: { ...CATALOG, "pack-100": { credits: { points: 120 } } } });
    const { entries } = await foretold(shop, `reprice --sku pack-100 --since ${instant(-DAY)}`, [["ann", 100, 120]]);
    expect(entries.reduce((sum, { amount }) => sum + amount, 0)).toBe(20);
    const { session, intent, charge } = pack(2, "bob");
    shop.stripe.holds([session, intent, charge]);
    await foretold(shop, "sync pi_2", [["bob", 0, 120]]);
  });

  it("add up the differences that reconcile will fix", async () => {
    const shop = await openShop();
    for (const { session, intent, charge } of [shop.bought, pack(2, "bob"), pack(3, "bob")]) {
      shop.stripe.holds([session, intent, charge]);
    }
    await foretold(shop, `reconcile --since ${instant(-DAY)} --until ${instant(DAY)} --fix`, [["bob", 0, 200]]);
  });

  it("and its result cover all of a long subscription's invoices", async () => {
    const shop = await openShop();
    const pro = plan("price_pro", { metadata: { account_id: "sue" } });
    await shop.play(pro.is(0, "created", "active"), ...Array.from({ length: 14 }, (_, n) => pro.month(n).paid));
    const { entries } = await foretold(shop, "void sub_1 --reason Forged", [["sue", 7000, 0]]);
    expect(entries).toHaveLength(14);
  });
});

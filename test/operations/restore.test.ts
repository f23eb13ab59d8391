import { readdirSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, it } from "vitest";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { unpacked } from "../../lib/inbox/event-item.js";
import { importFile } from "../../lib/operations/books/import/import.js";
import { sweepErasures } from "../../lib/operations/correct/erase/background.js";
import { SinceBackup } from "../../lib/operations/recover/restore/aftermath.js";
import { KINDS } from "../../lib/operations/recover/restore/kinds.js";
import { planCopying } from "../../lib/operations/recover/restore/plan.js";
import { repostLost } from "../../lib/operations/recover/restore/repost.js";
import { mendAccounts } from "../../lib/operations/verify/mend/mend.js";
import { recordSweep } from "../../lib/sweeper/last-sweep.js";
import { allItems } from "../../lib/testing/sandbox.js";
import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { invoice, invoiceLine } from "../../lib/testing/stripe-subscriptions.js";
import { putItems } from "../releases/frozen.js";
import { PACK, plan, sale } from "../stories/cast.js";
import { useShops } from "./books/shop.js";
import { pack } from "./context.js";
import { deployedOn, overwrite, problemsIn, remove, repost, run } from "./incident.js";

const newShop = useShops();
const JUNE = (day) => `2025-06-${`${day}`.padStart(2, "0")}T00:00:00Z`;
const restoredFrom = (old, backup, config) => deployedOn(newShop, old, backup, config);
const isOpen = ({ table, app }) => pinDeployment(table, app.settings, app.now()).then(Boolean, () => false);

describe("credits stay where they were first taken", () => {
  it("a spend and a captured hold do not fall on credits that were bought later", async () => {
    const old = await newShop(JUNE(1));
    await old.adjust("ann", "trial", 100, { reason: "trial", expiresAt: JUNE(5) });
    const backup = await allItems(old.table);
    await old.spend("ann", "job", 30);
    await old.end((await old.hold("ann", "render", 60)).body.id, "capture", { amount: 50 });
    old.at(JUNE(2));
    await old.adjust("ann", "later", 500, { reason: "promotion", expiresAt: JUNE(4) });
    old.at(JUNE(3));
    const restored = await restoredFrom(old, backup);
    await repost(restored, old);
    expect((await restored.view("ann")).expiring.map(({ amount }) => amount)).toEqual([500, 20]);
  });

  it("a spend in the renewal's grace is charged once", async () => {
    const config = { catalog: { pro: { prices: ["price_pro"], credits: { points: 500 }, expires: { periods: 1 } } } };
    const old = await newShop(JUNE(1), config);
    const month = (n, start, end) => {
      const period = { start: Date.parse(start) / 1000, end: Date.parse(end) / 1000 };
      const bill = invoice(plan().object, {
        id: `in_${n}`,
        created: period.start,
        lines: [invoiceLine("price_pro", { period })],
      });
      return stripeEvent("invoice.paid", bill, { created: period.start });
    };
    await old.play(month(1, JUNE(1), "2025-07-01T00:00:00Z"));
    const backup = await allItems(old.table);
    old.at("2025-07-01T00:30:00Z");
    expect((await old.spend("ann", "job", 300)).status).toBe(200);
    old.at("2025-07-01T01:00:00Z");
    await old.play(month(2, "2025-07-01T00:00:00Z", "2025-08-01T00:00:00Z"));
    const restored = await restoredFrom(old, backup, config);
    await repost(restored, old);
    expect(await restored.points("ann")).toBe(500);
  });
});

it("brings links, voids, imports, adjustments and the journal across, and shows that first", async () => {
  const old = await newShop(JUNE(1));
  await old.play(pack(1, "ann").completed);
  const backup = await allItems(old.table);
  await old.api("PUT", "/v1/accounts/-/customers/cus_bob?id=bob");
  await old.make("void", { id: "pi_1", reason: "forged" });
  await run(importFile, old, { bytes: Buffer.from("account,unit,amount\ncy,points,70\n") });
  await old.make("adjust", { account: "ann", unit: "points", amount: "8", key: "t1", reason: "sorry" });
  const restored = await restoredFrom(old, backup);

  const before = await restored.items();
  const { data } = await run(repostLost, restored, { fromTable: old.table.name, dryRun: true });
  expect(data.accounts.map(({ account, amount }) => [account, amount]).sort()).toEqual([
    ["ann", -92],
    ["cy", 70],
  ]);
  expect(await restored.items()).toEqual(before);

  await repost(restored, old);
  await restored.play(sale({ n: 2, customer: "cus_bob", metadata: { sku: PACK.sku } }).completed);
  expect(await Promise.all(["ann", "bob", "cy"].map(restored.points))).toEqual([8, 100, 70]);
  const actions = (await restored.items("journal")).map(({ action }) => action);
  expect(actions.sort()).toEqual(["adjust", "import", "repost", "void"]);
});

describe("a backup that holds half of a spend", () => {
  const PARTS = ["key#", "entries#", "account#"];
  const subsets = [1, 2, 3, 4, 5, 6].map((bits) => PARTS.filter((_, n) => bits & (1 << n)));

  async function torn(parts) {
    const old = await newShop(JUNE(1));
    await old.adjust("ann", "trial", 100, { reason: "trial", expiresAt: JUNE(9) });
    const before = await allItems(old.table);
    await old.spend("ann", "job", 30);
    const written = (await allItems(old.table)).filter((item) => !before.some((each) => isDeepStrictEqual(each, item)));
    const restored = await restoredFrom(old, before);
    await putItems(
      restored,
      written.filter(({ pk }) => parts.some((part) => pk.startsWith(part))),
    );
    return { old, restored };
  }

  async function expectSpentOnce(shop) {
    expect((await shop.spend("ann", "job", 30)).status).toBe(200);
    expect(await shop.view("ann")).toMatchObject({ balances: { points: 70 }, expiring: [{ amount: 70 }] });
    expect(await problemsIn(shop)).toEqual([]);
  }

  it.each(subsets.map((parts) => [parts]))("%s: is made whole, with the old table or without", async (parts) => {
    const [first, second] = [await torn(parts), await torn(parts)];
    await repost(first.restored, first.old);
    await expectSpentOnce(first.restored);
    await run(repostLost, second.restored, { tableIsGone: true, force: true });
    await expectSpentOnce(second.restored);
  });
});

describe("an old table that went on trading after its damage", () => {
  async function damaged(...prefixes) {
    const old = await newShop(JUNE(1));
    await old.adjust("ann", "trial", 50, { reason: "trial", expiresAt: JUNE(9) });
    await old.play(pack(1, "ann").completed);
    await old.spend("ann", "job", 20);
    await old.api("PUT", "/v1/accounts/-/entitlements/beta?id=ann");
    const backup = await allItems(old.table);
    await remove(old, ...prefixes);
    old.at(JUNE(2));
    return { old, backup };
  }

  it("an account that started again from nothing gets both parts of its history", async () => {
    const { old, backup } = await damaged("account#");
    await old.play(pack(2, "ann").completed);
    await old.api("PUT", "/v1/accounts/-/entitlements/vip?id=ann");
    await old.spend("ann", "more", 5);
    const restored = await restoredFrom(old, backup);
    expect((await repost(restored, old)).data.damaged).toMatchObject([{ pk: "account#ann", damage: "altered" }]);
    expect(await restored.view("ann")).toMatchObject({ balances: { points: 225 }, entitlements: ["beta", "vip"] });
  });

  it("a spend that was posted again for lack of its key counts once", async () => {
    const { old, backup } = await damaged("key#");
    await old.spend("ann", "job", 20);
    expect(await old.points("ann")).toBe(110);
    const restored = await restoredFrom(old, backup);
    await repost(restored, old);
    expect((await restored.spend("ann", "job", 20)).body.createdAt).toBe("2025-06-01T00:00:00.000Z");
    expect(await restored.points("ann")).toBe(130);
  });

  it("a refund that found no sale takes its credits now, and its money is booked once", async () => {
    const { old, backup } = await damaged("payment#");
    await old.play(pack(1, "ann").refund(60, 1000));
    expect(await old.points("ann")).toBe(130);
    const restored = await restoredFrom(old, backup);
    await repost(restored, old);
    expect(await restored.points("ann")).toBe(30);
    const money = (await restored.items("money#")).flatMap(({ entries }) => entries);
    expect(money.map(({ kind }) => kind).sort()).toEqual(["payment", "refund"]);
  });

  it("an erasure that could not find the lost events is made again", async () => {
    const { old, backup } = await damaged("event#");
    await old.api("POST", "/v1/accounts/-/erasure?id=ann");
    await sweepErasures(old.app);
    const restored = await restoredFrom(old, backup);
    await repost(restored, old);
    await sweepErasures(restored.app);
    expect(await restored.items("event#")).toMatchObject([{ erased: true }]);
  });
});

it.each([[{ account: "ann" }], [{ email: "buyer@example.com" }]])(
  "erases again an event that the old table lost, was sent again and then erased by %j",
  async (whose) => {
    const old = await newShop(JUNE(1));
    const { completed } = pack(1, "ann");
    await old.play(completed);
    const backup = await allItems(old.table);
    await remove(old, "event#");
    old.at(JUNE(2));
    await old.play(completed);
    // The queue takes the second delivery for a repeat, since no real time has passed.
    await old.make("replay", { ids: [completed.id] });
    await old.make("erase", whose);
    expect(await old.items("event#")).toMatchObject([{ erased: true }]);
    const restored = await restoredFrom(old, backup);
    expect((await repost(restored, old)).data.damaged).toMatchObject([{ damage: "altered" }]);
    await sweepErasures(restored.app);
    expect(await restored.items("event#")).toMatchObject([{ erased: true }]);
  },
);

it("repeats the command's erasure of an account, whatever its id looks like", async () => {
  const old = await newShop(JUNE(1));
  await old.play(pack(1, "Lee, Ann").completed);
  const backup = await allItems(old.table);
  await old.make("erase", { account: "Lee, Ann" });
  await remove(old, "event#");
  const restored = await restoredFrom(old, backup);
  expect((await repost(restored, old)).data.erasuresToRepeat).toBe(0);
  await sweepErasures(restored.app);
  expect(await restored.items("event#")).toMatchObject([{ erased: true }]);
});

describe.each([
  ["the command", async (shop) => JSON.stringify((await shop.make("erase", { account: "ann" })).data.left)],
  [
    "the API",
    async (shop) => {
      await shop.api("POST", "/v1/accounts/-/erasure?id=ann");
      await sweepErasures(shop.app);
      return (await shop.items("journal")).find(({ action }) => action === "erase").outcome;
    },
  ],
])("a later erasure by %s", (_, eraseAnn) => {
  const whole = async (shop) => (await shop.items("event#")).flatMap((each) => unpacked(each).object?.id ?? []).sort();

  /** The old table never finished ann's second sale. */
  async function restoredShop() {
    const old = await newShop(JUNE(1));
    await old.play(pack(1, "ann").completed, pack(2, "bob").completed);
    await old.deliver(pack(3, "ann").completed);
    const restored = await restoredFrom(old, await allItems(old.table));
    await repost(restored, old);
    await restored.make("replay", { state: "received" });
    return { old, restored };
  }

  it("reaches the old table too", async () => {
    const { old, restored } = await restoredShop();
    expect(await eraseAnn(restored)).not.toContain(old.table.name);
    expect([await whole(restored), await whole(old)]).toEqual([["cs_2"], ["cs_2"]]);
  });

  it.each([
    ["AccessDeniedException", true],
    ["ResourceNotFoundException", false],
  ])("goes on after the old table's %s, and names that table: %s", async (name, isNamed) => {
    const { old, restored } = await restoredShop();
    const refuse = (next) => (call) =>
      call.input.TableName === old.table.name ? Promise.reject(Object.assign(new Error(), { name })) : next(call);
    const clients = [...new Set([restored.table.client, restored.app.table.client])];
    for (const { middlewareStack } of clients) middlewareStack.add(refuse, { step: "initialize", name: "refuse" });
    const told = await eraseAnn(restored);
    for (const { middlewareStack } of clients) middlewareStack.remove("refuse");
    expect([told.includes(old.table.name), await whole(restored)]).toEqual([isNamed, ["cs_2"]]);
  });
});

it("holds no item that it will copy as it is, and keeps each transaction within DynamoDB's 4 MB", async () => {
  const old = await newShop(JUNE(1));
  const restored = await restoredFrom(old, await allItems(old.table));
  const notes = Array.from({ length: 12 }, (_, n) => ({ pk: `note#${n}`, sk: "-", v: 3, text: "x".repeat(390_000) }));
  await putItems(old, notes);
  const tables = { old: old.table, restored: restored.table };
  const { steps } = await planCopying(tables, await SinceBackup.of(restored.table, old.app.now()), () => {});
  expect(JSON.stringify(steps).length).toBeLessThan(1000);
  const [shown, reports] = [await repostLost(restored.context, { fromTable: old.table.name }), []];
  await shown.apply((text) => reports.push(text));
  expect(reports.slice(0, 3)).toEqual(["Wrote 4 items", "Wrote 8 items", "Wrote 12 items"]);
  expect(await restored.items("note#")).toHaveLength(12);
});

it("brings across no time to live that a script has put on lasting items", async () => {
  const old = await newShop(JUNE(1));
  await old.adjust("ann", "opening", 100, { reason: "promotion" });
  const backup = await allItems(old.table);
  await old.play(pack(1, "ann").completed);
  const lasting = (await allItems(old.table)).filter(({ expiresAt }) => expiresAt === undefined);
  await putItems(
    old,
    lasting.map((item) => ({ ...item, expiresAt: 4e9 })),
  );
  const restored = await restoredFrom(old, backup);
  await repost(restored, old);
  const expiring = (await restored.items()).filter(({ expiresAt }) => expiresAt !== undefined);
  expect([expiring.map(({ pk }) => pk.split("#")[0]), await restored.points("ann")]).toEqual([["event"], 200]);
});

it("keeps the table closed until it has finished, however often it is stopped", async () => {
  const old = await newShop(JUNE(1));
  const backup = await allItems(old.table);
  await old.play(pack(1, "ann").completed);
  const restored = await restoredFrom(old, backup);
  const stopping = new AbortController();
  const shown = await repostLost(restored.context, { fromTable: old.table.name, signal: stopping.signal, rate: 100 });
  expect(await shown.apply(() => stopping.abort())).toMatchObject({ ending: "failed" });
  expect([await isOpen(restored), await problemsIn(restored)]).toMatchObject([false, [{ rule: "restore" }]]);
  await expect(run(mendAccounts, restored)).rejects.toThrow("restored copy");

  await repost(restored, old);
  await restored.spend("ann", "job", 10);
  expect((await repost(restored, old)).headline).toContain("has finished");
  expect([await isOpen(restored), await restored.points("ann")]).toEqual([true, 90]);
});

describe("two runs at once", () => {
  async function planned() {
    const old = await newShop(JUNE(1));
    const backup = await allItems(old.table);
    await old.play(pack(1, "ann").completed);
    const restored = await restoredFrom(old, backup);
    const plan = await repostLost(restored.context, { fromTable: old.table.name, rate: 1000 });
    return { old, restored, plan };
  }

  it("one that compared before the other opened the table writes nothing", async () => {
    const { old, restored, plan } = await planned();
    await repost(restored, old);
    await restored.spend("ann", "job", 10);
    const before = await restored.items();
    await expect(plan.apply(() => {})).rejects.toThrow("Another repost");
    expect(await restored.items()).toEqual(before);
  });

  it("one that is overtaken stops, and undoes no spend", async () => {
    const { old, restored, plan } = await planned();
    const { client } = restored.table;
    const send = client.send.bind(client);
    let overtaking;
    client.send = async (command) => {
      if (!command.input.TransactItems) return send(command);
      client.send = send;
      overtaking = repost(restored, old).then(() => restored.spend("ann", "job", 10));
      await overtaking;
      return send(command);
    };
    await expect(plan.apply(() => {})).rejects.toThrow("Another repost");
    expect([(await overtaking).status, await restored.points("ann")]).toEqual([200, 90]);
  });
});

it.each(["first", "second"])(
  "a second restore, from the %s table's backup, takes only the table last in use",
  async (source) => {
    const first = await newShop(JUNE(1));
    await first.adjust("ann", "opening", 100, { reason: "promotion" });
    const second = await restoredFrom(first, await allItems(first.table));
    await repost(second, first);
    const third = await restoredFrom(second, await allItems({ first, second }[source].table));
    await second.spend("ann", "job", 30);
    await run(repostLost, second, { prepare: third.table.name });
    await expect(repost(third, first)).rejects.toThrow(`The table last in use was ${second.table.name}`);
    await repost(third, second);
    expect(await third.points("ann")).toBe(70);
  },
);

it("refuses whatever is not safe, and changes nothing", async () => {
  const [old, stranger, live] = [await newShop(JUNE(1)), await newShop(JUNE(1)), await newShop(JUNE(1))];
  const backup = await allItems(old.table);
  const [restored, sibling] = [await restoredFrom(old, backup), await restoredFrom(old, backup)];
  await overwrite(stranger, "deployment", { installedAt: 1 });
  await overwrite(live, "deployment", { mode: "live" });
  await recordSweep(old.table, { at: old.app.now() - 60_000, eventTypes: [] });
  const before = await Promise.all([old.items(), restored.items()]);
  for (const [shop, input, reason] of [
    [restored, {}, "Give one of"],
    [restored, { fromTable: "absent" }, "There is no table absent"],
    [restored, { fromTable: live.table.name, force: true }, "holds live data"],
    [restored, { fromTable: stranger.table.name }, "does not seem to be a backup"],
    [restored, { fromTable: sibling.table.name }, "itself a restored copy"],
    [restored, { fromTable: old.table.name }, "Try again in 60 s"],
    [restored, { tableIsGone: true }, "still exists"],
    [old, { fromTable: old.table.name }, "Deploy it on the restored table first"],
    [old, { fromTable: restored.table.name }, "has been open to traffic"],
    [old, { prepare: stranger.table.name }, "has been open to traffic"],
  ]) {
    await expect(run(repostLost, shop, input)).rejects.toThrow(reason);
  }
  expect(await Promise.all([old.items(), restored.items()])).toEqual(before);
});

it("has a rule for each kind of item that the code writes or the manual lists", () => {
  const text = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
  const files = readdirSync(new URL("../../lib", import.meta.url), { recursive: true }).filter((file) =>
    /\.ts$/.test(file),
  );
  const sources = files.map((file) => text(`lib/${file}`)).join();
  const partitions = text("lib/ledger/keys.ts").split("// The keys of the items")[1].split("export const PREFIXES")[0];
  const manual = text("CONTRIBUTING.md").split("| `pk` | Holds |")[1].split("\n\n")[0];
  const kinds = [
    ...sources.matchAll(/(?:itemKey\(|pk: joinKey\(|pk: |(?:PARTITION|JOURNAL) = )"([\w-]+)"/g),
    ...partitions.matchAll(/joinKey\("([\w-]+)"/g),
    ...manual.replace(/(?<=^\|[^|]*\|).*/gm, "").matchAll(/`([\w-]+)/g),
  ].map(([, kind]) => kind);
  expect(kinds).toEqual(expect.arrayContaining(["event", "waiters", "journal", "entries", "money", "period"]));
  expect(kinds.filter((kind) => !KINDS[kind])).toEqual([]);
});

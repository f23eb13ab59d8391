import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { transact } from "../../lib/aws/transaction.js";
import { MAX_ENTITLEMENTS_PER_PRODUCT, MAX_NAME_LENGTH, MAX_UNITS_PER_PRODUCT } from "../../lib/config/limits.js";
import { totalsWrites } from "../../lib/ledger/commit-totals.js";
import { entryWrite, PLACE, readEntries } from "../../lib/ledger/entries.js";
import { ledgerWrites } from "../../lib/ledger/postings.js";
import { consult, loadRecords, recordCheck, recordWrite } from "../../lib/ledger/records.js";
import { subscriptionWrites } from "../../lib/ledger/subscriptions.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();
const entry = (key, amount, more) => ({ key, account: "ann", unit: "points", amount, reason: "purchase", ...more });
const link = (version, account, id = "cus_1") => ({ kind: "customer", id, version, record: { account } });
const NO_CHANGES = { written: [], replaced: [], onlyRead: [], entitlements: [], access: [] };

describe("a record", () => {
  it("is written, or relied on, only at the version that was read", async () => {
    const { table } = await newWorld();
    const refusals = [];
    const writes = [
      recordCheck(link(0)),
      recordWrite(link(1, "ann")),
      recordWrite(link(1, "bob")),
      recordCheck(link(0)),
      recordWrite(link(2, "cy")),
      recordWrite(link(2, "bob")),
      recordCheck(link(1)),
      recordCheck(link(2)),
    ];
    for (const write of writes) refusals.push((await transact(table, [write]))[0]?.kind ?? "-");
    expect(refusals.join(" ")).toBe("- - version version - version version -");
    const loaded = await loadRecords(table, [link(), link(0, "", "cus_2")]);
    expect([...loaded.values()]).toEqual([link(2, "cy"), { kind: "customer", id: "cus_2", version: 0 }]);
  });

  it("is loaded when a look-up turns out to need it", async () => {
    const { table } = await newWorld();
    await transact(table, [recordWrite(link(1, "cus_2")), recordWrite(link(1, "ann", "cus_2"))]);
    const follow = (books) => books.get("customer", books.get("customer", "cus_1")?.account ?? "none")?.account;
    expect(await consult(table, follow)).toBe("ann");
  });

  it("is refused by name before it outgrows an item", () => {
    const incompressible = createHash("shake256", { outputLength: 400_000 }).digest("base64");
    expect(() => recordWrite(link(1, incompressible))).toThrow(/customer cus_1 would be over 380000 bytes/);
  });
});

describe("a posting", () => {
  it("that swaps the largest product for another fits DynamoDB's 4 KB expression", () => {
    const names = (most) => Array.from({ length: 2 * most }, (_, n) => `${n}`.padEnd(MAX_NAME_LENGTH, "語"));
    const entries = names(MAX_UNITS_PER_PRODUCT).map((unit) => entry(unit, 1, { unit }));
    const changes = names(MAX_ENTITLEMENTS_PER_PRODUCT).map((entitlement) => ({ account: "ann", entitlement, by: 1 }));
    expect(Buffer.byteLength(totalsWrites(entries, changes)[0].Update.UpdateExpression)).toBeLessThanOrEqual(4096);
  });

  it("with one used key writes nothing at all, and names that key", async () => {
    const world = await newWorld();
    await transact(world.table, ledgerWrites(NO_CHANGES, [entry("a", 5)], 1));
    const before = await world.items();
    const writes = ledgerWrites({ ...NO_CHANGES, written: [link(1, "ann")] }, [entry("b", 7), entry("a", 5)], 2);
    expect(await transact(world.table, writes)).toEqual([{ kind: "key", key: "a" }]);
    expect(await world.items()).toEqual(before);
  });

  it("adds up by account and unit, whatever they are called", async () => {
    const world = await newWorld();
    const units = ["__proto__", "entryCount", "a.b #c :d", "ポイント"];
    const entries = units.flatMap((unit) => [entry(`${unit}+`, 5, { unit }), entry(`${unit}-`, -7, { unit })]);
    await transact(world.table, ledgerWrites(NO_CHANGES, [...entries, entry("x", 1, { account: "ann#" })], 1));
    const { balances, entryCount } = await world.account("ann");
    expect([Object.entries(balances).sort(), entryCount]).toEqual([units.map((unit) => [unit, -2]).sort(), 8]);
    expect((await world.entries("ann")).map(({ key }) => key)).toEqual(entries.map(({ key }) => key));
    expect((await world.account("ann#")).balances).toEqual({ points: 1 });
  });
});

describe("an account", () => {
  it("keeps an entitlement until its last source ends", async () => {
    const world = await newWorld();
    const held = [];
    for (const by of [1, 1, -1, -1]) {
      await transact(world.table, totalsWrites([], [{ account: "ann", entitlement: "pro", by }]));
      held.push((await world.account("ann")).entitlements);
    }
    expect(held).toEqual([["pro"], ["pro"], ["pro"], []]);
  });

  it("lists each subscription once, the running ones first, and loses one that moves", async () => {
    const world = await newWorld();
    const access = (createdSeconds, status = "active", account = "ann") => ({
      account,
      status,
      createdSeconds,
      plans: [],
    });
    const change = (subscriptionId, before, after) =>
      transact(world.table, subscriptionWrites({ subscriptionId, before, after }));
    for (const time of [1, 2, 3, 4]) await change(`sub_${time}`, undefined, access(time));
    await change("sub_1", access(1), access(1, "past_due"));
    await change("sub_3", access(3), access(3, "canceled"));
    await change("sub_4", access(4), access(4, "active", "bob"));
    const listed = async (id) => (await world.account(id)).subscriptions.map(({ id, status }) => `${id} ${status}`);
    expect(await listed("ann")).toEqual(["sub_2 active", "sub_1 past_due", "sub_3 canceled"]);
    expect(await listed("bob")).toEqual(["sub_4 active"]);
  });

  it("gives its entries newest first, in pages, and knows a full last page", async () => {
    const { table } = await newWorld();
    await transact(
      table,
      [9, 10, 100, 1000].map((time) => entryWrite(entry(`k${time}`, time), time, 0)),
    );
    const first = await readEntries(table, "ann", 2);
    const last = await readEntries(table, "ann", 2, first.next);
    expect([first, last].map(({ entries }) => entries.map(({ amount }) => amount))).toEqual([
      [1000, 100],
      [10, 9],
    ]);
    expect([PLACE.test(first.next), last.next]).toEqual([true, undefined]);
  });
});

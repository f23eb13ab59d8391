import { describe, expect, it } from "vitest";
import { totalsKey } from "../../lib/ledger/keys.js";
import { postRequest } from "../../lib/ledger/requests.js";
import { loseFirstReply, loseReply } from "../faults.js";
import { COMMIT, tamper } from "../inbox/sale.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();

/** `ann` holds 100 points. */
async function funded() {
  const world = await newWorld();
  let time = 0;
  const post = (kind, idempotencyKey, amount, more) =>
    postRequest(
      world.app.table,
      { kind, idempotencyKey, account: "ann", unit: "points", amount, reason: kind, ...more },
      ++time,
    );
  await post("adjust", "opening", 100);
  const expectLedger = async (amounts, points) => {
    expect((await world.entries("ann")).map(({ amount }) => amount)).toEqual(amounts);
    expect(await world.account("ann")).toMatchObject({ balances: { points }, entryCount: amounts.length });
  };
  return { world, post, expectLedger };
}

describe("a spend", () => {
  it("may empty the balance, and its repeat gets the first answer", async () => {
    const { post, expectLedger } = await funded();
    const first = await post("spend", "k", -100);
    expect(first).toMatchObject({ outcome: "posted", repeat: false });
    expect(await post("spend", "k", -100)).toEqual({ ...first, repeat: true });
    await expectLedger([100, -100], 0);
  });

  it("that was refused stays refused under its key, after a top-up too", async () => {
    const { post, expectLedger } = await funded();
    expect(await post("spend", "k", -101)).toMatchObject({ outcome: "not_enough", repeat: false });
    await post("adjust", "top-up", 50);
    expect(await post("spend", "k", -101)).toMatchObject({ outcome: "not_enough", repeat: true });
    await expectLedger([100, 50], 150);
  });

  it("is refused for a unit or an account that has nothing, and creates neither", async () => {
    const { world, post } = await funded();
    expect((await post("spend", "k", -1, { unit: "gems" })).outcome).toBe("not_enough");
    expect((await post("spend", "opening", -1, { account: "bob" })).outcome).toBe("not_enough");
    expect(await world.items("account#")).toHaveLength(1);
    expect((await world.account("ann")).balances).toEqual({ points: 100 });
  });

  it("cannot reuse a key for another amount, unit or kind", async () => {
    const { post, expectLedger } = await funded();
    await post("spend", "k", -10);
    const others = [
      post("spend", "k", -11),
      post("spend", "k", -10, { unit: "gems" }),
      post("adjust", "k", -10, { reason: "spend" }),
    ];
    expect(await Promise.all(others)).toEqual(Array(3).fill({ outcome: "key_reused" }));
    await expectLedger([100, -10], 90);
  });

  it("never overdraws among others at once, and posts once among its own repeats", async () => {
    const { post, expectLedger } = await funded();
    const results = await Promise.all([..."aabbccddee"].map((key) => post("spend", key, -30)));
    expect(results.filter(({ outcome }) => outcome === "posted")).toHaveLength(6);
    await expectLedger([100, -30, -30, -30], 10);
  });

  it("whose reply is lost is posted once, whether the SDK or the caller retries", async () => {
    const { world, post, expectLedger } = await funded();
    loseFirstReply(world.app.table.client, COMMIT);
    expect((await post("spend", "a", -10)).outcome).toBe("posted");
    loseReply(world.app.table.client, COMMIT);
    await expect(post("spend", "b", -20)).rejects.toMatchObject({ name: "TimeoutError" });
    expect(await post("spend", "b", -20)).toMatchObject({ outcome: "posted", repeat: true });
    await expectLedger([100, -10, -20], 70);
  });
});

describe("an adjustment", () => {
  it("may take the balance below zero", async () => {
    const { post, expectLedger } = await funded();
    await post("adjust", "k", -150);
    await expectLedger([100, -150], -50);
  });
});

describe("an account of a later format", () => {
  it.each(["spend", "adjust"])("takes no %s, and its key stays free", async (kind) => {
    const { world, post } = await funded();
    await tamper(world, totalsKey("ann"), { v: 99 });
    const before = await world.items();
    await expect(post(kind, "k", -10)).rejects.toMatchObject({ name: "NewerFormatError" });
    expect(await world.items()).toEqual(before);
  });
});

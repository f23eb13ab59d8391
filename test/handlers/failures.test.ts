import { describe, expect, test } from "vitest";
import { redrive } from "../../lib/local/event-source.js";
import { all, amounts, expectNothingCommitted, sale, useHandlerWorlds } from "./world.js";

const worldWith = useHandlerWorlds();

describe("a handler that fails", () => {
  test("commits nothing, ends in the DLQ, and applies once when it is fixed", async () => {
    const world = await worldWith({
      "purchase.paid": () => {
        throw new TypeError("no mail for buyer@example.com");
      },
    });
    const { event } = sale();
    await world.play(event);
    expect((await world.api("GET", `/v1/events/${event.id}`)).body).toMatchObject({
      state: "dead",
      attempts: 3,
      lastError: {
        class: "HandlerError",
        message: "The purchase.paid handler threw TypeError at failures.test.ts:11.",
        detail: "no mail for buyer@example.com",
      },
    });
    expect(JSON.stringify(world.logs)).not.toContain("buyer@example.com");
    await expectNothingCommitted(world);

    world.reconfigure({ handlers: { "purchase.paid": all } });
    expect(await redrive(world.deadLetters, world.queue)).toBe(1);
    await world.drain();
    expect(await amounts(world)).toEqual(["100 purchase", "20 bonus"]);
  });

  const spin = () => {
    for (;;);
  };
  test.each([
    ["never answers", () => new Promise(() => {})],
    ["spins", spin],
  ])("is stopped if it %s", async (_, handler) => {
    const world = await worldWith({ "purchase.paid": handler });
    const { event } = sale();
    await world.deliver(event);
    await world.step();
    expect(await world.row(event)).toMatchObject({
      state: "retrying",
      failures: [{ errorMessage: expect.stringContaining("did not finish") }],
    });
    await expectNothingCommitted(world);
  });

  const credit = { type: "credit", key: "k", unit: "points", amount: 1 };
  test("is told of a unit that `units` does not list", async () => {
    const config = { catalog: { "pack-100": { credits: { points: 100 } } }, units: ["points"] };
    const world = await worldWith({ "purchase.paid": () => ({ ...credit, unit: "Points" }) }, config);
    const { event } = sale();
    await world.deliver(event);
    await world.step();
    expect((await world.row(event)).failures?.[0].errorMessage).toContain('"Points", which is not in `units`');
    await expectNothingCommitted(world);
  });

  const many = (count) => Array.from({ length: count }, (_, index) => ({ ...credit, key: `k${index}` }));
  const update = { type: "update", key: "k", table: "orders", item: { id: "a" } };
  test.each([
    ["text", "done", "an object with a `type`"],
    ["an unknown type", { type: "mail", key: "k" }, "type: expected credit, entitlement, job, put, update, delete"],
    ["no key", { ...credit, key: undefined }, "key: expected"],
    ...["receipt:null", "order_null", "undefined-welcome", "tier.NaN", `for${{}}`].map((key) => [
      `the key ${key}`,
      { ...credit, key },
      "a key with no part missing",
    ]),
    ["a fraction", { ...credit, amount: 1.5 }, "amount: expected a whole number"],
    ["a misspelt field", { ...credit, tied: true }, "tied: expected no such field"],
    ["a tied debit", { ...credit, amount: -1, tiedToPurchase: true }, "positive amount"],
    ["an unknown job", { type: "job", key: "k", job: "fax" }, '"fax", which is not in'],
    ["data that is no JSON", { type: "job", key: "k", job: "receipt", data: 1n }, "JSON cannot hold"],
    ["too much data", { type: "job", key: "k", job: "receipt", data: "x".repeat(70_000) }, "over 65536 bytes"],
    ["an unknown table", { type: "put", key: "k", table: "users", item: {} }, '"users", which is not in'],
    ["an item without its key", { type: "put", key: "k", table: "orders", item: {} }, "lacks the table's key id"],
    ["an empty update", update, "changes nothing"],
    ["a Date", { ...update, item: { id: "a", at: new Date() } }, "DynamoDB cannot store"],
    ["a function", { ...update, item: { id: "a", total() {} } }, "DynamoDB cannot store"],
    ["a sum past the safe integers", { ...update, add: { n: 2 ** 60 } }, "DynamoDB cannot store"],
    ["a sum that is text", { ...update, add: { n: "1" } }, "add: expected numbers by attribute"],
    ["sums in a Map", { ...update, item: { id: "a", b: 1 }, add: new Map([["n", 1]]) }, "add: expected numbers"],
    ["more than a transaction holds", many(60), "a DynamoDB transaction holds 100"],
    ["far more", many(5000), "returned 5000 effects"],
  ])("is told what is wrong with %s", async (_, returned, message) => {
    const world = await worldWith({ "purchase.paid": () => returned });
    const { event } = sale();
    await world.deliver(event);
    await world.step();
    expect((await world.row(event)).failures[0].errorMessage).toContain(message);
    await expectNothingCommitted(world);
  });
});

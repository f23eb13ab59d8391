import { describe, expect, test } from "vitest";
import { PROTOCOL_CHECKS } from "./auditor.js";
import { failedCheck } from "./explore.js";
import { plainSale } from "./plain-sale.js";
import { MINUTE, SECOND } from "./scheduler.js";

const once = (on, fate, skip = 0) => ({ on, fate, skip, times: 1 });
const delivered = (...repeatsMs) => ({ as: "snapshot", lateMs: 0, repeatsMs });
const NEVER = { ...delivered(), as: "dropped" };
const sweepAt = (atMs) => ({ does: "sweep", atMs });

/** The first delivery is the PaymentIntent's, and the second the Session's. */
const COVERS = [
  {
    guard: "the put's condition",
    cover: "the business key",
    check: "applied once",
    history: { deliveries: [NEVER, delivered(SECOND)] },
  },
  {
    guard: "the lease token",
    cover: "the business key",
    check: "applied once",
    history: { deliveries: [NEVER], faults: [once("commit", "stalls before")] },
  },
  {
    guard: "the version check",
    cover: "the business key",
    check: "applied once",
    // The key covers only the credits. The money is booked twice, since the version is its one guard.
    alone: "model",
    history: { shop: { hasKey: true }, sale: { pack: "pack" }, actions: [{ does: "sync", atMs: 0, amount: 0 }] },
  },
  {
    guard: "the re-send of a duplicate",
    cover: "the sweeper",
    check: "settles",
    history: { deliveries: [NEVER], faults: [once("send", "fails for good")] },
  },
  {
    guard: "the outbox lease",
    cover: "the operation key",
    check: "model",
    history: { deliveries: [NEVER], faults: [once("row claim", "stalls before")], actions: [sweepAt(2 * MINUTE)] },
  },
];

describe("where one guard covers for another, only taking both away changes the result", () => {
  test.each(COVERS)("$guard, and $cover", async ({ guard, cover, alone, check, history }) => {
    const run = (seed, ...guards) => failedCheck(plainSale({ ...history, seed }), guards, PROTOCOL_CHECKS);
    let seed = 0;
    while (++seed <= 20 && (await run(seed, guard, cover)) === undefined);
    const results = [await run(seed, guard), await run(seed, cover), await run(seed, guard, cover)];
    expect(results).toEqual([alone, undefined, check]);
  });
});

test("without the void's stamp, an undo cannot outrank its void", async () => {
  const history = plainSale({ actions: [{ does: "void and undo", atMs: 3 * SECOND, amount: 0 }] });
  expect([await failedCheck(history, []), await failedCheck(history, ["the void's stamp"])]).toEqual([
    undefined,
    "model",
  ]);
});

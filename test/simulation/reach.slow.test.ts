import { expect, test } from "vitest";
import { explore, failedCheck, historyOf } from "./explore.js";
import { unreached } from "./figures.js";
import { without } from "./guards.js";
import { simulate } from "./simulate.js";

// Shows that the drawn histories reach far enough to mean something. A change to the product's calls moves where the
// faults strike, so each search goes on until it has found what it looks for.

const PATIENT = { timeout: 900_000 };
const LAST_SEED = 2000;

test("the histories reach every rare path", PATIENT, async () => {
  const shouldStop = (figures) => unreached(figures).length === 0;
  expect(unreached(await explore({ seed: 1, count: LAST_SEED, shouldStop }))).toEqual([]);
});

// A search for a rare race starts where it was last seen.
test.each([
  ["the put's condition", "stored once"],
  ["the lease token", "one owner"],
  ["the version check", "model"],
  ["the business key", "applied once"],
  ["the re-send of a duplicate", "queued"],
  ["the outbox lease", "one sender"],
  ["the spend's funds", "no overdraft", 91],
  ["the spend's due time", "in time", 136],
  ["the commit's due time", "in time", 539],
  ["the account's revision", "applied once", 672],
  ["the low-balance condition", "told when low", 536],
  ["the request's key", "applied once"],
])("without %s, a history fails the check %j", PATIENT, async (guard, check, firstSeed = 1) => {
  let seed = firstSeed;
  while (seed <= LAST_SEED && (await failedCheck(historyOf(seed), [guard])) !== check) seed++;
  expect(seed).toBeLessThanOrEqual(LAST_SEED);
  expect(await failedCheck(historyOf(seed), [])).toBeUndefined();
});

test("a failure names its seed, and comes with a smaller history that fails too", PATIENT, async () => {
  const options = { rewrite: without("the put's condition") };
  const { message, seed, history } = await explore({ seed: 1, count: 20, ...options }).catch((error) => error);
  expect(message).toContain(`npm run soak -- --histories 1 --seed ${seed}`);
  expect(JSON.stringify(history).length).toBeLessThan(JSON.stringify(historyOf(seed)).length / 2);
  for (const each of [historyOf(seed), history]) {
    await expect(simulate(each, options)).rejects.toMatchObject({ check: "stored once" });
  }
});

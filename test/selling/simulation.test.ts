import { afterEach, expect, it, vi } from "vitest";
import { isWatched } from "../../lib/ledger/top-ups.js";
import { without } from "../simulation/guards.js";
import { actionsOf } from "../simulation/wire.js";
import { simulate } from "./simulate.js";

vi.mock("../../lib/ledger/top-ups.js", { spy: true });
afterEach(() => vi.mocked(isWatched).mockReset());

const RUNS = Number(process.env.TOP_UP_RUNS ?? 15);

it("charges no top-up twice, whatever fails", { timeout: RUNS * 2000 }, async () => {
  const totals = {};
  for (let seed = 0; seed < RUNS; seed++) {
    const counts = await simulate(seed).catch((cause) => Promise.reject(new Error(`Seed ${seed}`, { cause })));
    for (const [what, times] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + times;
  }
  if (process.env.TOP_UP_RUNS) console.log(totals);
  const reached = ["charges", "declines", "a call crashes after", "a payment ended as requires_confirmation"];
  expect(reached.filter((what) => !totals[what])).toEqual([]);
});

/** Changes the top-up's state as it is written, so that the product forgets a part of it. */
function forgetting(change) {
  const rewrite = (_, given) => {
    const input = structuredClone(given);
    for (const { ExpressionAttributeValues: values = {} } of actionsOf(input))
      for (const { M } of Object.values(values)) if (M?.flights) Object.assign(M, change(M));
    return input;
  };
  return { rewrite };
}

const REMOVALS = [
  ["recording a payment before it is confirmed", "tries the card once", () => ({ confirmsAtOnce: true })],
  ["the account's revision", "tries the card once", () => ({ rewrite: without("the account's revision") })],
  [
    "the one flight",
    "one at a time",
    () => void vi.mocked(isWatched).mockImplementation((topUp) => topUp?.state === "on"),
    25,
  ],
  ["the wait for the last charge's credits", "one at a time", () => forgetting(() => ({ chargedIds: { L: [] } }))],
  ["the month's count", "the limit", () => forgetting(() => ({ used: { N: "0" } }))],
  ["the pause", "the pause", () => forgetting(({ state }) => state.S === "paused" && { state: { S: "on" } }), 8],
];

// The search begins at the seed that last showed it, and goes round from there.
it.for(REMOVALS)("fails without %s", async ([_, check, remove, first = 0]) => {
  let found;
  for (let seed = 0; seed < 60 && found !== check; seed++) {
    found = await simulate((first + seed) % 60, remove()).then(
      () => undefined,
      (error) => error.check,
    );
  }
  expect(found).toBe(check);
});

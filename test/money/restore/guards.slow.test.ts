import { afterEach, expect, test, vi } from "vitest";
import { KINDS } from "../../../lib/operations/recover/restore/kinds.js";
import { failureOf, historyOf } from "../explore.js";
import FOUND from "./found.json" with { type: "json" };

const PATIENT = { timeout: 600_000 };
afterEach(() => vi.restoreAllMocks());

async function firstFailure(seeds) {
  for (let seed = 1; seed <= seeds; seed++) {
    const failure = await failureOf("restored", historyOf("restored", seed));
    if (failure) return failure;
  }
}

test.each([
  ["a row's later state is left behind", () => vi.spyOn(KINDS.outbox, "isLater").mockReturnValue(false)],
  ["a record's later version is left behind", () => vi.spyOn(KINDS.payment, "isLater").mockReturnValue(false)],
  [
    "a spoilt record is trusted",
    () => ["isLater", "isSound"].map((each) => vi.spyOn(KINDS.payment, each).mockReturnValue(true)),
  ],
])("the property fails if %s", PATIENT, async (_, takeAway) => {
  takeAway();
  expect(await firstFailure(20)).toBeDefined();
});

test.each(Object.entries(FOUND))("%s", PATIENT, async (_, history) => {
  expect(await failureOf("restored", history)).toBeUndefined();
});

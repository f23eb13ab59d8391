import { readFileSync } from "node:fs";
import { GetCommand } from "@aws-sdk/lib-dynamodb";
import { beforeAll, expect, test } from "vitest";
import { sdkClients } from "./clients.js";
import { explore, historyOf } from "./explore.js";
import { addFigures } from "./figures.js";
import { plainSale } from "./plain-sale.js";
import { simulate } from "./simulate.js";

const PATIENT = { timeout: 600_000 };

// The SDK's first call reads its settings from the disk, and the scheduler does not wait for that.
beforeAll(() => sdkClients(async () => ({})).dynamo.send(new GetCommand({ TableName: "any", Key: { pk: "any" } })));

test("the first histories hold every check", PATIENT, async () => {
  expect(await explore({ seed: 1, count: 12 })).toMatchObject({ histories: 12, failures: [] });
});

test("the figures of two ranges of seeds add up to those of one run, and no seed counts twice", PATIENT, async () => {
  const [first, rest] = [await explore({ seed: 1, count: 1 }), await explore({ seed: 2, count: 2 })];
  expect(addFigures(rest, first)).toEqual(await explore({ seed: 1, count: 3 }));
  expect(() => addFigures(rest, rest)).toThrow("The seed 2 would be counted twice.");
});

test("a seed makes the same run again", PATIENT, async () => {
  for (const seed of [1, 2, 3]) {
    expect((await simulate(historyOf(seed))).trace).toEqual((await simulate(historyOf(seed))).trace);
  }
});

test("histories hold through the SDK's own clients too", PATIENT, async () => {
  expect((await explore({ seed: 1, count: 3, clients: sdkClients })).histories).toBe(3);
});

test.each(["fails", "fails for good", "loses its reply", "conflicts", "is throttled"])(
  "the direct clients make the same calls as the SDK's when a call %s",
  async (fate) => {
    const faults = [
      { on: "put", fate, skip: 0, times: 4 },
      { on: "commit", fate, skip: 0, times: 1 },
    ];
    const history = plainSale({ sale: { paidBy: "no session" }, faults });
    // Less their times: the SDK draws random ids of its own, which changes the jitter of a later pause.
    const callsWith = async (options) => {
      const calls = (await simulate(history, options)).trace.map((line) => line.replace(/^\S+ (\S+?)#\d+/, "$1"));
      // After a commit, the sends and the catch-up start together, so only the calls about the event have an order.
      return { inOrder: calls.filter((call) => call.includes("evt_")), all: calls.toSorted() };
    };
    expect(await callsWith({ clients: sdkClients })).toEqual(await callsWith());
  },
);

test("the model imports nothing", () => {
  expect(readFileSync(new URL("model.ts", import.meta.url), "utf8")).not.toMatch(/\b(import|require)\b/);
});

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { areComparable, differencesIn, endingsOf } from "./ending.js";
import { EXAMPLES } from "./examples.js";
import { EXCEPTIONS, unexplained } from "./exceptions.js";
import { mixOf } from "./mix.js";
import { operatedMixOf } from "./operated-mix.js";
import { reportOf, smallest } from "./report.js";

// No model says what is right here. Whatever one order of arrival ends in, any other must end in too.

const RUNS = Number(process.env.CONVERGENCE_RUNS ?? 50);
const FIRST_SEED = Number(process.env.CONVERGENCE_SEED ?? 0);
/** The whole product takes five times as long as its rules. */
const OPERATED_RUNS = Math.ceil(RUNS / 2);
const KINDS = ["hold", "capture", "release", "thin event", "assign", "void", "undo", "reprice", "adjust", "merge"];
const PATIENT = { timeout: 60_000 + RUNS * 2000 };

const faultsIn = async (mix, endings) => unexplained(await differencesIn(mix, endings));
const fails = async (mix, endings) => (await faultsIn(mix, endings)).length > 0;

/** Gives the two endings of each mix, once it has found them alike. */
async function* converging(draw, runs) {
  assert(runs >= 1 && Number.isInteger(FIRST_SEED), "CONVERGENCE_RUNS and CONVERGENCE_SEED are whole numbers.");
  for (let seed = FIRST_SEED; seed < FIRST_SEED + runs; seed++) {
    const mix = draw(seed);
    const endings = await endingsOf(mix);
    if (await fails(mix, endings)) {
      const least = await smallest(mix, fails);
      assert.fail(`CONVERGENCE_SEED=${seed}\n${reportOf(least, await faultsIn(least))}`);
    }
    if (areComparable(endings)) yield endings;
  }
}

it(`ends alike in two orders of arrival, for ${RUNS} random mixes`, PATIENT, async () => {
  let compared = 0;
  for await (const _ of converging(mixOf, RUNS)) compared++;
  expect(compared).toBe(RUNS);
});

it(`does so with holds, thin events and operators' changes, for ${OPERATED_RUNS}`, PATIENT, async () => {
  const mixesWith = Object.fromEntries(["compared", ...KINDS].map((kind) => [kind, 0]));
  for await (const endings of converging(operatedMixOf, OPERATED_RUNS)) {
    for (const kind of new Set(["compared", ...endings.flatMap(({ deployment }) => deployment.done)]))
      mixesWith[kind]++;
  }
  if (process.env.CONVERGENCE_RUNS) console.log(mixesWith);
  if (RUNS < 50) return;
  expect(KINDS.filter((kind) => mixesWith[kind] === 0)).toEqual([]);
  expect(mixesWith.compared).toBeGreaterThan(0.8 * OPERATED_RUNS);
});

describe("the exceptions", () => {
  it("are those that the manual lists", () => {
    const manual = readFileSync(new URL("../../../docs/billing.md", import.meta.url), "utf8");
    const section = manual.split(/^## /m).find((each) => each.startsWith("What depends on the order of arrival"));
    expect([...section.matchAll(/^- \*\*(.+?)\.\*\*/gm)].map(([, name]) => name)).toEqual(Object.keys(EXCEPTIONS));
  });

  it.each(Object.keys(EXCEPTIONS))("need this one: %s", async (name) => {
    const { mix, shows } = EXAMPLES[name];
    const others = Object.values(EXCEPTIONS).filter((allows) => allows !== EXCEPTIONS[name]);
    const left = await unexplained(await differencesIn(mix), others);
    expect(left.map(({ path, values }) => [path.join("."), ...values])).toContainEqual(shows);
    expect(await fails(mix)).toBe(false);
  });
});

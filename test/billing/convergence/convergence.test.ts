import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { differencesIn } from "./ending.js";
import { EXAMPLES } from "./examples.js";
import { EXCEPTIONS, unexplained } from "./exceptions.js";
import { mixOf } from "./mix.js";
import { reportOf, smallest } from "./report.js";

// No model says what is right here. Whatever one order of arrival ends in, any other must end in too.

const RUNS = Number(process.env.CONVERGENCE_RUNS ?? 50);
const FIRST_SEED = Number(process.env.CONVERGENCE_SEED ?? 0);

const faultsIn = async (mix) => unexplained(await differencesIn(mix));
const fails = async (mix) => (await faultsIn(mix)).length > 0;

it(`ends alike in two orders of arrival, for ${RUNS} random mixes`, { timeout: 60_000 + RUNS * 1000 }, async () => {
  assert(RUNS >= 1 && Number.isInteger(FIRST_SEED), "CONVERGENCE_RUNS and CONVERGENCE_SEED are whole numbers.");
  for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
    const mix = mixOf(seed);
    if (!(await fails(mix))) continue;
    const least = await smallest(mix, fails);
    assert.fail(`CONVERGENCE_SEED=${seed}\n${reportOf(least, await faultsIn(least))}`);
  }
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

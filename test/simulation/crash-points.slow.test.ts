import { expect, test } from "vitest";
import { plainSale } from "./plain-sale.js";
import { simulate } from "./simulate.js";

const history = plainSale({ later: [{ at: 2, does: "refund", share: 0.33 }] });

// Until its one fault strikes, each run is the faultless run, so counting calls visits every one of them.
test.each(["crashes before", "crashes after"])(
  "a sale and its refund survive a worker that %s any one call",
  { timeout: 600_000 },
  async (fate) => {
    const { callsWithFaults: calls, trace } = await simulate(history);
    const roles = new Set();
    for (let skip = 0; skip < calls; skip++) {
      const run = await simulate({ ...history, faults: [{ on: "any", fate, skip, times: 1 }] });
      const struck = run.trace.findIndex((line) => line.includes(`[${fate}]`));
      expect(run.trace.slice(0, struck)).toEqual(trace.slice(0, skip));
      roles.add(/ (\w+)#/.exec(run.trace[struck])[1]);
    }
    expect([...roles]).toEqual(["ingest", "consume", "dispatch"]);
  },
);

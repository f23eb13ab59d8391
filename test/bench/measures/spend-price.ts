import { randomUUID } from "node:crypto";
import { MAX_SPENDS_PER_BATCH } from "../../../lib/config/limits.js";
import { FUNCTIONS } from "../../../lib/deployment/functions.js";
import { startMeter } from "../money/meter.js";
import { added, invocation, logBytes, request, times } from "../money/prices.js";
import { callApi, deploy } from "../rig/deployment.js";
import { buyerWithLots } from "../rig/lots.js";

const BATCH_SIZES = [1, 5, MAX_SPENDS_PER_BATCH];
const ONE_POINT = { unit: "points", amount: 1 };

function spend(api, { account }, size) {
  if (size === 1) return callApi(api, "POST", `/v1/accounts/-/spend?id=${account}`, ONE_POINT);
  const spends = Array.from({ length: size }, () => ({ ...ONE_POINT, idempotencyKey: randomUUID() }));
  return callApi(api, "POST", `/v1/accounts/-/spends?id=${account}`, { spends });
}

/** All that a million spends use, by how many share a request. The meter slows calls, so a second function is timed. */
export async function spendPrice(rig, { warmUp, rounds }) {
  const { start, table } = await deploy(rig, "ours");
  const [meter, who] = [await startMeter(rig), await buyerWithLots(table, 1, 1e6)];
  const [counted, timed] = await Promise.all([start("api", meter), start("api")]);
  const millions = [];
  for (const size of BATCH_SIZES) {
    const usages = [];
    for (let round = 0; round < warmUp + rounds; round++) {
      await spend(counted, who, size);
      const { ms } = await spend(timed, who, size);
      usages.push(
        added([
          ...meter.take().map(({ usage }) => usage),
          request("ANY /v1/{proxy+}"),
          invocation(FUNCTIONS.api.memoryMb, ms),
          { logBytes: logBytes((await counted.look()).lines) },
        ]),
      );
    }
    millions.push({ size, used: times(added(usages.slice(warmUp)), 1e6 / size / rounds) });
  }
  return millions;
}

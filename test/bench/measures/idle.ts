import { FUNCTIONS, SWEEP_INTERVAL_SECONDS } from "../../../lib/deployment/functions.js";
import { startMeter } from "../money/meter.js";
import { added, invocation, logBytes, times } from "../money/prices.js";
import { deploy } from "../rig/deployment.js";
import { timeAtSize } from "../rig/lambda.js";
import { startTls } from "../rig/tls.js";

const MONTH_SECONDS = 730 * 3600;
/** Lambda keeps five long polls of 20 s open on each queue. With a maximum concurrency set, it never goes below that. */
const POLLS_PER_QUEUE = (5 * MONTH_SECONDS) / 20;
/** Past the first backfill, which waits for a quarter of an hour. */
const SETTLED_MS = 20 * 60_000;

const metricsIn = (line) => JSON.parse(line)._aws?.CloudWatchMetrics.flatMap(({ Metrics }) => Metrics) ?? [];

/** A month with no event: the template's standing charges, and the sweeper's passes on a clock that is moved on. */
export async function idle(rig, { passes }) {
  // CDK takes seconds to load, and a quick run does without it.
  const { monthly, polledQueues } = (await import("../money/template.js")).billedResources(rig);
  const { memoryMb } = FUNCTIONS.sweeper;
  const meter = await startMeter(rig);
  const tls = await startTls(rig, rig.slow.dynamo);
  const run = async (options) => {
    const sweeper = await (await deploy(rig, "ours")).start("sweeper", options);
    for (const aheadMs of [0, SETTLED_MS]) await sweeper.invoke({}, { aheadMs });
    await sweeper.look();
    meter.take();
    const openedBefore = tls.opened();
    const runs = [];
    for (let pass = 1; pass <= passes; pass++) {
      // A minute's pause is taken to cost every connection. That can only overstate.
      await tls.dropAll();
      const { time } = await sweeper.invoke({}, { aheadMs: SETTLED_MS + pass * SWEEP_INTERVAL_SECONDS * 1000 });
      runs.push(invocation(memoryMb, timeAtSize(memoryMb, time)));
    }
    return { runs, connections: (tls.opened() - openedBefore) / passes, ...(await sweeper.look()) };
  };
  const { runs, connections } = await run({ endpoints: { dynamo: tls.url }, env: tls.env });
  const { lines } = await run(meter);
  const sweeping = added([...runs, ...meter.take().map(({ usage }) => usage), { logBytes: logBytes(lines) }]);
  const month = added([
    monthly,
    times(sweeping, MONTH_SECONDS / SWEEP_INTERVAL_SECONDS / passes),
    { sqsRequests: polledQueues * POLLS_PER_QUEUE },
    { customMetrics: new Set(lines.flatMap(metricsIn).map(({ Name }) => Name)).size },
  ]);
  return { month, connections };
}

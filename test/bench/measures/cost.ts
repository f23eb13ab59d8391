import { FUNCTIONS } from "../../../lib/deployment/functions.js";
import { startMeter } from "../money/meter.js";
import { added, invocation, logBytes, request, times } from "../money/prices.js";
import { sum } from "../money/units.js";
import { bodyOf, deliver, deploy, handle, takeAll } from "../rig/deployment.js";
import { shuffled } from "../traffic/random.js";
import { MIX, storiesOfOneBuyer } from "../traffic/stories.js";
import { mapValues } from "./statistics.js";

/** Lambda's poller receives each message and deletes it, one at a time at the default batch size. */
const POLLING = { sqsRequests: 2 };

/** Plays buyers' stories, each in a random order. Gives what each story used, as `count` reports it for an event. */
async function play(rig, buyers, options, count) {
  const { start, queue } = await deploy(rig, "ours");
  const [ingest, consumer] = await Promise.all([start("ingest", options), start("consumer", options)]);
  const used = mapValues(MIX, () => []);
  // The first buyer warms the functions up.
  for (let buyer = 0; buyer <= buyers; buyer++) {
    for (const [story, events] of Object.entries(storiesOfOneBuyer())) {
      for (const { data } of events) rig.stripe.objects.set(data.object.id, data.object);
      for (const event of shuffled(events)) {
        const run = { event, ack: await deliver(ingest, event), attempts: [], lines: [] };
        for (const record of await takeAll(queue)) run.attempts.push(await handle(consumer, record));
        for (const lambda of [ingest, consumer]) run.lines.push(...(await lambda.look()).lines);
        const usage = count(run);
        if (buyer > 0) used[story].push(usage);
      }
    }
  }
  return mapValues(used, (usages) => times(added(usages), 1 / buyers));
}

function checked(lines) {
  const odd = lines.find((line) => /"(level":"(WARN|ERROR)|state":"waiting|outcome":"(unmatched|ignored))/.test(line));
  if (odd) throw new Error(`A story did not go as it would for a real shop: ${odd}`);
  return lines;
}

/** What each story uses, and a million deliveries of the mix. The meter slows calls, so times come from a second run. */
export async function cost(rig, { buyers }) {
  const meter = await startMeter(rig);
  const counted = await play(rig, buyers, meter, ({ event, lines }) =>
    added([
      ...meter.take().map(({ usage }) => usage),
      request("POST /webhook"),
      { bodyBytes: Buffer.byteLength(bodyOf(event)), logBytes: logBytes(checked(lines)) },
    ]),
  );
  const timed = await play(rig, buyers, {}, ({ ack, attempts }) =>
    added([
      invocation(FUNCTIONS.ingest.memoryMb, ack.ms),
      ...attempts.flatMap(({ ms }) => [invocation(FUNCTIONS.consumer.memoryMb, ms), POLLING]),
    ]),
  );
  const stories = mapValues(MIX, (_, story) => added([counted[story], timed[story]]));
  const deliveries = sum(Object.entries(MIX).map(([story, count]) => count * stories[story].httpRequests));
  const million = added(Object.entries(MIX).map(([story, count]) => times(stories[story], (count * 1e6) / deliveries)));
  return { stories, million };
}

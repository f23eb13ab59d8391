import { GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import { receiveBatch, settleBatch } from "../../../lib/local/event-source.js";
import { allItems } from "../../../lib/testing/sandbox.js";
import { sum } from "../money/units.js";
import { startConflicts } from "../rig/conflicts.js";
import { deliver, deploy, shareOut } from "../rig/deployment.js";
import { buyer, shuffled } from "../traffic/random.js";
import { POINTS_PER_SALE, sale } from "../traffic/stories.js";
import { spread } from "./statistics.js";

const [SENDERS, CONSUMERS] = [5, 5];

async function isEmpty({ client, url }) {
  const AttributeNames = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"];
  const { Attributes } = await client.send(new GetQueueAttributesCommand({ QueueUrl: url, AttributeNames }));
  return AttributeNames.every((name) => Attributes[name] === "0");
}

/** Deliveries in a random order, a fifth of them repeats, and every sale for one account. */
export async function burst(rig, { deliveries }) {
  const { start, queue, table } = await deploy(rig, "ours");
  const [hot, sales] = [buyer(), deliveries * 0.4];
  const events = Array.from({ length: sales }, () => sale(hot)).flat();
  const repeats = shuffled(events).slice(0, deliveries - events.length);
  const { endpoints, tally } = await startConflicts(rig);
  let retried = 0;
  const many = (count, name) => Array.from({ length: count }, () => start(name, { endpoints }));
  const [senders, consumers] = [
    await Promise.all(many(SENDERS, "ingest")),
    await Promise.all(many(CONSUMERS, "consumer")),
  ];

  const [startedAt, acks] = [performance.now(), []];
  const poll = async (consumer) => {
    while (acks.length < deliveries || !(await isEmpty(queue))) {
      const Records = await receiveBatch(queue, { waitSeconds: 1 });
      if (Records.length === 0) continue;
      const { result } = await consumer.invoke({ Records });
      retried += result.batchItemFailures.length;
      await settleBatch(queue, Records, result);
    }
  };
  const send = async (ingest, event) => acks.push(await deliver(ingest, event));
  await Promise.all([shareOut(senders, shuffled([...events, ...repeats]), send), ...consumers.map(poll)]);
  const seconds = (performance.now() - startedAt) / 1000;
  const outcome = outcomeIn(await allItems(table), sales);
  return { deliveries, sales, seconds, ack: spread(acks), retried, ...tally, ...outcome };
}

function outcomeIn(items, sales) {
  const under = (prefix) => items.filter(({ pk }) => pk.startsWith(prefix));
  const credited = new Set(under("entries#").map(({ purchaseId }) => purchaseId)).size;
  return {
    lost: sales - credited,
    doubled: under("entries#").length - credited,
    unfinished: under("event#").filter(({ state }) => state !== "processed").length,
    pointsOff: sum(under("account#").map((totals) => totals["balance:points"])) - sales * POINTS_PER_SALE,
  };
}

import { callAws, startTap } from "../rig/tap.js";
import { indexUnits, readUnits, storedBytes, sum, writeUnits } from "./units.js";

// Counts what functions ask of AWS. It reads each written item before and after, so use it on one event at a time.

const READS = {
  GetItem: (input, output) => readUnits([output.Item], input.ConsistentRead),
  Query: (input, output) => readUnits(output.Items, input.ConsistentRead),
  Scan: (input, output) => readUnits(output.Items, input.ConsistentRead),
  BatchGetItem(input, output) {
    const [[table, { Keys, ConsistentRead }]] = Object.entries(input.RequestItems);
    return sum(Keys.map((_, position) => readUnits([output.Responses[table]?.[position]], ConsistentRead)));
  },
};

async function dynamoUsage(endpoint, { name, input }, send) {
  if (READS[name]) {
    const reply = await send();
    return { reply, usage: { readUnits: READS[name](input, reply.output) } };
  }
  const writes = input.TransactItems?.flatMap(Object.values) ?? [input];
  const read = async ({ TableName, Item, Key = { pk: Item.pk, sk: Item.sk } }) => {
    const headers = { "x-amz-target": "DynamoDB_20120810.GetItem" };
    return (await callAws(endpoint, headers, JSON.stringify({ TableName, Key }))).output.Item;
  };
  const before = await Promise.all(writes.map(read));
  const reply = await send();
  const after = await Promise.all(writes.map(read));
  const total = (count) => sum(writes.map((_, position) => count(before[position], after[position])));
  const usage = {
    writeUnits: total((from, to) => writeUnits(from, to, name === "TransactWriteItems")),
    indexUnits: total(indexUnits),
    storedBytes: total((from, to) => storedBytes(to) - storedBytes(from)),
  };
  return { reply, usage };
}

/** Give a function its `endpoints`. `take` returns the calls since the last time: each has a `name` and its `usage`. */
export async function startMeter(rig) {
  const [calls, endpoints] = [[], {}];
  const counters = {
    dynamo: (call, send) => dynamoUsage(rig.connections.dynamo.endpoint, call, send),
    sqs: async (_, send) => ({ reply: await send(), usage: { sqsRequests: 1 } }),
    secrets: async (_, send) => ({ reply: await send(), usage: { secretReads: 1 } }),
  };
  for (const [service, count] of Object.entries(counters)) {
    const tap = await startTap(rig.connections[service].endpoint, async (call, send) => {
      const { reply, usage } = await count(call, send);
      calls.push({ service, name: call.name, usage });
      return reply;
    });
    rig.onClear(tap.close);
    endpoints[service] = tap.url;
  }
  return { endpoints, take: () => calls.splice(0) };
}

import { dynamoClient, sqsClient } from "../../../lib/aws/clients.js";
import { pinDeployment } from "../../../lib/aws/deployment.js";
import { settingsOf } from "../../../lib/config/settings.js";
import { createQueuePair, ensureTable } from "../../../lib/local/resources.js";
import { buildReport } from "../../../lib/operations/books/report.js";
import { storeRules } from "../../../lib/sweeper/deployed-rules.js";
import { createSandbox } from "../../../lib/testing/sandbox.js";
import { monthStart, TRADE_CATALOG, trade } from "../../operations/books/trade.js";
import { inTurns, mapValues, median, medianRatio } from "./statistics.js";

const MONTHS = { young: 2, old: 24 };

/** A shop that has traded for so many months. Gives a function that times the report of the last one. */
async function shopAfter({ connections, slow }, months, buyers) {
  const engines = {
    connections,
    createTable: (name) => ensureTable({ client: dynamoClient(connections.dynamo), name }),
    createQueue: (name, definition) => createQueuePair(sqsClient(connections.sqs), name, definition),
  };
  const world = await createSandbox(engines, settingsOf({ catalog: TRADE_CATALOG }));
  await pinDeployment(world.table, world.app.settings, monthStart(0));
  await storeRules(world.table, world.app.settings);
  await trade(world, { until: months, buyers });
  const table = { ...world.table, client: dynamoClient({ ...connections.dynamo, endpoint: slow.dynamo }) };
  return async () => {
    const started = performance.now();
    const period = { sinceMs: monthStart(months - 1), untilMs: monthStart(months) };
    const { money, value } = await buildReport({ table, inbox: world.app }, period);
    if (money.usd.payments !== buyers || value.usd.soldMinor !== money.usd.netMinor)
      throw new Error(`The report of ${buyers} sales has ${JSON.stringify({ money, value })}.`);
    return performance.now() - started;
  };
}

/** The time to report last month again with 24 months stored, over that with two. Each month has the same trade. */
export async function reportGrowth(rig, { buyers, ...sizes }) {
  const reports = { young: await shopAfter(rig, MONTHS.young, buyers), old: await shopAfter(rig, MONTHS.old, buyers) };
  // It stores the closes.
  const firstMs = { young: await reports.young(), old: await reports.old() };
  const times = await inTurns(reports, sizes);
  return { ratio: medianRatio(times.old, times.young), firstMs, againMs: mapValues(times, median) };
}

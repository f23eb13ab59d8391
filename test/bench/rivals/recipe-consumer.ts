import { processPartialResponse, SqsFifoPartialProcessorAsync } from "@aws-lambda-powertools/batch";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { DynamoDBDocumentClient } from "@aws-sdk/lib-dynamodb";
import { transact } from "../../../lib/aws/transaction.js";
import { decide } from "../../../lib/billing/decide.js";
import { settingsOf } from "../../../lib/config/settings.js";
import { totalsWrites } from "../../../lib/ledger/commit-totals.js";
import { entryWrite } from "../../../lib/ledger/entries.js";
import { entriesOf, ledgerWrites } from "../../../lib/ledger/postings.js";
import { loadRecords } from "../../../lib/ledger/records.js";
import { factsOf } from "../../../lib/stripe/facts.js";
import config from "../rig/shop.config.js";
import { idempotency, logger, metrics, oncePerEvent } from "./recipe-tools.js";

// The usual recipe's second half: the batch processor, and the business step made idempotent by the event's id.

const settings = settingsOf(config);
const dynamo = new DynamoDBClient({});
const client = DynamoDBDocumentClient.from(dynamo, { marshallOptions: { removeUndefinedValues: true } });
const table = { client, name: process.env.PAIDONCE_TABLE };
const processor = new SqsFifoPartialProcessorAsync();

/** paidonce's own business step, with its reads, its writes and their conditions. */
async function sameStep({ id, type, created, data }) {
  const facts = factsOf(data.object, { keys: settings.metadataKeys, atSeconds: created, event: { id, type } });
  const input = { facts, knownSinceMs: Date.now() };
  const loaded = await loadRecords(table, decide(settings, new Map(), input).missing);
  const decision = decide(settings, loaded, input);
  const entries = entriesOf(decision, id);
  const refused = await transact(table, ledgerWrites(decision, entries, Date.now()));
  if (refused.length > 0) throw new Error("A record has changed.");
}

/** A step that leaves repeats to the library. Only the crash test runs it. */
async function trustingStep({ id, data }) {
  const entry = { key: id, account: data.object.client_reference_id, unit: "points", amount: 100, reason: "purchase" };
  await transact(table, [entryWrite(entry, Date.now(), 0), ...totalsWrites([entry], [])]);
}

const settle = oncePerEvent("consumer", process.env.RECIPE_STEP === "trusting" ? trustingStep : sameStep, dynamo);

async function handleRecord({ body }) {
  const event = JSON.parse(body);
  await settle(event);
  logger.info("attempt", { eventId: event.id, type: event.type });
  metrics.addMetric("Processed", "Count", 1).publishStoredMetrics();
}

export async function handler(event, context) {
  idempotency.registerLambdaContext(context);
  return processPartialResponse(event, handleRecord, processor, { context, throwOnFullBatchFailure: false });
}

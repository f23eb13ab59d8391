import { randomUUID } from "node:crypto";
import { CreateTableCommand } from "@aws-sdk/client-dynamodb";
import { dynamoClient, sqsClient } from "../../../lib/aws/clients.js";
import { pinDeployment } from "../../../lib/aws/deployment.js";
import { eventQueue, OUTBOX_QUEUE } from "../../../lib/aws/schema.js";
import { settingsOf } from "../../../lib/config/settings.js";
import { FUNCTIONS, ingestSettings } from "../../../lib/deployment/functions.js";
import { loopbackEnvironment } from "../../../lib/local/engines.js";
import { receiveBatch, settleBatch } from "../../../lib/local/event-source.js";
import { createQueuePair, ensureTable } from "../../../lib/local/resources.js";
import { refreshAddressesWhenDue } from "../../../lib/sweeper/source-addresses.js";
import { httpRequest } from "../../../lib/testing/sandbox.js";
import { signatureFor } from "../../../lib/testing/stripe-events.js";
import { mapValues } from "../measures/statistics.js";
import { startLambda } from "./lambda.js";
import { SECRETS } from "./rig.js";
import config from "./shop.config.js";
import { STRIPE_ADDRESSES } from "./stripe-stand-in.js";

export const SETTINGS = settingsOf(config);

/** A table and queues for one pipeline. `start` runs one of its functions, by default on the engines' slow ports. */
export async function deploy(rig, pipeline, createTable = ensureTable) {
  const name = `paidonce-${randomUUID().slice(0, 4)}`;
  const sqs = sqsClient(rig.connections.sqs);
  const table = await createTable({ client: dynamoClient(rig.connections.dynamo), name });
  const events = await createQueuePair(sqs, name, eventQueue(SETTINGS));
  const outbox = await createQueuePair(sqs, `${name}-outbox`, OUTBOX_QUEUE);
  const variables = {
    PAIDONCE_NAME: "paidonce-live",
    PAIDONCE_MODE: SETTINGS.mode,
    PAIDONCE_STAGE: SETTINGS.mode,
    PAIDONCE_TABLE: name,
    PAIDONCE_QUEUE_URL: events.queue.url,
    PAIDONCE_OUTBOX_QUEUE_URL: outbox.queue.url,
    PAIDONCE_USER_TABLES: "{}",
    PAIDONCE_INGEST_SETTINGS: ingestSettings(SETTINGS),
    PAIDONCE_ADDRESS_LIST_URL: `${rig.stripe.url}/addresses`,
    PAIDONCE_WEBHOOK_SECRET_ID: "webhook",
    PAIDONCE_STRIPE_KEY_ID: "key",
    PAIDONCE_STRIPE_CALLS_PER_SECOND: "1000",
    PAIDONCE_NOTIFY_SECRET_ID: "unset",
    PAIDONCE_API_TOKEN_ID: "token",
    PAIDONCE_READ_TOKEN_ID: "unset",
    PAIDONCE_SPEND_TOKEN_ID: "unset",
    PAIDONCE_API_AUTHORIZATION: "token",
    STRIPE_API_BASE: rig.stripe.url,
    STRIPE_WEBHOOK_SECRET: SECRETS.webhook,
  };
  async function start(which, { endpoints = {}, env = {}, memoryMb = FUNCTIONS[which].memoryMb } = {}) {
    const aws = loopbackEnvironment(mapValues({ ...rig.slow, ...endpoints }, (endpoint) => ({ endpoint })));
    const lambda = await startLambda(rig.files[pipeline][which], { ...aws, ...variables, ...env }, memoryMb);
    rig.onClear(lambda.kill);
    return lambda;
  }
  return { table, ...events, outbox: outbox.queue, start };
}

/** DynamoDB updates its indexes after it has answered, and the local engine before. So a timed table has none. */
async function tableWithoutIndexes(table) {
  const create = new CreateTableCommand({
    TableName: table.name,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
  });
  await table.client.send(create);
  return table;
}

/** For timing ingest and the consumer, of any pipeline. */
export const deployTimed = (rig, pipeline) => deployLive(rig, pipeline, tableWithoutIndexes);

/** The table as a live one is after its first minute: its mode is pinned, and it has Stripe's addresses. */
export async function deployLive(rig, pipeline, createTable?) {
  const deployment = await deploy(rig, pipeline, createTable);
  const { table } = deployment;
  await pinDeployment(table, SETTINGS, Date.now());
  await refreshAddressesWhenDue({ table, telemetry: { log() {} }, now: Date.now }, `${rig.stripe.url}/addresses`);
  return deployment;
}

/** Stripe indents its JSON. */
export const bodyOf = (event) => JSON.stringify(event, null, 2);

/** Signs and posts an event, and gives the time to the 200. */
export async function deliver(ingest, event) {
  const body = bodyOf(event);
  const headers = { "stripe-signature": signatureFor(body, SECRETS.webhook) };
  const request = httpRequest("POST", "/webhook", { body, headers });
  request.requestContext.domainName = "k3v9q1x7ad.execute-api.us-east-1.amazonaws.com";
  request.requestContext.http.sourceIp = STRIPE_ADDRESSES[0];
  return timeOf200(await ingest.invoke(request));
}

export function apiRequest(method, path, body?) {
  const headers = { authorization: `Bearer ${SECRETS.token}`, "idempotency-key": randomUUID() };
  return httpRequest(method, path, { body, headers });
}

export async function callApi(api, method, path, body?) {
  return timeOf200(await api.invoke(apiRequest(method, path, body)));
}

function timeOf200({ result, time }) {
  if (result.statusCode !== 200) throw new Error(`Expected 200, and got ${result.statusCode}: ${result.body}`);
  return time;
}

/** Runs one message through a function, which must finish with it. Gives the time that it took. */
export async function handle(lambda, record) {
  const { result, time } = await lambda.invoke({ Records: [record] });
  if (result.batchItemFailures.length > 0) throw new Error(`A message failed: ${(await lambda.look()).lines.at(-2)}`);
  return time;
}

/** Takes what is visible off the queue. */
export async function takeAll(queue) {
  const taken = [];
  for (;;) {
    const records = await receiveBatch(queue, { batchSize: 10 });
    if (records.length === 0) return taken;
    await settleBatch(queue, records, {});
    taken.push(...records);
  }
}

/** Works through `items` with one at a time on each of `workers`. */
export async function shareOut(workers, items, work) {
  const rest = items.values();
  await Promise.all(
    workers.map(async (worker) => {
      for (const item of rest) await work(worker, item);
    }),
  );
}

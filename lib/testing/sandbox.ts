import { randomUUID } from "node:crypto";
import { paginateScan } from "@aws-sdk/lib-dynamodb";
import type { HttpResponse } from "../api/http.js";
import type { Api } from "../api/route.js";
import { serve } from "../api/router.js";
import { type Ingest, receiveWebhook } from "../api/webhook.js";
import { consume } from "../apply/consume.js";
import { dynamoClient, sqsClient } from "../aws/clients.js";
import { realTime } from "../aws/clock.js";
import { eventQueue, OUTBOX_QUEUE } from "../aws/schema.js";
import type { Table } from "../aws/table.js";
import type { Settings } from "../config/types.js";
import type { Engines } from "../local/engines.js";
import { receiveBatch, settleBatch } from "../local/event-source.js";
import { httpRequest, type RequestParts } from "../local/http-request.js";
import { createUserTables, type QueuePair } from "../local/resources.js";
import type { Answer } from "./deployment.js";
import { signatureFor } from "./stripe-events.js";

export const SANDBOX_SECRET = "whsec_first";
export const SANDBOX_TOKEN = "token-of-the-tests";

export { httpRequest };

export async function allItems(table: Table): Promise<Record<string, unknown>[]> {
  const items: Record<string, unknown>[] = [];
  for await (const { Items = [] } of paginateScan({ client: table.client }, { TableName: table.name }))
    items.push(...Items);
  return items;
}

function answerOf({ statusCode, headers, body = "null" }: HttpResponse): Answer {
  return { status: statusCode, headers, body: JSON.parse(body) };
}

/** A deployment in this thread, with a table and queues of its own. Nothing runs until a step is asked for. */
export interface Sandbox extends QueuePair {
  /** What every function is given. Any part can be replaced. */
  readonly app: { -readonly [Part in keyof (Api & Ingest)]: (Api & Ingest)[Part] };
  /** On a client of its own, so that reading goes round any fault put on the functions' clients. */
  readonly table: Table;
  readonly outbox: QueuePair;
  readonly logs: Record<string, unknown>[];
  readonly metrics: Record<string, number | undefined>[];
  post(body: string, headers: RequestParts["headers"], rest?: RequestParts): Promise<Answer>;
  /** Signs and posts, as Stripe does. */
  deliver(event: object): Promise<Answer>;
  /** One batch through the consumer, as Lambda would run it. Returns how many messages it held. */
  step(batchSize?: number): Promise<number>;
  drain(): Promise<void>;
  api(method: string, target: string, parts?: RequestParts): Promise<Answer>;
}

export async function createSandbox(engines: Engines, settings: Settings): Promise<Sandbox> {
  const name = `t-${randomUUID()}`;
  const { dynamo, sqs } = engines.connections;
  const [table, events, outbox] = await Promise.all([
    engines.createTable(name),
    engines.createQueue(name, eventQueue(settings)),
    engines.createQueue(`${name}-outbox`, OUTBOX_QUEUE),
  ]);
  const [logs, metrics]: [Sandbox["logs"], Sandbox["metrics"]] = [[], []];
  const app: Sandbox["app"] = {
    settings,
    table: { client: dynamoClient(dynamo), name },
    queue: { client: sqsClient(sqs), url: events.queue.url },
    outboxQueue: { client: sqsClient(sqs), url: outbox.queue.url },
    tableNames: await createUserTables(table.client, settings.tables, name),
    telemetry: {
      log: (level, message, fields) => logs.push({ level, message, ...fields }),
      measure: (values) => metrics.push(values),
    },
    now: Date.now,
    stripe: async () => undefined,
    signingSecrets: async () => [SANDBOX_SECRET],
    authorization: async () => [SANDBOX_TOKEN],
  };

  const sandbox = {
    ...events,
    app,
    table,
    outbox,
    logs,
    metrics,
    post: async (body: string, headers: RequestParts["headers"], rest?: RequestParts): Promise<Answer> =>
      answerOf(await receiveWebhook(app, httpRequest("POST", "/webhook", { body, headers, ...rest }))),
    deliver(event: object): Promise<Answer> {
      const body = JSON.stringify(event, null, 2);
      const signature = signatureFor(body, SANDBOX_SECRET, Math.floor(realTime(app) / 1000));
      return sandbox.post(body, { "stripe-signature": signature });
    },
    async step(batchSize = 1): Promise<number> {
      const records = await receiveBatch(events.queue, { batchSize });
      if (records.length > 0) await settleBatch(events.queue, records, await consume(app, records));
      return records.length;
    },
    async drain(): Promise<void> {
      while ((await sandbox.step()) > 0);
    },
    async api(method: string, target: string, { body, headers }: RequestParts = {}): Promise<Answer> {
      const parts = { body, headers: { authorization: `Bearer ${SANDBOX_TOKEN}`, ...headers } };
      return answerOf(await serve(app, httpRequest(method, target, parts)));
    },
  };
  return sandbox;
}

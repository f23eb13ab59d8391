import { CreateTableCommand, type KeySchemaElement } from "@aws-sdk/client-dynamodb";
import { CreateQueueCommand, type SQSClient } from "@aws-sdk/client-sqs";
import { digest } from "../aws/keys.js";
import type { Queue } from "../aws/queue.js";
import { type IndexDefinition, type KeyAttribute, type QueueDefinition, TABLE } from "../aws/schema.js";
import type { Table } from "../aws/table.js";
import type { Settings, TableSettings } from "../config/types.js";
import { depthOf } from "../operations/recover/queues.js";

const DAY_SECONDS = 86_400;

export interface QueuePair {
  readonly queue: Queue;
  readonly deadLetters: Queue;
}

type Keys = Pick<IndexDefinition, "partitionKey"> & Partial<Pick<IndexDefinition, "sortKey">>;

function keySchema({ partitionKey, sortKey }: Keys): KeySchemaElement[] {
  const hash = { AttributeName: partitionKey.name, KeyType: "HASH" } as const;
  return sortKey ? [hash, { AttributeName: sortKey.name, KeyType: "RANGE" }] : [hash];
}

/** A table that exists already is kept as it is. */
async function createTable(table: Table, keys: Keys, indexes: readonly IndexDefinition[] = []): Promise<Table> {
  const attributes = [keys, ...indexes].flatMap(({ partitionKey, sortKey }) => [partitionKey, sortKey ?? []].flat());
  const types = new Map(attributes.map(({ name, type }) => [name, type]));
  const secondary = indexes.map((index) => ({
    IndexName: index.name,
    KeySchema: keySchema(index),
    Projection: { ProjectionType: "INCLUDE" as const, NonKeyAttributes: [...index.include] },
  }));
  const create = new CreateTableCommand({
    TableName: table.name,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: [...types].map(([AttributeName, AttributeType]) => ({ AttributeName, AttributeType })),
    KeySchema: keySchema(keys),
    GlobalSecondaryIndexes: secondary.length > 0 ? secondary : undefined,
  });
  await table.client.send(create).catch((error: Error) => {
    if (error.name !== "ResourceInUseException") throw error;
  });
  return table;
}

export function ensureTable(table: Table): Promise<Table> {
  return createTable(table, TABLE, TABLE.indexes);
}

/** A stand-in for each of the configuration's `tables`. Returns their real names. */
export async function createUserTables(
  client: Table["client"],
  tables: Settings["tables"],
  prefix: string,
): Promise<Map<string, string>> {
  const realNames = new Map<string, string>();
  for (const [name, { partitionKey, sortKey, tableName }] of tables) {
    const keys = { partitionKey: attributeOf(partitionKey), sortKey: sortKey && attributeOf(sortKey) };
    // The keys are part of the name, so that a data folder never offers a table with the keys of an earlier run.
    const realName = `${prefix}-${digest(JSON.stringify([tableName ?? name, keys]))}`;
    await createTable({ client, name: realName }, keys);
    realNames.set(name, realName);
  }
  return realNames;
}

function attributeOf({ name, type }: TableSettings["partitionKey"]): KeyAttribute {
  return { name, type: type === "string" ? "S" : "N" };
}

export async function createQueuePair(client: SQSClient, name: string, wanted: QueueDefinition): Promise<QueuePair> {
  const createFifo = async (id: string, days: number, more = {}): Promise<Queue> => {
    const Attributes = { FifoQueue: "true", MessageRetentionPeriod: String(days * DAY_SECONDS), ...more };
    const { QueueUrl = "" } = await client.send(new CreateQueueCommand({ QueueName: `${id}.fifo`, Attributes }));
    return { client, url: QueueUrl };
  };
  const deadLetters = await createFifo(`${name}-dead`, wanted.deadLetterRetentionDays);
  const { arn } = await depthOf(deadLetters);
  const queue = await createFifo(name, wanted.retentionDays, {
    VisibilityTimeout: String(wanted.visibilityTimeoutSeconds),
    DeduplicationScope: "messageGroup",
    FifoThroughputLimit: "perMessageGroupId",
    RedrivePolicy: JSON.stringify({ deadLetterTargetArn: arn, maxReceiveCount: wanted.maxReceiveCount }),
  });
  return { queue, deadLetters };
}

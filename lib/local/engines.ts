import { mkdir, writeFile } from "node:fs/promises";
import { devNull } from "node:os";
import { join } from "node:path";
import { type Connection, dynamoClient, sqsClient } from "../aws/clients.js";
import type { QueueDefinition } from "../aws/schema.js";
import type { Table } from "../aws/table.js";
import { refusal, serveAwsJson } from "./aws-json.js";
import { startDynamo } from "./dynamo/server.js";
import type { Listener } from "./loopback.js";
import { createQueuePair, ensureTable, type QueuePair } from "./resources.js";

export const LOCAL_REGION = "us-east-1";
const DUMMY_CREDENTIALS = { accessKeyId: "local", secretAccessKey: "local" } as const;

type Service = "dynamo" | "sqs" | "secrets";
type Endpoint = { readonly endpoint: string };

export type Connections = Readonly<Record<Service, Connection & Endpoint>>;

/** DynamoDB, SQS and Secrets Manager, in this process and on loopback. */
export interface Engines {
  readonly connections: Connections;
  /** What Secrets Manager holds, by id. */
  readonly secretStrings: Map<unknown, unknown>;
  /** With the stack's keys and indexes. A table that the data folder holds already is kept. */
  createTable(name: string): Promise<Table>;
  /** `name` is without `.fifo`. */
  createQueue(name: string, definition: QueueDefinition): Promise<QueuePair>;
  close(): Promise<void>;
}

/** Only tables are kept in `dataDir`. Queues and secrets are always in memory. */
export async function startEngines({ dataDir }: { readonly dataDir?: string } = {}): Promise<Engines> {
  // Before anything listens: if it cannot be loaded, no open port keeps the process alive.
  const { startSqs } = await import("./sqs.js");
  const dynamo = await (dataDir === undefined ? startDynamo() : startDynamoIn(dataDir));
  const secretStrings = new Map<unknown, unknown>();
  const [sqs, secrets] = await Promise.all([startSqs(), startSecretsManager(secretStrings)]);
  const connections = { dynamo: connectionTo(dynamo), sqs: connectionTo(sqs), secrets: connectionTo(secrets) };
  const tables = dynamoClient(connections.dynamo);
  const queues = sqsClient(connections.sqs);
  return {
    connections,
    secretStrings,
    createTable: (name: string) => ensureTable({ client: tables, name }),
    createQueue: (name: string, definition: QueueDefinition) => createQueuePair(queues, name, definition),
    async close() {
      tables.destroy();
      queues.destroy();
      await Promise.all([dynamo.close(), sqs.close(), secrets.close()]);
    },
  };
}

/** Variables that point the AWS SDK at the engines, and keep it from the user's own AWS set-up. */
export function loopbackEnvironment({ dynamo, sqs, secrets }: Record<Service, Endpoint>): Record<string, string> {
  return {
    AWS_ENDPOINT_URL_DYNAMODB: dynamo.endpoint,
    AWS_ENDPOINT_URL_SQS: sqs.endpoint,
    AWS_ENDPOINT_URL_SECRETS_MANAGER: secrets.endpoint,
    AWS_REGION: LOCAL_REGION,
    AWS_ACCESS_KEY_ID: DUMMY_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: DUMMY_CREDENTIALS.secretAccessKey,
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  };
}

function connectionTo({ url }: Listener): Connections["dynamo"] {
  // A copy, because the SDK writes to the credentials that it is given.
  return { endpoint: url, region: LOCAL_REGION, credentials: { ...DUMMY_CREDENTIALS } };
}

async function startDynamoIn(dataDir: string): Promise<Listener> {
  try {
    const isNew = await mkdir(dataDir, { recursive: true, mode: 0o700 });
    // It will hold secrets and payloads. A folder that was there already may hold the user's own files too.
    if (isNew) await writeFile(join(dataDir, ".gitignore"), "*\n");
    return await startDynamo(join(dataDir, "table"));
  } catch (error) {
    const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    throw new Error(folderFault(dataDir, cause), { cause });
  }
}

function folderFault(dataDir: string, { code, path, message }: NodeJS.ErrnoException): string {
  // LevelDB's lock is the operating system's, so a killed runner never leaves it behind.
  if (code === "LEVEL_LOCKED") {
    return `Another runner is using the data folder ${dataDir}. Stop it, or give --data another folder.`;
  }
  if (code === "EEXIST") return `--data takes a folder, and ${path} is a file.`;
  if (code === "ENOTDIR") return `--data takes a folder, and ${path} is inside a file.`;
  return `Cannot use "${dataDir}" as the data folder: ${message}`;
}

/** As much of Secrets Manager as the functions use. Any id names a secret, which has no value until one is put. */
function startSecretsManager(values: Map<unknown, unknown>): Promise<Listener> {
  return serveAwsJson({
    async GetSecretValue({ SecretId }) {
      if (!values.has(SecretId)) throw refusal("ResourceNotFoundException", "The secret has no value.");
      return { Name: SecretId, SecretString: values.get(SecretId) };
    },
    async PutSecretValue({ SecretId, SecretString }) {
      values.set(SecretId, SecretString);
      return { Name: SecretId };
    },
  });
}

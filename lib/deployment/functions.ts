import type { Variable } from "../aws/environment.js";
import { DUE_INDEX, OBJECT_INDEX, WORKER_TIMEOUT_SECONDS } from "../aws/schema.js";
import type { Settings } from "../config/types.js";

// The functions as plain data. The stack and the local runner both build theirs from it, so it imports no CDK.

export const FUNCTION_NAMES = ["ingest", "consumer", "dispatcher", "sweeper", "api"] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

export type TableAction =
  "GetItem" | "BatchGetItem" | "Query" | "PutItem" | "UpdateItem" | "DeleteItem" | "ConditionCheckItem" | "Scan";

export interface FunctionDefinition {
  readonly description: string;
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  /** A variable that names a secret or a queue brings the right to read that secret, or to send to that queue. */
  readonly variables: readonly Variable[];
  /** On the table itself. IAM checks a transaction by the actions inside it. */
  readonly tableActions: readonly TableAction[];
  /** The indexes that it may query. */
  readonly indexes: readonly string[];
}

const BASE = ["PAIDONCE_NAME", "PAIDONCE_MODE", "PAIDONCE_TABLE"] as const;
const COMMON = [...BASE, "PAIDONCE_QUEUE_URL"] as const;
const STRIPE = ["PAIDONCE_STRIPE_KEY_ID", "PAIDONCE_STRIPE_CALLS_PER_SECOND"] as const;
const EFFECTS = ["PAIDONCE_OUTBOX_QUEUE_URL", "PAIDONCE_USER_TABLES"] as const;
const TOKENS = ["PAIDONCE_API_TOKEN_ID", "PAIDONCE_READ_TOKEN_ID", "PAIDONCE_SPEND_TOKEN_ID"] as const;
const INBOX_ACTIONS = ["GetItem", "PutItem", "UpdateItem"] as const;
const LEDGER_ACTIONS = [...INBOX_ACTIONS, "BatchGetItem", "Query", "ConditionCheckItem"] as const;

export const FUNCTIONS: Readonly<Record<FunctionName, FunctionDefinition>> = {
  ingest: {
    description: "Verifies, stores and queues Stripe's events",
    timeoutSeconds: 15,
    memoryMb: 512,
    variables: [...COMMON, "PAIDONCE_INGEST_SETTINGS", "PAIDONCE_ADDRESS_LIST_URL", "PAIDONCE_WEBHOOK_SECRET_ID"],
    tableActions: INBOX_ACTIONS,
    indexes: [],
  },
  consumer: {
    description: "Applies each queued event to the ledger",
    timeoutSeconds: WORKER_TIMEOUT_SECONDS,
    memoryMb: 512,
    variables: [...COMMON, ...STRIPE, ...EFFECTS, "PAIDONCE_STAGE"],
    tableActions: [...LEDGER_ACTIONS, "DeleteItem"],
    indexes: [],
  },
  dispatcher: {
    description: "Sends notifications, runs jobs and charges top-ups",
    timeoutSeconds: WORKER_TIMEOUT_SECONDS,
    memoryMb: 512,
    variables: [...BASE, ...STRIPE, "PAIDONCE_OUTBOX_QUEUE_URL", "PAIDONCE_NOTIFY_SECRET_ID", "PAIDONCE_STAGE"],
    tableActions: LEDGER_ACTIONS,
    indexes: [],
  },
  sweeper: {
    description: "Queues stalled work again, and reads Stripe's lists of events and addresses",
    // Shorter than its interval, so that one pass ends before the next is due.
    timeoutSeconds: 50,
    memoryMb: 256,
    variables: [...COMMON, ...STRIPE, "PAIDONCE_OUTBOX_QUEUE_URL", "PAIDONCE_ADDRESS_LIST_URL", "PAIDONCE_STAGE"],
    tableActions: [...LEDGER_ACTIONS, "Scan"],
    indexes: [DUE_INDEX.name, OBJECT_INDEX.name],
  },
  api: {
    description: "Serves accounts, purchases and events to the app",
    // API Gateway gives up at 30 s.
    timeoutSeconds: 28,
    memoryMb: 512,
    variables: [...COMMON, ...STRIPE, ...EFFECTS, ...TOKENS, "PAIDONCE_API_AUTHORIZATION", "PAIDONCE_STAGE"],
    tableActions: [...LEDGER_ACTIONS, "DeleteItem"],
    indexes: [],
  },
};

/** The functions that load the user's configuration. */
export const CONFIGURED_FUNCTIONS = FUNCTION_NAMES.filter((name) =>
  FUNCTIONS[name].variables.includes("PAIDONCE_STAGE"),
);

export const SWEEP_INTERVAL_SECONDS = 60;

export interface Route {
  readonly method: "GET" | "POST" | "ANY";
  /** As API Gateway writes it: `{proxy+}` stands for the rest of the path. */
  readonly path: string;
  readonly function: FunctionName;
  /** Needs the bearer token, or an IAM signature. */
  readonly authorized: boolean;
}

export const WEBHOOK_PATH = "/webhook";

export const ROUTES: readonly Route[] = [
  { method: "POST", path: WEBHOOK_PATH, function: "ingest", authorized: false },
  { method: "GET", path: "/health", function: "api", authorized: false },
  { method: "ANY", path: "/v1/{proxy+}", function: "api", authorized: true },
];

// The route and not the path, which holds account and order ids. No header, and no caller's address.
export const ACCESS_LOG = {
  requestId: "$context.requestId",
  time: "$context.requestTimeEpoch",
  route: "$context.routeKey",
  status: "$context.status",
  latencyMs: "$context.responseLatency",
  error: "$context.error.responseType",
  integrationStatus: "$context.integration.integrationStatus",
};

/** All that ingest needs of the configuration. It does not bundle the module, so a fault there cannot lose an event. */
export function ingestSettings({ indexShards, metadataKeys, sourceAddresses }: Settings): string {
  return JSON.stringify({ indexShards, metadataKeys, allowedAddresses: sourceAddresses.allow });
}

/** Stripe allows 25 calls a second in test mode, and the app needs some of them. */
const STRIPE_CALLS_PER_SECOND = 20;

/** The share of each of `concurrency` copies of a function. Below 1, a worker would time out waiting for its turn. */
export function stripeCallsPerSecond(concurrency: number): number {
  return Math.max(1, Math.floor(STRIPE_CALLS_PER_SECOND / concurrency));
}

export const RUN_HANDLERS: readonly FunctionName[] = ["consumer", "api"];

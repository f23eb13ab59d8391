import type { Settings } from "../config/types.js";

// The table and the queues as plain data. The stack and the local runner both build theirs from it.

export interface KeyAttribute {
  readonly name: string;
  readonly type: "S" | "N";
}

export interface IndexDefinition {
  readonly name: string;
  readonly partitionKey: KeyAttribute;
  readonly sortKey: KeyAttribute;
  /** Only attributes that never change, or only with the index's keys, so that they cost no further index write. */
  readonly include: readonly string[];
}

/** Unfinished work, by lane and due time. */
export const DUE_INDEX: IndexDefinition = {
  name: "due",
  partitionKey: { name: "lane", type: "S" },
  sortKey: { name: "dueAt", type: "N" },
  include: ["id", "receivedAt", "kind", "target", "failingSince"],
};

/** The events of one Stripe object. */
export const OBJECT_INDEX: IndexDefinition = {
  name: "object",
  partitionKey: { name: "objectId", type: "S" },
  sortKey: { name: "receivedAt", type: "N" },
  include: ["id", "type"],
};

/** All events, by the time they were received. Shards below zero list accounts, by the month of their last write. */
export const TIME_INDEX: IndexDefinition = {
  name: "time",
  partitionKey: { name: "shard", type: "N" },
  sortKey: { name: "receivedAt", type: "N" },
  include: ["id", "type"],
};

export const TABLE = {
  partitionKey: { name: "pk", type: "S" },
  sortKey: { name: "sk", type: "S" },
  timeToLiveAttribute: "expiresAt",
  // A stack update can add only one index, so a release must never add two.
  indexes: [DUE_INDEX, OBJECT_INDEX, TIME_INDEX],
} as const;

// Function timeout < lease < visibility timeout, so a redelivery after a crash finds the lease run out:
//
//   |-- worker 30 s --|
//   |---- lease 40 s ----|
//   |--------------- message hidden 180 s ---------------|
export const WORKER_TIMEOUT_SECONDS = 30;
export const LEASE_MS = 40_000;
export const VISIBILITY_TIMEOUT_SECONDS = 180;

/** A high-throughput FIFO queue and its FIFO dead-letter queue. */
export interface QueueDefinition {
  readonly visibilityTimeoutSeconds: number;
  readonly retentionDays: number;
  readonly maxReceiveCount: number;
  readonly deadLetterRetentionDays: number;
}

export function eventQueue({ retryDelaysSeconds }: Pick<Settings, "retryDelaysSeconds">): QueueDefinition {
  return {
    visibilityTimeoutSeconds: VISIBILITY_TIMEOUT_SECONDS,
    retentionDays: 4,
    maxReceiveCount: retryDelaysSeconds.length + 1,
    deadLetterRetentionDays: 14,
  };
}

/** A row counts its own attempts. These receives are for a wait, and for a dispatcher that cannot reach the table. */
export const OUTBOX_QUEUE: QueueDefinition = {
  // Just past the lease, because the message of a dispatcher that died holds up its group for this long.
  visibilityTimeoutSeconds: 60,
  retentionDays: 4,
  maxReceiveCount: 6,
  deadLetterRetentionDays: 14,
};

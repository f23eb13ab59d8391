import { randomUUID } from "node:crypto";
import { laneKey } from "../aws/due.js";
import { type ItemUpdate, updateOf } from "../aws/expression.js";
import { LEASE_MS } from "../aws/schema.js";
import { type Table, updateItem } from "../aws/table.js";
import { type Attempt, LANES, type OutboxRow, readRow, rowKey } from "./rows.js";

// Every change of a row's state goes through here. Each removes the lease's token, so a dispatcher that has lost its
// lease can record nothing.

/** More than the longest schedule has, so that only resends push an attempt out. */
const MAX_ATTEMPTS_KEPT = 25;

/** An attribute that is `undefined` is removed. */
export type Move = Pick<OutboxRow, "state" | "dueAt"> & Partial<OutboxRow>;

const OF_ONE_STATE = {
  leaseToken: undefined,
  leaseUntil: undefined,
  nextAttemptAt: undefined,
  sweeps: undefined,
  expiresAt: undefined,
};

function apply(table: Table, row: OutboxRow, to: Move, condition: ItemUpdate): Promise<OutboxRow | undefined> {
  const set = { ...OF_ONE_STATE, ...to, lane: laneKey(LANES[to.state], row.laneShard) };
  return updateItem(table, updateOf(rowKey(row.id), { set, add: { revision: 1 }, ...condition }));
}

/** The row after the move, or nothing if it has changed since it was read. */
export function move(table: Table, row: OutboxRow, to: Move): Promise<OutboxRow | undefined> {
  return apply(table, row, to, { when: "#revision = :revision", values: { ":revision": row.revision } });
}

/** Takes the lease and records the attempt as begun, in one write. Nothing if another got there first. */
export async function claim(table: Table, row: OutboxRow, at: number): Promise<OutboxRow | undefined> {
  const [leaseToken, leaseUntil] = [randomUUID(), at + LEASE_MS];
  const begun: Attempt = { number: (row.attempts.at(-1)?.number ?? 0) + 1, at, outcome: "unknown" };
  const attempts = [...row.attempts, begun].slice(-MAX_ATTEMPTS_KEPT);
  const to: Move = { state: "sending", leaseToken, leaseUntil, dueAt: leaseUntil, attempts, tries: row.tries + 1 };
  // If the reply was lost, the SDK's own retry was refused by the claim that it had just made.
  const current = (await move(table, row, to)) ?? (await readRow(table, row.id));
  return current?.leaseToken === leaseToken ? current : undefined;
}

/** The way out of `sending`, for the lease's owner or for whoever finds the lease run out. */
export function leave(table: Table, row: OutboxRow, to: Move): Promise<OutboxRow | undefined> {
  return apply(table, row, to, { when: "#leaseToken = :token", values: { ":token": row.leaseToken } });
}

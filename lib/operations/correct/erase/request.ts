import { laneKey } from "../../../aws/due.js";
import { updateOf } from "../../../aws/expression.js";
import { FORMAT } from "../../../aws/formats.js";
import type { Key } from "../../../aws/keys.js";
import { getItem, type Table, updateItem } from "../../../aws/table.js";
import { erasureKey } from "../../../ledger/keys.js";
import { recordChange } from "../../journal.js";
import type { StoredClues } from "./clues.js";

/** One read of the table, and the deciding that follows it. */
export interface Search {
  readonly pass: number;
  /** How many clues there were at its start. More at its end call for another. */
  readonly known: number;
  readonly after?: Key;
  readonly isRead?: boolean;
  readonly undecided?: readonly string[];
  /** There were more of those than could be kept. */
  readonly isCutOff?: boolean;
  readonly objectIds?: readonly string[];
}

/** An app's request to erase an account, and how far the sweeper has got with it. */
export interface ErasureRequest {
  readonly id: string;
  readonly revision: number;
  readonly requestedAt: number;
  readonly finishedAt?: number;
  readonly journalKey: Key;
  readonly search?: Search;
  /** What the erased events led to. They go when it finishes. */
  readonly clues?: StoredClues;
  readonly erased?: number;
  /** A table that a restore has replaced, in which some of those could not be erased. */
  readonly unreached?: string;
  /** A few of the events and rows that still need their data. */
  readonly unfinished?: readonly string[];
}

export function readErasure(table: Table, account: string): Promise<ErasureRequest | undefined> {
  return getItem(table, erasureKey(account));
}

/** One that is under way starts again, and keeps what it has learned and its row in the journal. */
export async function requestErasure(table: Table, id: string, now: number): Promise<ErasureRequest | undefined> {
  const earlier = await readErasure(table, id);
  const isUnderWay = earlier !== undefined && earlier.finishedAt === undefined;
  const line = { action: "erase", account: id, detail: `account ${id}`, outcome: "The sweeper has not finished it." };
  const asker = { table, operator: "API", inbox: { now: () => now } };
  const begun = isUnderWay
    ? {}
    : { journalKey: await recordChange(asker, line), erased: undefined, unreached: undefined };
  const afresh = { finishedAt: undefined, search: undefined, unfinished: undefined };
  const set = { ...afresh, ...begun, v: FORMAT, id, requestedAt: now, lane: laneKey("erasure", 0), dueAt: now };
  return updateItem(table, updateOf(erasureKey(id), { set, add: { revision: 1 } }));
}

import { randomUUID } from "node:crypto";
import { updateOf } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import { digest, type Key } from "../aws/keys.js";
import { getItems, putNew, queryAll, type Table, updateItem } from "../aws/table.js";
import { placeAt } from "../ledger/entries.js";
import { firstOf } from "./bulk.js";
import type { OperatorContext, Report } from "./context.js";
import { iso, type Span, timeText } from "./phrases.js";

// Who changed what, and why. The journal is kept for good, since an operator's event expires and its effect does not.

const JOURNAL = "journal";

export interface OperatorChange {
  /** The command's name, such as `void` or `outbox resend`. */
  readonly action: string;
  /** The purchase, subscription or account, if it is about one. The object index lists it there. */
  readonly objectId?: string;
  /** Of an erasure that takes all of one account's, so that a restore can make it again. */
  readonly account?: string;
  /** Ids, amounts and filters. Never a buyer's details. */
  readonly detail?: string;
  readonly reason?: string;
  /** Of a change to many things: how many it took, and how they ended. */
  readonly outcome?: string;
}

export interface JournalEntry extends OperatorChange, Key {
  readonly id: string;
  readonly operator: string;
  readonly receivedAt: number;
}

const MAX_DETAIL_LENGTH = 1000;
const ENTRIES_PER_READ = 250;

type Recorder = Pick<OperatorContext, "table" | "operator" | "journaling"> & { readonly inbox: { now(): number } };

/** Call it before the change, so that none goes unrecorded. With `once`, a repeat of the same call adds nothing. */
export async function recordChange(
  { table, operator, inbox, journaling }: Recorder,
  { detail, ...change }: OperatorChange,
  once: { readonly key: string; readonly atMs: number } = { key: randomUUID(), atMs: inbox.now() },
): Promise<Key> {
  const id = `change_${digest(once.key).slice(0, 16)}`;
  const key = { pk: JOURNAL, sk: `${placeAt(once.atMs)}-${id}` };
  const isBulk = journaling && change.objectId === undefined;
  // It stays if the process dies.
  const outcome = isBulk ? `No end is recorded. ${journaling.plan ?? ""}`.trim() : undefined;
  const entry: JournalEntry & { v: number } = {
    ...{ ...key, v: FORMAT, outcome },
    ...{ ...change, id, operator, receivedAt: once.atMs, detail: detail?.slice(0, MAX_DETAIL_LENGTH) || undefined },
  };
  await putNew(table, entry);
  if (isBulk) journaling.open.push(key);
  return key;
}

export async function recordOutcome(table: Table, key: Key, text: string): Promise<void> {
  const set = { outcome: text.slice(0, MAX_DETAIL_LENGTH) };
  await updateItem(table, updateOf(key, { set, when: "attribute_exists(pk)" }));
}

/** Runs a change's apply, and completes the rows that it records with how it ended. */
export async function withOutcome<Result extends { readonly headline: string; readonly ending?: unknown }>(
  { table, journaling }: Required<Pick<OperatorContext, "table" | "journaling">>,
  plan: string,
  apply: (report: Report) => Promise<Result>,
  report: Report,
): Promise<Result> {
  journaling.plan = plan;
  // The change itself is made, so a failure to note that must not be reported as the change's.
  const end = (text: string): Promise<unknown> =>
    Promise.allSettled(journaling.open.splice(0).map((key) => recordOutcome(table, key, text)));
  let reached = "";
  try {
    const result = await apply((text, share) => {
      reached = `, after "${text}"`;
      report(text, share);
    });
    await end(result.ending ? `${result.headline} Not all of it could be done.` : result.headline);
    return result;
  } catch (error) {
    await end(`It stopped with an error${reached}. ${plan}`.trim());
    throw error;
  }
}

/** What a bulk change was asked to work on, as a `detail`. */
export function selectionText(selection: readonly string[] | object): string {
  if (Array.isArray(selection)) return selection.join(" ");
  const given = Object.entries(selection).filter(([, value]) => value !== undefined && `${value}` !== "");
  const text = ([name, value]: [string, unknown]): string =>
    name.endsWith("Ms")
      ? `${name.slice(0, -2)} ${iso(value as number)}`
      : `${name.replace(/Class$|Id$/, "")} ${[value].flat().join(" or ")}`;
  return given.map(text).join(", ");
}

export function isJournalEntry({ pk }: Pick<Key, "pk">): boolean {
  return pk === JOURNAL;
}

export function readJournalEntries(table: Table, keys: readonly Key[]): Promise<JournalEntry[]> {
  const distinct = new Map(keys.map(({ pk, sk }) => [sk, { pk, sk }]));
  return getItems(table, [...distinct.values()]);
}

/** Newest first. */
export async function listChanges(
  { table }: Pick<OperatorContext, "table">,
  { sinceMs = 0, untilMs = 1e14 - 1, limit }: Span & { readonly limit: number },
): Promise<{ changes: JournalEntry[]; more: boolean }> {
  const all = queryAll<JournalEntry>(table, {
    KeyConditionExpression: "pk = :pk AND sk BETWEEN :first AND :last",
    ExpressionAttributeValues: { ":pk": JOURNAL, ":first": placeAt(sinceMs), ":last": placeAt(untilMs) },
    ScanIndexForward: false,
    ConsistentRead: true,
    Limit: ENTRIES_PER_READ,
  });
  const [changes, more] = await firstOf(all, limit);
  return { changes, more };
}

export function changeView(change: JournalEntry): object {
  const { receivedAt, operator, action, objectId: id = null, detail = null, reason = null, outcome = null } = change;
  return { at: iso(receivedAt), operator, action, id, detail, reason, outcome };
}

export function changeRow(change: JournalEntry, timeZone: string | undefined): string[] {
  const { receivedAt, operator, action, objectId, detail, reason, outcome } = change;
  const what = [[action, objectId].filter(Boolean).join(" "), detail, reason, outcome].filter(Boolean).join(": ");
  return [timeText(receivedAt, timeZone), operator, what];
}

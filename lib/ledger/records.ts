import { FORMAT } from "../aws/formats.js";
import type { Key } from "../aws/keys.js";
import { getItems, type Table } from "../aws/table.js";
import { fault } from "../aws/telemetry.js";
import type { Write } from "../aws/transaction.js";
import { Books, type Loaded } from "../billing/books.js";
import { nameOf, type RecordId, type Records, type Versioned } from "../billing/records.js";
import { packed, parsedData } from "../migrations/packing.js";
import { recordKey } from "./keys.js";
import { unbackedIndex } from "./unbacked.js";
import { unpaidIndex } from "./unpaid.js";

/** Under DynamoDB's 400 KB. */
export const MAX_RECORD_BYTES = 380_000;
/** A write is billed by the started KB, so compressing a shorter record would save nothing. */
const MAX_TEXT_BYTES = 800;

/** The record is JSON, so that users' names and ids are never attribute names. */
interface RecordItem extends Key {
  readonly version: number;
  readonly data: RecordData;
}

export type RecordData = string | Uint8Array;

export function dataOf(record: object = {}): RecordData {
  const text = JSON.stringify(record);
  return Buffer.byteLength(text) > MAX_TEXT_BYTES ? packed(record) : text;
}

/** `loaded`, and these records too. They are not one snapshot; the version checks of a commit make them one. */
export async function loadRecords(table: Table, ids: readonly RecordId[], loaded: Loaded = new Map()): Promise<Loaded> {
  const items = new Map((await getItems<RecordItem>(table, ids.map(recordKey))).map((item) => [item.pk, item]));
  const found = ids.map(({ kind, id }): [string, Versioned] => {
    const item = items.get(recordKey({ kind, id }).pk);
    const { version = 0 } = item ?? {};
    return [nameOf({ kind, id }), { kind, id, version, record: item && parsedData(item.data) }];
  });
  return new Map([...loaded, ...found]);
}

/** Runs a pure function over records until it has all that it turns out to need. */
export async function loadUntilComplete<Result extends { readonly missing: readonly RecordId[] }>(
  table: Table,
  run: (loaded: Loaded) => Result,
  known: Loaded = new Map(),
): Promise<[Result, Loaded]> {
  for (let loaded = known; ; ) {
    const result = run(loaded);
    if (result.missing.length === 0) return [result, loaded];
    loaded = await loadRecords(table, result.missing, loaded);
  }
}

/** A look-up that changes nothing. */
export async function consult<Result>(table: Table, look: (books: Books) => Result): Promise<Result> {
  const [{ found }] = await loadUntilComplete(table, (loaded) => {
    const books = new Books(loaded);
    return { found: look(books), missing: books.missing() };
  });
  return found;
}

function stillAt(version: number): { ConditionExpression: string; ExpressionAttributeValues?: Record<string, number> } {
  if (version === 0) return { ConditionExpression: "attribute_not_exists(pk)" };
  return { ConditionExpression: "version = :read", ExpressionAttributeValues: { ":read": version } };
}

/** `version` is the one to write: one more than was read. */
export function recordWrite({ version, record, ...id }: Versioned): Write {
  const data = dataOf(record);
  if (Buffer.byteLength(data) > MAX_RECORD_BYTES) {
    throw fault(
      "RecordTooLargeError",
      `The record of the ${id.kind} ${id.id} would be over ${MAX_RECORD_BYTES} bytes.`,
    );
  }
  const indexed =
    (id.kind === "balance" && unbackedIndex(id.id, record as Records["balance"])) ||
    (id.kind === "subscription" && unpaidIndex(record as Records["subscription"]));
  const Item = { ...recordKey(id), ...indexed, v: FORMAT, version, data };
  return { guard: { kind: "version" }, Put: { Item, ...stillAt(version - 1) } };
}

export function recordCheck({ version, ...id }: Versioned): Write {
  return { guard: { kind: "version" }, ConditionCheck: { Key: recordKey(id), ...stillAt(version) } };
}

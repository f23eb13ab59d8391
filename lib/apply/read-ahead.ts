import type { SQSRecord } from "aws-lambda";
import type { Table } from "../aws/table.js";
import type { Loaded } from "../billing/books.js";
import type { RecordId } from "../billing/records.js";
import { loadRecords } from "../ledger/records.js";

const KINDS = ["payment", "session", "invoice", "subscription", "order"] as const;

/**
 * Loads the records that a message names, while its event is being claimed. This only saves a round trip, and never
 * fails: the commit checks the version of each record that it used, and the attempt loads whatever is lacking.
 */
export async function readAhead(table: Table, message: SQSRecord): Promise<Loaded> {
  const { records } = JSON.parse(message.body);
  const ids = KINDS.flatMap((kind): RecordId[] =>
    typeof records?.[kind] === "string" ? [{ kind, id: records[kind] }] : [],
  );
  return loadRecords(table, ids).catch(() => new Map());
}

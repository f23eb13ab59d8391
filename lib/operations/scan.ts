import { paginateScan, type ScanCommandInput } from "@aws-sdk/lib-dynamodb";
import { inKnownFormat } from "../aws/formats.js";
import type { Table } from "../aws/table.js";
import type { Records } from "../billing/records.js";

// No index leads from a product, a Charge or a time to the records, so the rare commands that need one scan.

/** The few attributes that these commands look at. Leaving payloads out saves the transfer, though not the read. */
export interface Scanned {
  readonly pk: string;
  /** Of a record. */
  readonly data?: string;
  /** Of a ledger entry. */
  readonly purchaseId?: string;
  readonly createdAt?: number;
  /** Of an event. */
  readonly objectId?: string;
  readonly receivedAt?: number;
}

const ATTRIBUTES = ["pk", "v", "data", "purchaseId", "createdAt", "objectId", "receivedAt"];

type Filter = Pick<ScanCommandInput, "FilterExpression" | "ExpressionAttributeValues">;

/** A page for each megabyte of the table. In a filter, `#name` is the attribute `name`. */
export async function* scanTable(table: Table, filter: Filter): AsyncGenerator<Scanned[]> {
  const input = {
    ...filter,
    TableName: table.name,
    ConsistentRead: true,
    ProjectionExpression: ATTRIBUTES.map((name) => `#${name}`).join(),
    ExpressionAttributeNames: Object.fromEntries(ATTRIBUTES.map((name) => [`#${name}`, name])),
  };
  for await (const { Items = [] } of paginateScan({ client: table.client }, input)) {
    yield Items.map((item) => inKnownFormat<Scanned>(item));
  }
}

type Held = "payment" | "invoice" | "subscription";

export type HolderRecord = { [Kind in Held]: { kind: Kind; id: string; record: Records[Kind] } }[Held];

export function holderIn({ pk, data }: Scanned): HolderRecord | undefined {
  const [, kind, id] = /^(payment|invoice|subscription)#(.+)$/.exec(pk) ?? [];
  return id === undefined || data === undefined ? undefined : ({ kind, id, record: JSON.parse(data) } as HolderRecord);
}

import type { Table } from "../../../aws/table.js";
import { readEvent, unpacked } from "../../../inbox/event-item.js";
import { recordKey } from "../../../ledger/keys.js";
import { consult } from "../../../ledger/records.js";
import { readRow } from "../../../outbox/rows.js";
import { holderIn, onlyAttributes, scanTable } from "../../scan.js";
import { searchEvents } from "../search.js";
import { idsIn, kindOf } from "./related.js";

// From an id that has no record of its own to the ids that do.

/** The latest sales' events are read first, since most questions are about those. */
const MAX_SALES_SEARCHED = 2000;
/** Of a megabyte each. */
export const MAX_PAGES_SCANNED = 200;

/** The ids to start from, if `id` is that of an event, an outbox row, or an object that has events. */
export async function leadsFrom(table: Table, id: string): Promise<string[]> {
  const [event, row] = await Promise.all([readEvent(table, id), readRow(table, id)]);
  if (event) return idsIn(event);
  if (row) return row.objectId === undefined ? [] : [row.objectId];
  for await (const about of searchEvents(table, { objectId: id })) {
    // An operator's event, or an erased one, does not say what its object belongs to.
    if (idsIn(about).length > 1) return idsIn(about);
  }
  const paymentId = kindOf(id) === "charge" ? await paymentOfCharge(table, id) : undefined;
  return paymentId === undefined ? [id] : [id, paymentId];
}

/** An ordinary sale has no event about its Charge. Its PaymentIntent names it, and so does the payment's record. */
async function paymentOfCharge(table: Table, id: string): Promise<string | undefined> {
  if (await consult(table, (books) => books.get("payment", id))) return undefined;
  let searched = 0;
  for await (const event of searchEvents(table, { type: "payment_intent.succeeded" })) {
    if (unpacked(event).object?.latest_charge === id) return event.objectId;
    if (++searched === MAX_SALES_SEARCHED) break;
  }
  const filter = {
    ...onlyAttributes("data"),
    FilterExpression: "begins_with(#pk, :payments)",
    ExpressionAttributeValues: { ":payments": recordKey({ kind: "payment", id: "" }).pk },
  };
  let pages = 0;
  for await (const page of scanTable(table, filter)) {
    const found = page.map(holderIn).find((each) => each?.kind === "payment" && each.record.facts.chargeId === id);
    if (found) return found.id;
    if (++pages === MAX_PAGES_SCANNED) break;
  }
  return undefined;
}

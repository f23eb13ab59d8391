import type { Table } from "../../../aws/table.js";
import { eventKey } from "../../../inbox/event-item.js";
import { ITEMS_PER_PAGE, scanTable } from "../../scan.js";
import { type Item, recordIn } from "./terms.js";

const RUNNING: readonly unknown[] = ["received", "processing", "retrying"];

/**
 * The invoices that an event has yet to settle again. Each event lists them on its own object's record, to which nothing
 * leads from the invoice. With no event running, a list is what a dead one left, and excuses nothing.
 */
export async function invoicesUnderWay(table: Table): Promise<ReadonlySet<string>> {
  const listed = new Set<string>();
  let isAnyRunning = false;
  for await (const page of scanTable<Item>(table, { Limit: ITEMS_PER_PAGE })) {
    for (const item of page) for (const id of recordIn(item)?.record?.unsettled ?? []) listed.add(id);
    isAnyRunning ||= page.some(({ pk, state }) => pk.startsWith(eventKey("").pk) && RUNNING.includes(state));
  }
  return isAnyRunning ? listed : new Set();
}

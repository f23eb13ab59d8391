import { withInvoice } from "../billing/invoices/history.js";
import type { History, InvoiceRecord, Sign, SubscriptionRecord } from "../billing/records.js";
import type { OtherItems } from "./migration.js";
import { parsedData } from "./packing.js";

// Formats 1 and 2 valued each invoice alone, and a subscription only chained its invoices in the order of their arrival.

/** Older ones are not found again by time, so time of theirs that is handed back predates the records. */
const MAX_INVOICES_LISTED = 120;

/** Its lines count as they did: a proration by the sign of its amount, and a line of zero only if it granted. */
function withTime(record: InvoiceRecord): InvoiceRecord {
  const { facts, grant, time } = record;
  if (time || !facts.paid || !facts.lines || facts.subscriptionId === undefined) return record;
  const signs = facts.lines.map(({ price, period, proration, free, sign = 0 }): Sign => {
    if (!period || facts.voided?.value) return 0;
    if (proration) return sign;
    return !free || grant?.terms.some((terms) => terms.price === price && terms.grantsWhenFree) ? 1 : 0;
  });
  return { ...record, time: { signs } };
}

/** It must follow the migration of grants. */
export function withKeptWorth(old: InvoiceRecord): InvoiceRecord {
  const record = withTime(old);
  const { grant, time, waitingFor, isOurs } = record;
  if (!time || waitingFor || isOurs || (grant && grant.account === undefined)) return record;
  const worth = grant?.credits.map((credit) => ({ ...credit, takenBack: 0 })) ?? [];
  return { kept: { worth, signs: time.signs, lostMinor: grant?.lostMinor ?? 0 }, ...record };
}

export async function withHistory(record: SubscriptionRecord, others: OtherItems): Promise<SubscriptionRecord> {
  let history: History | undefined;
  let id = record.history ? undefined : record.lastInvoiceId;
  for (let count = 0; id !== undefined && count < MAX_INVOICES_LISTED; count++) {
    const item = await others.one("invoice", id);
    const invoice: InvoiceRecord = withTime(item ? parsedData(item.data) : { facts: {} });
    if (invoice.time) history = withInvoice(history ?? { rows: [] }, invoice.facts.subscriptionId ?? "", id, invoice);
    id = invoice.previousId ?? undefined;
  }
  return { history, ...record };
}

import type { InvoiceRecord, Records, SubscriptionRecord } from "./records.js";

/** Format 2 is for a record whose credits the first release would work out differently, and so wrongly correct. */
export function formatOf(record: Records[keyof Records] | undefined): 1 | 2 {
  const { facts, grant, trialGrant } = (record ?? {}) as Partial<InvoiceRecord> &
    Pick<SubscriptionRecord, "trialGrant">;
  const isNewer =
    trialGrant ||
    grant?.terms.some(({ every, expires, interval }) => every ?? expires ?? interval) ||
    facts?.voided ||
    facts?.sale ||
    facts?.creditNotes ||
    facts?.creditedBeforeMinor ||
    facts?.creditedAfterMinor;
  return isNewer ? 2 : 1;
}

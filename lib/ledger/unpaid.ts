import { type DueItem, laneKey } from "../aws/due.js";
import type { Key } from "../aws/keys.js";
import { DUE_INDEX } from "../aws/schema.js";
import { queryAll, type Table } from "../aws/table.js";
import type { SubscriptionRecord } from "../billing/records.js";
import { unpaidPeriods } from "../billing/subscriptions/unpaid.js";

// A subscription is in the due index at the start of the period that it has no paid invoice for, which is usually its
// next. So a missed renewal is found with no scan, even if no event tells of it.

const LANE = laneKey("unpaid", 0);
const DAY_SECONDS = 86_400;

/** One that is past due is left out: Stripe has said why its invoice is unpaid, and is trying again. */
export function unpaidIndex(record: SubscriptionRecord): Partial<DueItem> {
  const { periodEnd } = record.facts.schedule?.value ?? {};
  if (periodEnd === undefined || !["active", "trialing"].includes(record.access?.status ?? "")) return {};
  const starts = unpaidPeriods(record, { nowSeconds: periodEnd + DAY_SECONDS, sinceSeconds: 1 });
  const start = starts.findLast((each) => each < periodEnd) ?? starts[0];
  return start === undefined ? {} : { lane: LANE, dueAt: start * 1000 };
}

/** Those whose period began between these times, earliest first. The index only suggests, and the record decides. */
export function unpaidBetween(
  table: Table,
  firstMs: number,
  lastMs: number,
): AsyncGenerator<Key & Pick<DueItem, "dueAt">> {
  return queryAll(table, {
    IndexName: DUE_INDEX.name,
    KeyConditionExpression: "lane = :lane AND dueAt BETWEEN :first AND :last",
    ExpressionAttributeValues: { ":lane": LANE, ":first": firstMs, ":last": lastMs },
    Limit: 200,
  });
}

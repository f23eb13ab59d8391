import { readDeployment } from "../../aws/deployment.js";
import type { Table } from "../../aws/table.js";
import { billedHereSince, unpaidPeriods } from "../../billing/unpaid.js";
import { consult } from "../../ledger/records.js";
import { unpaidBetween } from "../../ledger/unpaid.js";
import { readRules } from "../../sweeper/deployed-rules.js";
import { firstOf } from "../bulk.js";
import type { Action } from "../context.js";

const MAX_LISTED = 100;
const HOUR_MS = 3_600_000;
/** Stripe charges a renewal about an hour into its period. */
const GRACE_MS = 3 * HOUR_MS;
/** An invoice that was voided is never paid, so its period cannot be shown for ever. */
const SHOWN_MS = 35 * 24 * HOUR_MS;

/** The running subscriptions that have a recent period with no paid invoice, earliest first, and what to do. */
export async function readUnpaid(table: Table, nowMs: number) {
  const [rules = {}, deployment] = await Promise.all([readRules(table), readDeployment(table)]);
  const installedAt = deployment?.installedAt ?? nowMs;
  const firstMs = Math.max(nowMs - SHOWN_MS, 1000 * billedHereSince(undefined, rules, installedAt));
  const lastMs = nowMs - GRACE_MS;
  const [listed, more] =
    firstMs > lastMs ? [[], false] : await firstOf(unpaidBetween(table, firstMs, lastMs), MAX_LISTED);
  const subscriptions = await consult(table, (books) =>
    listed.flatMap(({ id, dueAt: sinceMs }) => {
      const record = books.get("subscription", id);
      const times = { nowSeconds: nowMs / 1000, sinceSeconds: billedHereSince(record, rules, installedAt) };
      return record && unpaidPeriods(record, times).includes(sinceMs / 1000) ? { id, sinceMs } : [];
    }),
  );
  const [first] = subscriptions;
  const remedy: Action | undefined =
    first &&
    (subscriptions.length === 1
      ? { action: "sync", id: first.id }
      : { action: "fixDifferences", sinceMs: Math.max(firstMs, first.sinceMs - HOUR_MS), untilMs: nowMs });
  return { subscriptions, complete: !more, remedy };
}

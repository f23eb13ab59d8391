import { readDeployment } from "../../aws/deployment.js";
import type { Table } from "../../aws/table.js";
import { billedHereSince, unpaidPeriods } from "../../billing/subscriptions/unpaid.js";
import { giverAt } from "../../ledger/keys.js";
import { consult } from "../../ledger/records.js";
import { unpaidBetween } from "../../ledger/unpaid.js";
import { readRules } from "../../sweeper/deployed-rules.js";
import { firstOf } from "../bulk.js";
import type { Action } from "../context.js";
import { listChanges } from "../journal.js";
import { counted, iso, some } from "../phrases.js";
import type { Concern } from "./causes.js";

const MAX_LISTED = 100;
const MAX_SYNCED_IN_TURN = 3;
const MAX_CHANGES_READ = 500;
const HOUR_MS = 3_600_000;
/** Stripe charges a renewal about an hour into its period. */
const GRACE_MS = 3 * HOUR_MS;
/** An invoice that was voided is never paid, so its period cannot be shown for ever. */
const SHOWN_MS = 35 * 24 * HOUR_MS;

/** The running subscriptions that have a recent period with no paid invoice, and what to do. */
export async function concernOfUnpaid(table: Table, nowMs: number): Promise<Concern[]> {
  const [rules = {}, deployment] = await Promise.all([readRules(table), readDeployment(table)]);
  const installedAt = deployment?.installedAt ?? nowMs;
  const firstMs = Math.max(nowMs - SHOWN_MS, 1000 * billedHereSince(undefined, rules, installedAt));
  const lastMs = nowMs - GRACE_MS;
  const [listed, more] =
    firstMs > lastMs ? [[], false] : await firstOf(unpaidBetween(table, firstMs, lastMs), MAX_LISTED);
  // What is still unpaid after a sync is unpaid at Stripe too.
  const query = listed[0] && { sinceMs: listed[0].dueAt, limit: MAX_CHANGES_READ };
  const syncs = query ? (await listChanges({ table }, query)).changes.filter(({ action }) => action === "sync") : [];
  const subscriptions = await consult(table, (books) =>
    listed.flatMap(({ pk, dueAt: sinceMs }) => {
      const id = giverAt(pk)?.id ?? "";
      const record = books.get("subscription", id);
      const times = { nowSeconds: nowMs / 1000, sinceSeconds: billedHereSince(record, rules, installedAt) };
      if (!record || !unpaidPeriods(record, times).includes(sinceMs / 1000)) return [];
      const isConfirmed = syncs.some(({ objectId, receivedAt }) => objectId === id && receivedAt > sinceMs + GRACE_MS);
      return { id, sinceMs, isConfirmed };
    }),
  );
  const [oldest] = subscriptions;
  if (!oldest) return [];
  const many = counted(subscriptions.length, "subscription has", "subscriptions have");
  const title = `${more ? "Over " : ""}${many} no paid invoice for a period`;
  const common = { title, message: some(subscriptions.map(({ id }) => id)), since: oldest.sinceMs };
  const open: Action = { action: "show", id: oldest.id };
  const [first, ...others] = subscriptions.filter(({ isConfirmed }) => !isConfirmed);
  if (!first) {
    const remedy = "The period has given no credits. Stripe had no invoice either, at the last sync.";
    return [{ ...common, tone: "plain", remedy, steps: [open] }];
  }
  const span = { since: iso(Math.max(firstMs, first.sinceMs - HOUR_MS)), until: iso(nowMs) };
  const fix: Action =
    others.length < MAX_SYNCED_IN_TURN ? { action: "sync", id: first.id } : { action: "reconcile", ...span, fix: true };
  const remedy = "The period has given no credits. An event was missed, or Stripe is still collecting.";
  return [{ ...common, tone: "warn", remedy, steps: [open, fix] }];
}

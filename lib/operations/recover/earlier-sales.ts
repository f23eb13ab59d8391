import { readDeployment } from "../../aws/deployment.js";
import type { Books } from "../../billing/books.js";
import { paidSeconds, stands } from "../../billing/purchase.js";
import type { RecordId } from "../../billing/records.js";
import { firstTrialOf } from "../../billing/subscriptions/trial.js";
import { billedHereSince } from "../../billing/subscriptions/unpaid.js";
import { consult } from "../../ledger/records.js";
import { booksOf, type Rehearsal } from "../correct/preview.js";
import { timeFor } from "../phrases.js";
import { Refusal } from "../refusal.js";

// With no `grantsFrom`, nothing else keeps a sync from granting what a previous system has given already.

/** Since when, in seconds, sales or this subscription's invoices are this deployment's to grant. */
export async function inChargeSince(
  { context: { table }, rules }: Rehearsal,
  subscriptionId?: string,
): Promise<number> {
  const record = subscriptionId
    ? await consult(table, (books) => books.get("subscription", subscriptionId))
    : undefined;
  return billedHereSince(record, rules, (await readDeployment(table))?.installedAt ?? Date.now());
}

/** When a sale was paid or a trial began, if it grants. A sale that waits will, once it learns what it lacks. */
function owedSince(books: Books, { kind, id }: RecordId): number | undefined {
  if (kind === "subscription") {
    const record = books.get(kind, id);
    return record?.trialGrant && firstTrialOf(record.facts)?.start;
  }
  if (kind !== "payment" && kind !== "invoice") return undefined;
  const { facts, grant, waitingFor } = books.get(kind, id) ?? {};
  return facts?.paid && (stands(grant) || waitingFor) ? paidSeconds(facts.paid) : undefined;
}

export async function refuseEarlierSales(after: Rehearsal): Promise<void> {
  const { context, rules, records } = after;
  if (rules.grantsFromSeconds !== undefined) return;
  for (const each of records.values()) {
    const [{ kind, id }, at] = [each, owedSince(booksOf(after), each)];
    if (at === undefined) continue;
    const subscriptionId = kind === "subscription" ? id : booksOf(after).get("invoice", id)?.facts.subscriptionId;
    if (at >= Math.floor(await inChargeSince(after, subscriptionId))) continue;
    if ((await consult(context.table, (books) => owedSince(books, each))) !== undefined) continue;
    const what = kind === "subscription" ? `The trial of ${id} began` : `${id} was paid`;
    const message = `${what} at ${timeFor(context, at * 1000)}, before this deployment's first use.`;
    const advice = "Set grantsFrom to record a previous system's sales and grant nothing for them.";
    throw new Refusal("usage", `${message} ${advice}`, { override: "nothing has served this one" });
  }
}

import { readDeployment } from "../../../aws/deployment.js";
import type { Table } from "../../../aws/table.js";
import { paidSeconds } from "../../../billing/purchase.js";
import { hasEnded } from "../../../billing/subscriptions/subscription.js";
import { eventKey } from "../../../inbox/event-item.js";
import { consult } from "../../../ledger/records.js";
import type { Period as OpenPeriod } from "../../books/period.js";
import { kindOf } from "../../inspect/trail/related.js";
import { type HolderRecord, holderIn, onlyAttributes, scanTable } from "../../scan.js";

// The ledger's side of a reconciliation: which records belong to the period.

export type Period = Required<OpenPeriod>;

export type Subject = Pick<HolderRecord, "kind" | "id">;

const DAY_MS = 86_400_000;
/** No list of Stripe's filters by the time paid. An invoice or a voucher can be paid this long after it was made. */
export const LOOK_BACK_MS = 35 * DAY_MS;
/** Stripe retries for this long, so the first sales that a deployment served can be this much older than it is. */
const RETRIED_MS = 3 * DAY_MS;

const FILTER =
  "attribute_exists(#data) OR (attribute_exists(#purchaseId) AND #createdAt BETWEEN :since AND :until) OR " +
  "(begins_with(#pk, :event) AND #receivedAt BETWEEN :since AND :until)";

/** A record, an entry or an event. */
interface Scanned {
  readonly pk: string;
  readonly data?: string;
  readonly purchaseId?: string;
  readonly objectId?: string;
}

const KINDS = { payment_intent: "payment", invoice: "invoice" } as const;

/** The other ids that an event about it can bear, such as a refund's. */
function aliasesOf({ kind, id, record }: HolderRecord): string[] {
  const idsOf = (rows: readonly { readonly id: string }[] = []): string[] => rows.map((row) => row.id);
  if (kind !== "payment") return kind === "invoice" ? idsOf(record.facts.creditNotes) : [];
  const { refunds, disputes, chargeId, refundedTotalMinor, disputed } = record.facts;
  const charge = kindOf(id) === "charge" ? id : (refundedTotalMinor || disputed) && chargeId;
  return [...idsOf(refunds), ...idsOf(disputes), ...(charge ? [charge] : [])];
}

/**
 * One scan. A forged event can claim any date, so what arrived or was posted in the period counts as well as what
 * says that it was paid then.
 */
export async function survey(table: Table, { sinceMs, untilMs }: Period) {
  const subjects = new Map<string, Subject>();
  // About how many objects each of Stripe's lists will hold.
  const listed = { sessions: 0, payments: 0, invoices: 0, refunds: 0, subscriptions: 0 };
  const inLists = new Set<string>();
  const sessionIds = new Set<string>();
  // A refund of a product that gives no credits posts no entry, so only its event shows that it belongs to the period.
  const [ownerOfAlias, mentioned] = [new Map<string, Subject>(), new Set<string>()];
  const installedAt = (await readDeployment(table))?.installedAt ?? Date.now();
  // Sales that were paid before this were a previous system's to serve.
  let inChargeSinceMs = installedAt;

  const noteRecord = ({ kind, id, record }: HolderRecord): void => {
    if (kind === "subscription") {
      if (hasEnded(record.facts.state?.value.status ?? "")) return;
      listed.subscriptions++;
      inLists.add(id);
      subjects.set(id, { kind, id });
      return;
    }
    if (!record.facts.paid) return;
    const paidMs = paidSeconds(record.facts.paid) * 1000;
    const beganMs = Math.min(paidMs, (record.facts.createdSeconds ?? Infinity) * 1000);
    if (record.grant && beganMs >= installedAt - RETRIED_MS) inChargeSinceMs = Math.min(inChargeSinceMs, beganMs);
    if (paidMs >= sinceMs && paidMs < untilMs) subjects.set(id, { kind, id });
    if (paidMs < sinceMs - LOOK_BACK_MS || paidMs >= untilMs) return;
    inLists.add(id);
    listed[kind === "invoice" ? "invoices" : "payments"]++;
    if (kind === "payment" && record.facts.sessionId) listed.sessions++;
    if (kind === "payment") listed.refunds += record.facts.refunds?.length ?? 0;
  };
  const noteMention = (id: string): void => {
    const objectKind = kindOf(id);
    if (objectKind === "checkout.session") sessionIds.add(id);
    const kind = KINDS[objectKind as keyof typeof KINDS];
    if (kind) subjects.set(id, { kind, id });
    else mentioned.add(id);
  };

  const values = { ":since": sinceMs, ":until": untilMs - 1, ":event": eventKey("").pk };
  const selection = {
    ...onlyAttributes("data", "purchaseId", "createdAt", "objectId", "receivedAt"),
    FilterExpression: FILTER,
    ExpressionAttributeValues: values,
  };
  for await (const page of scanTable<Scanned>(table, selection)) {
    for (const item of page) {
      const holder = holderIn(item);
      if (holder) {
        noteRecord(holder);
        for (const alias of aliasesOf(holder)) ownerOfAlias.set(alias, { kind: holder.kind, id: holder.id });
      } else noteMention(item.purchaseId ?? item.objectId ?? "");
    }
  }
  for (const [alias, owner] of ownerOfAlias) if (mentioned.has(alias)) subjects.set(owner.id, owner);
  const paymentIds = await consult(table, (books) =>
    [...sessionIds].flatMap((id) => books.get("session", id)?.facts.paymentId ?? []),
  );
  for (const id of paymentIds) subjects.set(id, { kind: "payment", id });
  const unlisted = [...subjects.values()].filter(({ id }) => !inLists.has(id));
  // Subjects that are too old for those lists, and have to be read one by one.
  const older = await consult(table, (books) =>
    unlisted.filter(({ kind, id }) => "paid" in (books.get(kind, id)?.facts ?? {})),
  );
  return { subjects, listed, older: older.length, inChargeSinceMs };
}

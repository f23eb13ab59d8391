import { readDeployment } from "../../../aws/deployment.js";
import type { Table } from "../../../aws/table.js";
import { sum } from "../../../billing/money.js";
import { paidSeconds } from "../../../billing/purchase.js";
import { hasEnded } from "../../../billing/subscriptions/subscription.js";
import { eventKey } from "../../../inbox/event-item.js";
import { consult } from "../../../ledger/records.js";
import { PAGE_SIZE } from "../../../stripe/paging.js";
import type { Period as OpenPeriod } from "../../books/period.js";
import { kindOf } from "../../inspect/trail/related.js";
import { type HolderRecord, holderIn, onlyAttributes, scanTable } from "../../scan.js";

// The ledger's side of a reconciliation: which records belong to the period.

export type Period = Required<OpenPeriod>;

export type Subject = Pick<HolderRecord, "kind" | "id">;

export interface Survey {
  readonly subjects: Map<string, Subject>;
  /** Of Stripe, if all agrees. Each difference takes a few more. */
  readonly estimatedReads: number;
  /** Sales that were paid before this were a previous system's to serve. */
  readonly inChargeSinceMs: number;
}

const READS_PER_LOOK = 3;
const DAY_MS = 86_400_000;
/** No list of Stripe's filters by the time paid. An invoice or a voucher can be paid this long after it was made. */
export const LOOK_BACK_MS = 35 * DAY_MS;
/** Stripe retries for this long, so the first sales that a deployment served can be this much older than it is. */
const RETRIED_MS = 3 * DAY_MS;

const FILTER =
  "attribute_exists(#data) OR (attribute_exists(#purchaseId) AND #createdAt BETWEEN :since AND :until) OR " +
  "(begins_with(#pk, :event) AND #receivedAt BETWEEN :since AND :until)";

/** A record, an entry or an event. */
type Scanned = { readonly pk: string } & Partial<Record<"data" | "purchaseId" | "objectId", string>>;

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
export async function survey(table: Table, { sinceMs, untilMs }: Period): Promise<Survey> {
  const subjects = new Map<string, Subject>();
  // About how many objects each of Stripe's lists will hold.
  const listed = { sessions: 0, payments: 0, invoices: 0, refunds: 0, disputes: 0, creditNotes: 0, subscriptions: 0 };
  const unlisted = new Set<string>();
  // A refund of a product that gives no credits posts no entry, so only its event shows that it belongs to the period.
  const [ownerOfAlias, mentioned] = [new Map<string, Subject>(), new Set<string>()];
  const installedAt = (await readDeployment(table))?.installedAt ?? Date.now();
  let inChargeSinceMs = installedAt;

  function noteRecord(holder: HolderRecord): void {
    const { kind, id, record } = holder;
    for (const alias of aliasesOf(holder)) ownerOfAlias.set(alias, { kind, id });
    if (kind === "subscription" && !hasEnded(record.facts.state?.value.status ?? "")) {
      listed.subscriptions++;
      subjects.set(id, { kind, id });
    }
    if (kind === "subscription" || !record.facts.paid) return;
    const paidMs = paidSeconds(record.facts.paid) * 1000;
    const beganMs = Math.min(paidMs, (record.facts.createdSeconds ?? Infinity) * 1000);
    if (record.grant && beganMs >= installedAt - RETRIED_MS) inChargeSinceMs = Math.min(inChargeSinceMs, beganMs);
    if (paidMs >= sinceMs && paidMs < untilMs) subjects.set(id, { kind, id });
    if (paidMs < sinceMs - LOOK_BACK_MS || paidMs >= untilMs) unlisted.add(id);
    else if (kind === "invoice") listed.invoices++;
    else {
      listed.payments++;
      listed.sessions += record.facts.sessionId ? 1 : 0;
      listed.refunds += record.facts.refunds?.length ?? 0;
    }
  }

  const values = { ":since": sinceMs, ":until": untilMs - 1, ":event": eventKey("").pk };
  const selection = {
    ...onlyAttributes("data", "purchaseId", "createdAt", "objectId", "receivedAt"),
    FilterExpression: FILTER,
    ExpressionAttributeValues: values,
  };
  for await (const page of scanTable<Scanned>(table, selection)) {
    for (const item of page) {
      const holder = holderIn(item);
      if (holder) noteRecord(holder);
      else mentioned.add(item.purchaseId ?? item.objectId ?? "");
    }
  }
  const sessionIds = [...mentioned].filter((id) => kindOf(id) === "checkout.session");
  const paymentIds = await consult(table, (books) =>
    sessionIds.flatMap((id) => books.get("session", id)?.facts.paymentId ?? []),
  );
  for (const id of paymentIds) subjects.set(id, { kind: "payment", id });
  for (const id of mentioned) {
    const kind = KINDS[kindOf(id) as keyof typeof KINDS];
    const subject = kind ? { kind, id } : ownerOfAlias.get(id);
    if (subject) subjects.set(subject.id, subject);
  }
  // Those that are too old for Stripe's lists have to be read one by one.
  const older = [...subjects.keys()].filter((id) => unlisted.has(id)).length;
  const pages = Object.values(listed).map((count) => Math.floor(count / PAGE_SIZE) + 1);
  return { subjects, estimatedReads: sum(pages) + older * READS_PER_LOOK, inChargeSinceMs };
}

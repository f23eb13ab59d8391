import type { Fact, FactOf } from "../billing/facts.js";
import type { MetadataKeys } from "../config/types.js";
import type { CallStripe } from "./client.js";
import { factsOf, type ObjectKind } from "./facts.js";
import { ifPermitted, invoicePayments, retrieve } from "./reads.js";

/** The Charge shows when a sale was paid and what has been refunded. The subscription and invoice bring the grant. */
const EXPANDED: Partial<Record<ObjectKind, string[]>> = {
  "checkout.session": ["payment_intent.latest_charge", "subscription", "invoice"],
  payment_intent: ["latest_charge"],
};

function along(from: unknown, [field, ...rest]: readonly string[]): object[] {
  const next = field === undefined ? undefined : (from as Record<string, unknown>)[field];
  return typeof next === "object" && next !== null ? [next, ...along(next, rest)] : [];
}

/**
 * An object as it is now, with the objects that complete its sale. Without its payment, a refunded invoice would be
 * granted in full, and without its invoice, a subscription's payment would grant nothing. `vet` sees the object first.
 */
export async function readNow(
  call: CallStripe,
  kind: ObjectKind,
  id: string,
  keys: MetadataKeys,
  nowMs: number,
  vet: (object: object) => object = (object) => object,
): Promise<{ readonly object: object; readonly facts: Fact[] }> {
  const facts: Fact[] = [];
  const seen = new Set<unknown>();
  const learn = (objects: readonly object[]): void => {
    for (const each of objects) {
      seen.add((each as { id?: unknown }).id);
      facts.push(...factsOf(each, { keys, atSeconds: Math.floor(nowMs / 1000) }));
    }
  };
  const read = async (kind: ObjectKind, id: string, check = (found: object) => found): Promise<object> => {
    const found = check(await retrieve(call, kind, id, EXPANDED[kind]));
    learn([found, ...(EXPANDED[kind]?.flatMap((path) => along(found, path.split("."))) ?? [])]);
    return found;
  };
  const follow = async (kind: ObjectKind, ids: readonly (string | undefined)[]): Promise<void> => {
    for (const each of ids) if (each !== undefined && !seen.has(each)) await read(kind, each);
  };
  const payments = (): FactOf<"payment">[] => facts.filter((fact) => fact.kind === "payment");
  const linkedIds = (): string[] => payments().flatMap((fact) => fact.facts.invoices?.map((link) => link.id) ?? []);

  const object = await read(kind, id, vet);
  const [first] = facts;
  if (kind !== "checkout.session") {
    const isPaidIntent = first?.kind === "payment" && first.facts.paid && first.facts.chargeId !== first.id;
    // A shop with no subscriptions may have given its key no right to read invoices.
    if (isPaidIntent) learn((await ifPermitted(invoicePayments(call, { payment_intent: first.id }))) ?? []);
    await follow("invoice", [...linkedIds(), first?.kind === "invoice" ? first.id : undefined]);
  }
  for (const { id, facts: invoice } of facts.filter((fact) => fact.kind === "invoice")) {
    if (!invoice.paid) continue;
    await follow("subscription", [invoice.subscriptionId]);
    if (invoice.amountPaidMinor && !linkedIds().includes(id)) learn(await invoicePayments(call, { invoice: id }));
  }
  for (const payment of payments().filter((fact) => fact.facts.invoices && !fact.facts.sessionId)) {
    await follow(payment.id.startsWith("pi_") ? "payment_intent" : "charge", [payment.id]);
  }
  return { object, facts };
}

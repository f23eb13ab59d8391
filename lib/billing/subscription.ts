import { type DraftDecision, entitlementChanges } from "./changes.js";
import type { SubscriptionFacts } from "./facts.js";
import { same } from "./merge.js";
import type { Access, SubscriptionRecord, Terms, WaitingFor } from "./records.js";
import { termsOf } from "./terms.js";
import { claimsOn, namedAccount, ownerOf, testimonyOf } from "./witnesses.js";

const ENTITLED = new Set(["trialing", "active", "past_due"]);
const ENDED = new Set(["canceled", "incomplete_expired"]);

export function hasEnded(status: string): boolean {
  return ENDED.has(status);
}

export interface SettledSubscription {
  readonly account?: string;
  readonly customer?: string;
  readonly matched: boolean;
  readonly waitingFor?: WaitingFor;
  /** An invoice whose grant has to follow a new owner in this commit. */
  readonly movedInvoiceId?: string;
  /** More do, in further commits. */
  readonly unfinished: boolean;
}

/** All that the owner of one of its invoices can depend on. */
function claimsOf(facts: SubscriptionFacts): unknown {
  const testimonies = [testimonyOf(facts)];
  return [claimsOn(testimonies, "account", ["operator", "session"]), namedAccount(testimonies)];
}

/** Today's catalog, so that a plan can gain an entitlement. A price that has left it keeps its last terms. */
function termsFor({ rules }: DraftDecision, { facts, access }: SubscriptionRecord): readonly Terms[] {
  const prices = facts.state?.value.prices;
  // A cut-off list neither grants nor revokes.
  if (!prices) return access?.terms ?? [];
  return prices.flatMap((price) => {
    const terms =
      termsOf(rules.catalog.byPrice.get(price), price) ?? access?.terms.find((each) => each.price === price);
    return terms ? [{ ...terms, credits: [] }] : [];
  });
}

export function settleSubscription(draft: DraftDecision, id: string): SettledSubscription {
  const { books } = draft;
  const record = books.get("subscription", id) ?? { facts: {} };
  const { facts } = record;
  const customer = facts.customer?.value;
  const { account, linked } = ownerOf(draft, [testimonyOf(facts)], customer, record.linked);

  const state = facts.state?.value;
  const terms = termsFor(draft, record);
  const entitled = state !== undefined && ENTITLED.has(state.status);
  // Even if a change of `accounts` leaves it with no owner, its end must reach the account that has it.
  const holder = account ?? record.access?.account;
  let { access } = record;
  if (state && holder !== undefined && (terms.length > 0 || access)) {
    access = {
      account: holder,
      status: state.status,
      skus: [...new Set(terms.map(({ sku }) => sku))].sort(),
      entitlements: entitled ? [...new Set(terms.flatMap(({ entitlements }) => entitlements))].sort() : [],
      terms,
      createdSeconds: facts.createdSeconds ?? 0,
    };
    changeAccess(draft, id, record.access, access);
  }

  const ownerless = terms.length > 0 && holder === undefined ? "account" : undefined;
  const waitingFor = entitled ? (state.prices ? ownerless : "api_key") : undefined;
  const stored = books.stored("subscription", id);
  const ownerChanged = !same([claimsOf(stored?.facts ?? {}), stored?.linked], [claimsOf(facts), linked]);
  // One invoice a commit, so that a long history can never overfill a transaction.
  const movedInvoiceId = ownerChanged ? record.lastInvoiceId : record.movingInvoiceId;
  const movingInvoiceId = (movedInvoiceId && books.get("invoice", movedInvoiceId)?.previousId) ?? undefined;
  books.putIfChanged("subscription", id, { ...record, linked, access, waitingFor, movingInvoiceId });

  const matched = terms.length > 0 || !state?.prices;
  return { account: holder, customer, matched, waitingFor, movedInvoiceId, unfinished: movingInvoiceId !== undefined };
}

function changeAccess(
  { books, changes }: DraftDecision,
  subscriptionId: string,
  before: Access | undefined,
  after: Access,
): void {
  if (same({ ...before, terms: [] }, { ...after, terms: [] })) return;
  changes.entitlements.push(...entitlementChanges(before, after));
  changes.access.push({ subscriptionId, before, after });

  const version = books.nextVersion("subscription", subscriptionId);
  const tell = ({ account, status, skus, entitlements }: Access, previousStatus: string | null): void => {
    const data = { subscriptionId, account, status, previousStatus, skus, entitlements, version };
    changes.notices.push({ type: "subscription.changed", data });
  };
  const moved = before !== undefined && before.account !== after.account;
  if (moved) tell({ ...before, status: "moved", entitlements: [] }, before.status);
  tell(after, moved ? null : (before?.status ?? null));
}

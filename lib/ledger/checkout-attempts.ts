import { updateOf } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import { digest, joinKey, type Key } from "../aws/keys.js";
import { getItem, type Table, updateItem } from "../aws/table.js";
import { transact } from "../aws/transaction.js";
import { cartKey, checkoutKey } from "./keys.js";
import { recordWrite } from "./records.js";

/** An account's purchases of one product, or with no `sku` its plans, when they have no order id. */
export interface Cart {
  readonly account: string;
  readonly sku?: string;
}

/** What has one payable Session: an order, by its id, or a cart. */
export type Slot = string | Cart;

/**
 * A slot's latest try at making a Checkout Session. It holds no parameter that could be personal, no URL and no
 * client secret: a caller whose contents have the same digest has brought the same parameters again.
 */
export interface CheckoutAttempt extends Key, Contents {
  readonly version: number;
  readonly generation: number;
  /** Stripe's Idempotency-Key, and the marker in the Session's metadata. */
  readonly key: string;
  readonly startedAt: number;
  /** `unknown`: Stripe may or may not have made a Session. `void`: none of its Sessions will ever be handed out. */
  readonly state: "unknown" | "recorded" | "void";
  readonly sessionId?: string;
}

interface Contents {
  readonly contentsDigest: string;
  /** Kept apart from the contents, because an app works it out afresh at each click. */
  readonly sessionExpiresAtSeconds?: number;
  /** Added to the contents from the account's link. A repeat must send the same one, whatever is linked by then. */
  readonly linkedCustomer?: string;
  /** Added likewise, for an account that had never had a subscription. */
  readonly trialDays?: number;
  /** Of a cart: an earlier Session whose payment was still under way. */
  readonly pendingId?: string;
}

const keyOf = (slot: Slot): Key => (typeof slot === "string" ? checkoutKey(slot) : cartKey(slot.account, slot.sku));

export function readAttempt(table: Table, slot: Slot): Promise<CheckoutAttempt | undefined> {
  return getItem(table, keyOf(slot));
}

/** Nothing if the slot's attempt is no longer `last`. */
export function startAttempt(
  table: Table,
  slot: Slot,
  last: CheckoutAttempt | undefined,
  { contentsDigest, sessionExpiresAtSeconds, linkedCustomer, trialDays, pendingId }: Contents,
  startedAt: number,
): Promise<CheckoutAttempt | undefined> {
  const generation = (last?.generation ?? 0) + 1;
  // With the time, a table that was restored or emptied cannot come to a key that Stripe still remembers.
  const key = `paidonce_${digest(joinKey(table.name, keyOf(slot).pk, `${generation}`, `${startedAt}`))}`;
  const contents = { contentsDigest, sessionExpiresAtSeconds, linkedCustomer, trialDays, pendingId };
  const attempt = { ...contents, generation, key, startedAt, state: "unknown", sessionId: undefined } as const;
  return change(table, keyOf(slot), last?.version, attempt);
}

/** Records the attempt's Session, or that it has none. False if another call has ended the attempt first. */
export async function endAttempt(table: Table, attempt: CheckoutAttempt, sessionId?: string): Promise<boolean> {
  const state = sessionId === undefined ? "void" : "recorded";
  return (await change(table, attempt, attempt.version, { state, sessionId })) !== undefined;
}

/** Keeps a new Session's subtotal, which shows later whether the buyer has added to it. A repeat writes nothing. */
export async function recordSubtotal(table: Table, id: string, openedMinor: number): Promise<void> {
  await transact(table, [recordWrite({ kind: "session", id, version: 1, record: { facts: { openedMinor } } })]);
}

function change(
  table: Table,
  { pk, sk }: Key,
  read: number | undefined,
  fields: Partial<CheckoutAttempt>,
): Promise<CheckoutAttempt | undefined> {
  const set = { ...fields, version: (read ?? 0) + 1 };
  const unchanged =
    read === undefined ? { when: "attribute_not_exists(pk)" } : { when: "#version = :read", values: { ":read": read } };
  return updateItem(table, updateOf({ pk, sk }, { set, initial: { v: FORMAT }, ...unchanged }));
}

import type { NoticeData, NoticeType } from "../config/notices.js";
import type { Settings } from "../config/types.js";
import type { GrantChange } from "../credits/grant.js";
import type { Change } from "../credits/wallet.js";
import type { Books } from "./books.js";
import type { Access, Bonus } from "./records.js";

/** What makes an entry of the billing rules one of a kind. Its business key is spelled from this. */
export interface Posting {
  readonly purchaseId: string;
  readonly revision: number;
  readonly step: "grant" | "change" | "withdrawal" | "bonus" | "trial";
  /** The unit, or the bonus's position. */
  readonly of: string;
}

export interface Entry {
  readonly posting: Posting;
  readonly account: string;
  readonly unit: string;
  /** All of it, months still to come included. It may be zero if credits only get other terms. */
  readonly amount: number;
  /** They add up to the amount. */
  readonly grants: readonly GrantChange[];
  readonly reason: string;
}

/** An account counts the sources of each entitlement, so that ending one source never has to look at the others. */
export interface EntitlementChange {
  readonly account: string;
  readonly entitlement: string;
  readonly by: 1 | -1;
}

/** A change to an account's credits, passes or gifts that has no entry. */
export interface AccountChange {
  readonly account: string;
  readonly change: Change;
}

export interface AccessChange {
  readonly subscriptionId: string;
  readonly before: Access | undefined;
  readonly after: Access;
}

export type Notice = {
  [Type in NoticeType]: {
    readonly type: Type;
    readonly data: NoticeData<string | null>[Type];
    /** Tells apart notices whose data may be equal: the grant's revision, or an order's extra payment. */
    readonly serial?: number | string;
  };
}[NoticeType];

/** What a decision does to accounts, and what it tells the user's code. */
export interface Changes {
  readonly entries: Entry[];
  readonly entitlements: EntitlementChange[];
  readonly access: AccessChange[];
  readonly others: AccountChange[];
  readonly notices: Notice[];
  readonly handovers: Handover[];
}

/** Why a grant changed. It is the `reason` of its entries. */
export type Cause =
  | NoticeData["purchase.reversed" | "purchase.restored"]["reason"]
  | "credit_note"
  | "credit_note_void"
  | "void"
  | "unvoid"
  | "reprice";

export type Rules = Pick<
  Settings,
  "accounts" | "catalog" | "grantsFromSeconds" | "access" | "timeZone" | "plainOrders" | "metadataKeys"
>;

export interface NewBonus extends Pick<Bonus, "id" | "account" | "unit" | "granted" | "expiresAt" | "isUntied"> {
  readonly purchaseId: string;
}

/** A purchase that was announced, and has a new owner. `paid` is what that owner would have been told. */
export interface Handover {
  readonly paid: Extract<Notice, { type: "purchase.paid" }>;
  readonly bonuses: readonly Bonus[];
}

/** What a person asks for with these facts, by the id of the payment, invoice or subscription. */
export interface Requests {
  /** To be matched against today's catalog again, though settled. */
  readonly reopened: ReadonlySet<string>;
  /** The skus whose fixed terms are to be replaced. */
  readonly repriced: ReadonlyMap<string, readonly string[]>;
}

/** All that it takes to say how things stand. */
export interface Reader {
  readonly rules: Rules;
  readonly books: Books;
  readonly requests?: Requests;
}

/** All that one decision reads, and adds to as it goes. */
export interface DraftDecision extends Reader {
  readonly changes: Changes;
  readonly newBonuses: readonly NewBonus[];
  /** What its facts say has happened. */
  readonly causes: readonly Cause[];
  /** Invoices to settle again, because something that they depend on has changed. */
  readonly unsettled: Set<string>;
}

interface Holder {
  readonly account?: string;
  readonly entitlements: readonly string[];
}

export function entitlementChanges(before: Holder | undefined, after: Holder): EntitlementChange[] {
  const onlyIn = (holder: Holder | undefined, other: Holder | undefined, by: 1 | -1): EntitlementChange[] => {
    const account = holder?.account;
    if (!holder || account === undefined) return [];
    const shared = new Set(other?.account === account ? other.entitlements : []);
    return holder.entitlements.filter((each) => !shared.has(each)).map((entitlement) => ({ account, entitlement, by }));
  };
  return [...onlyIn(before, after, -1), ...onlyIn(after, before, 1)];
}

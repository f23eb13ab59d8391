import type { NoticeData, NoticeType } from "../config/notices.js";
import type { Settings } from "../config/types.js";
import type { Books } from "./books.js";
import type { Access, Bonus } from "./records.js";

/** What makes an entry of the billing rules one of a kind. Its business key is spelled from this. */
export interface Posting {
  readonly purchaseId: string;
  readonly revision: number;
  readonly step: "grant" | "change" | "withdrawal" | "bonus";
  /** The unit, or the bonus's position. */
  readonly of: string;
}

/** The part of an amount that expires, or that becomes usable later. Shares with one subscription and expiry are one lot. */
export interface LotShare {
  readonly amount: number;
  /** Absent: at once. */
  readonly usableAtSeconds?: number;
  /** Without the grace. Absent: never. */
  readonly expiresAtSeconds?: number;
  /** Set if the lot waits for this subscription's renewal. */
  readonly subscriptionId?: string;
  /** When its period begins. Once it is usable and positive, it ends the subscription's lots that expire by then. */
  readonly renewsAtSeconds?: number;
}

export interface Entry {
  readonly posting: Posting;
  readonly account: string;
  readonly unit: string;
  /** All of it, months still to come included. It may be zero if credits only move between lots. */
  readonly amount: number;
  /** What these leave of the amount is usable at once, and never expires. */
  readonly lots?: readonly LotShare[];
  readonly reason: string;
}

/** An account counts the sources of each entitlement, so that ending one source never has to look at the others. */
export interface EntitlementChange {
  readonly account: string;
  readonly entitlement: string;
  readonly by: 1 | -1;
}

export interface AccessChange {
  readonly subscriptionId: string;
  readonly before: Access | undefined;
  readonly after: Access;
}

export type Notice = {
  [Type in NoticeType]: {
    readonly type: Type;
    readonly data: NoticeData[Type];
    /** Tells apart notices whose data may be equal: the grant's revision, or an order's extra payment. */
    readonly serial?: number | string;
  };
}[NoticeType];

/** What a decision does to accounts, and what it tells the user's code. */
export interface Changes {
  readonly entries: Entry[];
  readonly entitlements: EntitlementChange[];
  readonly access: AccessChange[];
  readonly notices: Notice[];
}

export type Cause = NoticeData["purchase.reversed" | "purchase.restored"]["reason"];

export type Rules = Pick<Settings, "accounts" | "catalog" | "grantsFromSeconds">;

export interface NewBonus extends Pick<Bonus, "account" | "unit" | "granted"> {
  readonly purchaseId: string;
}

/** All that it takes to say how things stand. */
export interface Reader {
  readonly rules: Rules;
  readonly books: Books;
}

/** All that one decision reads, and adds to as it goes. */
export interface DraftDecision extends Reader {
  readonly changes: Changes;
  readonly newBonuses: readonly NewBonus[];
  /** What its facts say has happened to a payment. */
  readonly causes: readonly Cause[];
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

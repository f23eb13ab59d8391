import type { EntryKind } from "../ledger/kinds.js";

// What --help and the console's forms offer. This file imports no code, so that both can load it at once.

export const EVENT_STATES = [
  "received",
  "processing",
  "retrying",
  "waiting",
  "processed",
  "unmatched",
  "dead",
] as const;
export const ROW_STATES = ["pending", "sending", "retrying", "paused", "sent", "failed", "held", "dismissed"] as const;
export const SHEETS = ["entries", "money", "purchases", "balances"] as const;

/** Changes a second, unless a rate is given. Those that call Stripe are the slowest. */
export const RATES = {
  usual: 20,
  redrive: 50,
  backfill: 50,
  sync: 5,
  reconcile: 2,
  erase: 100,
  import: 200,
  repost: 1000,
};
export const LISTED_AT_FIRST = 50;

/** In the order of a statement. */
export const KIND_NAMES: Readonly<Record<EntryKind, string>> = {
  purchase: "Bought",
  bonus: "Bonus",
  adjustment: "Adjusted",
  correction: "Corrected",
  reversal: "Reversed",
  spend: "Spent",
  hold: "Held",
  release: "Released",
  return: "Returned",
  merge: "Merged",
  expiry: "Expired",
};

export const KINDS = Object.keys(KIND_NAMES) as EntryKind[];

/** What changes the value of unused paid credits. */
export const VALUE_LINES = ["sold", "returned", "used", "expired"] as const;

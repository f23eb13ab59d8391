/** Every item and message has a format version, `v`. It stays at this until the item uses something newer. */
export const FIRST_FORMAT = 1;

/**
 * The newest format that this release reads, by kind. An item's kind is the first part of its key. Each kind rises on
 * its own, so a shop that uses nothing new can roll back.
 */
const NEWEST = {
  /** 2: it has had lots, holds or entitlements by hand. */
  account: 2,
  checkout: 1,
  customer: 1,
  deployment: 1,
  disabled: 1,
  entries: 1,
  event: 1,
  hold: 1,
  invoice: 2,
  journal: 1,
  key: 1,
  links: 1,
  lots: 1,
  message: 1,
  order: 1,
  outbox: 1,
  payment: 2,
  period: 1,
  session: 1,
  subscription: 2,
  sweeper: 1,
  waiters: 1,
} as const;

export type StoredKind = keyof typeof NEWEST;

export class NewerFormatError extends Error {
  override readonly name = "NewerFormatError";
}

/** Refuses what a later release wrote, so that a rollback cannot misread it and write the mistake back. */
export function inKnownFormat<Item>(item: Record<string, unknown>, kind = `${item.pk}`.split("#")[0]): Item {
  const newest = NEWEST[kind as StoredKind] ?? FIRST_FORMAT;
  if (typeof item.v === "number" && item.v > newest) {
    throw new NewerFormatError(`Found format ${item.v}, and this release reads up to ${newest}. Upgrade paidonce.`);
  }
  return item as Item;
}

/** The same refusal as a condition, for an update that reads nothing first. */
export function knownFormat(kind: StoredKind): { when: string; values: { ":format": number } } {
  return { when: "#v <= :format", values: { ":format": NEWEST[kind] } };
}

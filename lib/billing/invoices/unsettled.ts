import type { Books } from "../books.js";
import type { Period } from "../calendar.js";
import type { DraftDecision } from "../changes.js";
import type { Fact } from "../facts.js";
import { same } from "../merge.js";
import type { SubscriptionRecord } from "../records.js";
import { namedAccount, testimonyOf } from "../witnesses.js";
import { historyOf, invoicesSince, isKnownFromStart } from "./history.js";

// An invoice that changes has the later ones settled again. They go a few to a commit, so that none is overfilled, and
// the rest wait on the record of the event's own object. The event is not done until they are.

const MAX_PER_COMMIT = 3;
/** A commit that holds more than this has no room for another invoice's entries. */
const MAX_CHANGES_BEFORE = 4;

/** `settle` takes its invoice off the list. Returns whether any are left. */
export function settleAgain(draft: DraftDecision, facts: readonly Fact[], settle: (id: string) => void): boolean {
  const { books, changes, unsettled } = draft;
  for (const { kind, id } of facts) for (const other of books.get(kind, id)?.unsettled ?? []) unsettled.add(other);
  // Bonuses are not counted, since the decision is made once without the new ones and once with them.
  const hasRoom = (): boolean =>
    changes.entries.filter(({ posting }) => posting.step !== "bonus").length + changes.notices.length <=
    MAX_CHANGES_BEFORE;
  let count = 0;
  for (const id of unsettled) {
    if (count++ === MAX_PER_COMMIT || !hasRoom()) break;
    settle(id);
  }
  const [first] = facts;
  for (const { kind, id } of facts) {
    const record = books.get(kind, id);
    const rest = kind === first?.kind && id === first.id && unsettled.size > 0 ? [...unsettled] : undefined;
    if (record) books.putIfChanged(kind, id, { ...record, unsettled: rest });
  }
  return unsettled.size > 0;
}

/** The invoices that depend on what this decision has learned of a subscription, beside those that follow its owner. */
export function unsettledBy(books: Books, id: string): string[] {
  const [was, is] = [books.stored("subscription", id), books.get("subscription", id)];
  if (!was?.history || !is) return [];
  const differs = (read: (record: SubscriptionRecord) => unknown): boolean => !same(read(was), read(is));
  const offersIn = ({ facts }: SubscriptionRecord): Period[] =>
    facts.prices?.flatMap(({ trialOffer }) => trialOffer ?? []) ?? [];
  const trials = (differs(offersIn) ? offersIn(is) : []).flatMap(({ start, end }) =>
    invoicesSince(books, id, start).filter((row) => row.start < end),
  );
  // One that began to wait when it was settled again has no event of its own to be woken.
  const isWoken = was.isAwaited && !is.isAwaited;
  const recent = isWoken || differs(({ facts }) => isKnownFromStart(facts)) ? historyOf(books, id).rows : [];
  const hasNewOwner = differs(({ facts, linked }) => [namedAccount([testimonyOf(facts)]), facts.claimed, linked]);
  const guests = hasNewOwner ? invoicesSince(books, id, -Infinity).filter(({ isGuest }) => isGuest) : [];
  return [...trials, ...recent.filter(({ handsBack }) => handsBack), ...guests].map((row) => row.id);
}

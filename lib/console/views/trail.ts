import { compareText } from "../../billing/merge.js";
import { readEvent } from "../../inbox/event-item.js";
import { searched, storedId } from "../../operations/inputs.js";
import { type Details, type Facts, purchaseFacts, subscriptionDetails } from "../../operations/inspect/details.js";
import type { Entry } from "../../operations/inspect/holdings.js";
import { lookUp } from "../../operations/inspect/trail/advice.js";
import type { Story } from "../../operations/inspect/trail/stories.js";
import { purchasesOf } from "../../operations/inspect/trail/summaries.js";
import type { Trail } from "../../operations/inspect/trail/trail.js";
import type { JournalEntry } from "../../operations/journal.js";
import { accountAt } from "../../operations/rules.js";
import { readRow } from "../../outbox/rows.js";
import type { ConsoleContext } from "../context.js";
import { accountLink, eventLink, purchaseLink, rowLink } from "../links.js";
import type { Step } from "../protocol.js";
import { stepsFor } from "../steps.js";
import { type EventSummary, eventSummary, type RowSummary, rowSummary } from "./lists.js";
import { view } from "./view.js";

/** One cause, with the entries and the outbox rows that it wrote. It has neither cause if its event has expired. */
export interface Chapter {
  readonly at: number;
  readonly event?: EventSummary;
  readonly change?: JournalEntry;
  readonly entries: Entry[];
  readonly rows: RowSummary[];
  /** It changed no balance and no access, and sent nothing. */
  readonly isQuiet?: boolean;
}

/** Oldest first. */
function chaptersOf({ events, entries, rows, changes, purchases, subscriptions }: Trail): Chapter[] {
  const byCause = new Map<string, Chapter>();
  const chapter = (cause: string, at: number, event?: EventSummary): Chapter => {
    const found = byCause.get(cause) ?? { at, event, entries: [], rows: [] };
    byCause.set(cause, found);
    return found;
  };
  for (const event of events) chapter(event.id, event.receivedAt, eventSummary(event));
  for (const entry of entries.toSorted((a, b) => compareText(a.sk, b.sk))) {
    chapter(entry.eventId ?? entry.key, entry.createdAt).entries.push(entry);
  }
  for (const row of rows) chapter(row.eventId ?? row.id, row.receivedAt).rows.push(rowSummary(row));
  const ofChanges = changes.map((change): Chapter => ({ at: change.receivedAt, change, entries: [], rows: [] }));
  // An event that is applied may only have added to the records. But a change of access leaves no entry to tell by.
  const givesAccess = subscriptions.length > 0 || purchases.some(({ entitlements }) => entitlements.length > 0);
  const quiet = ["unchanged", "recorded", "ignored", ...(givesAccess || entries.length === 0 ? [] : ["applied"])];
  const ofCauses = [...byCause.values()].map((each) => {
    const isQuiet = quiet.includes(each.event?.state ?? "") && each.entries.length + each.rows.length === 0;
    return { ...each, isQuiet };
  });
  return [...ofChanges, ...ofCauses].sort((a, b) => a.at - b.at);
}

export interface Sales {
  readonly purchases: (Story & { readonly facts: Facts })[];
  readonly subscriptions: Trail["subscriptions"];
  readonly plans: Details;
}

export function salesIn(context: ConsoleContext, { purchases, subscriptions }: Trail): Sales {
  return {
    purchases: purchases.map((each) => ({ ...each, facts: purchaseFacts(each, context) })),
    subscriptions,
    plans: subscriptionDetails(subscriptions, context.inbox.now(), context),
  };
}

export interface TrailView extends Sales, Pick<Trail, "accounts" | "gaps"> {
  readonly paragraphs: string[];
  readonly steps: Step[];
  readonly chapters: Chapter[];
}

async function trailView(context: ConsoleContext, id: string): Promise<TrailView> {
  const found = await lookUp(context, id);
  const { paragraphs, accounts, gaps, next } = found;
  const [steps, chapters] = [stepsFor(context, next), chaptersOf(found)];
  return { ...salesIn(context, found), paragraphs, accounts, gaps, steps, chapters };
}

export const trail = view({ id: storedId }, (context, { id }) => trailView(context, id));

/** An id that means one thing leads straight to its page. An order and an account may share a number. */
export const search = view({ q: searched }, async (context, { q }) => {
  const { table, inbox } = context;
  const [event, row, account, purchases] = await Promise.all([
    readEvent(table, q),
    readRow(table, q),
    accountAt(table, q, inbox.now()),
    purchasesOf(table, [q]),
  ]);
  const [page, ...others] = [
    ...(event ? [eventLink(q)] : []),
    ...(row ? [rowLink(q)] : []),
    ...(account.isKnown ? [accountLink(q)] : []),
    ...purchases.map(({ purchaseId }) => purchaseLink(purchaseId)),
  ];
  if (page && others.length === 0) return { page, found: null };
  const found = await trailView(context, q);
  const isAboutOne = found.purchases.length === 1 || found.subscriptions.some((each) => each.id === q);
  const isPerson = page !== undefined || q.includes("@") || q.startsWith("cus_");
  return isAboutOne && !isPerson ? { page: purchaseLink(q), found: null } : { page: null, found };
});

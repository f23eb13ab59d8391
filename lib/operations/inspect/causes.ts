import type { WaitingFor } from "../../billing/records.js";
import type { EventItem } from "../../inbox/event-item.js";
import { listRows } from "../../outbox/list.js";
import type { OutboxRow } from "../../outbox/rows.js";
import { type Target as Receiver, targetId } from "../../outbox/targets.js";
import { firstOf, groupedBy } from "../bulk.js";
import type { OperatorContext } from "../context.js";
import { failureText } from "../phrases.js";
import { causeNames, gistOf } from "./cause-names.js";
import { searchEvents } from "./search.js";
import { attemptText } from "./trail/timeline.js";

// Unfinished work, grouped by what holds it up, since one remedy serves a whole group.

const MAX_READ = 1000;
/** More messages than this from one place are one bug's, which words its message by the buyer. */
const MAX_MESSAGES_PER_PLACE = 3;

type Kind =
  /** `name` is what the filter `error` takes. */
  | { readonly kind: "failing"; readonly name: string; readonly errorClass: string }
  | { readonly kind: "waiting"; readonly waitingFor: WaitingFor | undefined; readonly purchases: number }
  | { readonly kind: "unmatched"; readonly purchases: number }
  /** `ids` is set if the receiver has rows of another cause too. */
  | { readonly kind: "rows" | "held"; readonly receiver: Receiver; readonly ids?: readonly string[] };

export type Cause = Kind & {
  readonly count: number;
  /** Of `count`, those that have used up their attempts. */
  readonly stopped: number;
  readonly oldest: { readonly id: string; readonly receivedAt: number };
  /** What the latest failure said. */
  readonly message?: string;
  /** There were more than were read, so `count` may be too low. */
  readonly isPartial: boolean;
};

type Item = EventItem | OutboxRow;
type Group<Each> = [Each, ...Each[]];

function groupsOf<Each>(items: readonly Each[], keyOf: (each: Each) => string): [string, Group<Each>][] {
  return [...groupedBy(items, keyOf)] as [string, Group<Each>][];
}

/** By the wide name, and within it by the narrow one unless that gives too many. */
function byName<Each>(items: readonly Each[], namesOf: (each: Each) => [string, string]): [string, Group<Each>][] {
  return groupsOf(items, (each) => namesOf(each)[0]).flatMap((wide) => {
    const narrow = groupsOf(wide[1], (each) => namesOf(each)[1]);
    return narrow.length <= MAX_MESSAGES_PER_PLACE ? narrow : [wide];
  });
}

/** The events of one payment or subscription share a queue group. */
const purchasesIn = (events: readonly EventItem[]): number => new Set(events.map(({ group }) => group)).size;

function lastFailureOf(item: Item): { readonly at: number; readonly message?: string } {
  const last = "target" in item ? item.attempts.at(-1) : item.failures?.at(-1);
  if (!last) return { at: 0 };
  return { at: last.at, message: "outcome" in last ? attemptText(last) : failureText(last) };
}

function causeOf(kind: Kind, items: Group<Item>, isPartial: boolean): Cause {
  const { id, receivedAt } = items.reduce((a, b) => (b.receivedAt < a.receivedAt ? b : a));
  const latest = items.map(lastFailureOf).reduce((a, b) => (b.at > a.at ? b : a));
  const stopped = items.filter(({ state }) => state === "dead" || state === "failed").length;
  const message = kind.kind === "waiting" || kind.kind === "unmatched" ? undefined : latest.message;
  return { ...kind, count: items.length, stopped, oldest: { id, receivedAt }, message, isPartial };
}

/** An event that is being tried again, or that was replayed a moment ago, is not failing until that attempt does. */
export function causesOfEvents(unfinished: readonly EventItem[], isPartial: boolean): Cause[] {
  const failing = unfinished.flatMap((event) => {
    const failure = (event.state === "dead" || event.state === "retrying") && event.failures?.at(-1);
    return failure ? { event, failure } : [];
  });
  const waiting = unfinished.filter(({ state }) => state === "waiting");
  return [
    ...byName(failing, ({ failure }) => causeNames(failure)).map(([name, group]) => {
      const events = group.map(({ event }) => event) as Group<EventItem>;
      return causeOf({ kind: "failing", name, errorClass: group[0].failure.errorClass }, events, isPartial);
    }),
    ...groupsOf(waiting, ({ waitingFor }) => `${waitingFor}`).map(([, events]) =>
      causeOf({ kind: "waiting", waitingFor: events[0].waitingFor, purchases: purchasesIn(events) }, events, isPartial),
    ),
  ];
}

/** A job is the user's code, and can have two bugs. A destination that is down answers in several ways. */
function namesOfRow(row: OutboxRow): [string, string] {
  const last = row.kind === "job" && row.state !== "held" ? row.attempts.at(-1) : undefined;
  const wide = `${targetId(row)} ${row.state === "held"} ${last?.errorClass}`;
  return [wide, `${wide} ${gistOf(last?.answer)}`];
}

/** Of the outbox's rows, and of the events that named nothing in the catalog. */
export async function readOtherCauses({ table, outbox }: OperatorContext): Promise<Cause[]> {
  const [[unmatched, hasMore], ...read] = await Promise.all([
    firstOf(searchEvents(table, { states: ["unmatched"] }), MAX_READ),
    ...(["failed", "held", "retrying"] as const).map((state) =>
      firstOf(listRows(outbox, { states: [state] }), MAX_READ),
    ),
  ]);
  const [rows, isPartial] = [read.flatMap(([found]) => found), read.some(([, more]) => more)];
  return [
    ...byName(rows, namesOfRow).map(([, group]) => {
      const [{ kind, target, state }] = group;
      const ofReceiver = rows.filter((row) => row.kind === kind && row.target === target && row.state !== "held");
      const ids = state !== "held" && ofReceiver.length > group.length ? group.map(({ id }) => id) : undefined;
      return causeOf({ kind: state === "held" ? state : "rows", receiver: { kind, target }, ids }, group, isPartial);
    }),
    ...groupsOf(unmatched, () => "").map(([, events]) =>
      causeOf({ kind: "unmatched", purchases: purchasesIn(events) }, events, hasMore),
    ),
  ];
}

import type { EventItem, Failure } from "../../inbox/event-item.js";
import type { OutboxRow } from "../../outbox/rows.js";
import { targetId } from "../../outbox/targets.js";
import { groupedBy } from "../bulk.js";
import type { Tone } from "../change.js";
import type { Action } from "../context.js";
import { failureText, grouped, LACKS } from "../phrases.js";
import { causeNames, gistOf } from "./cause-names.js";
import { attemptText } from "./standing.js";
import { REMEDIES } from "./trail/advice.js";

// Unfinished work, grouped by what holds it up, since one remedy serves a whole group.

/** More messages than this from one place are one bug's, which words its message by the buyer. */
const MAX_MESSAGES_PER_PLACE = 3;

/** One cause of trouble. It is `bad` if it will not go away by itself. */
export interface Concern {
  readonly tone: Tone;
  readonly title: string;
  readonly remedy: string;
  /** What the latest failure said. */
  readonly message?: string;
  readonly since?: number;
  readonly steps: readonly Action[];
}

/** Oldest first. */
type Group<Each> = [Each, ...Each[]];
/** Writes a count, which may be too low if there were more than were read. */
type Count = (count: number, one: string, more: string) => string;

const counter =
  (isPartial: boolean): Count =>
  (count, one, more) =>
    `${grouped(count)}${isPartial ? " or more" : ""} ${count === 1 ? one : more}`;

function groupsOf<Each extends EventItem | OutboxRow>(
  items: readonly Each[],
  keyOf: (each: Each) => string,
): [string, Group<Each>][] {
  const oldestFirst = items.toSorted((a, b) => a.receivedAt - b.receivedAt);
  return [...groupedBy(oldestFirst, keyOf)].sort(([, a], [, b]) => b.length - a.length) as [string, Group<Each>][];
}

/** By the wide name, and within it by the narrow one unless that gives too many. */
function byName<Each extends EventItem | OutboxRow>(
  items: readonly Each[],
  namesOf: (each: Each) => [string, string],
): [string, Group<Each>][] {
  return groupsOf(items, (each) => namesOf(each)[0]).flatMap((wide) => {
    const narrow = groupsOf(wide[1], (each) => namesOf(each)[1]);
    return narrow.length <= MAX_MESSAGES_PER_PLACE ? narrow : [wide];
  });
}

const latestOf = <Each extends { at: number }>(all: Each[]): Each | undefined => all.sort((a, b) => a.at - b.at).at(-1);
const mayFollow = (count: number): string => (count > 0 ? `, and ${grouped(count)} more may follow` : "");

function ofFailing(error: string, events: Group<EventItem>, many: Count): Concern {
  const [{ id, receivedAt: since }] = events;
  const latest = latestOf(events.flatMap(({ failures = [] }) => failures));
  const dead = events.filter(({ state }) => state === "dead").length;
  const state = dead > 0 ? "dead" : "retrying";
  const open: Action = events.length > 1 ? { action: "listEvents", state, error } : { action: "show", id };
  const common = { since, message: latest && failureText(latest) };
  if (dead === 0) {
    const remedy = "The retries go on by themselves. If the cause is yours, fix it before the attempts run out.";
    return {
      ...common,
      tone: "warn",
      title: `${many(events.length, "event is", "events are")} failing`,
      remedy,
      steps: [open],
    };
  }
  return {
    ...common,
    tone: "bad",
    title: `${many(dead, "event has", "events have")} failed for good${mayFollow(events.length - dead)}`,
    remedy: "Nothing has taken effect. Fix the cause, and replay.",
    steps: [open, { action: "replay", state: "dead,retrying", error }],
  };
}

/** Of events that wait for one fact, or that named nothing in the catalog. */
function ofUngranted(events: Group<EventItem>, many: Count): Concern {
  const [{ id, receivedAt: since, state, waitingFor: lack = "account" }] = events;
  // The events of one payment or subscription share a queue group.
  const purchases = new Set(events.map(({ group }) => group)).size;
  const open = (state: string): Action => (purchases > 1 ? { action: "listEvents", state } : { action: "show", id });
  if (state !== "waiting") {
    const title = `${many(purchases, "purchase names", "purchases name")} nothing in the catalog`;
    const remedy = "That is right for a sale that gives no credits or access. Otherwise add its price, and replay it.";
    return { tone: "plain", title, remedy, since, steps: [open("unmatched")] };
  }
  const title = `${many(purchases, "purchase waits", "purchases wait")}: ${LACKS[lack]}`;
  const { remedy, askFor } = REMEDIES[lack];
  return {
    tone: "warn",
    title,
    remedy: `${remedy}.`,
    since,
    steps: askFor ? [open(state)] : [open(state), { action: "storeKey" }],
  };
}

/** An event that is being tried again, or that was replayed a moment ago, is not failing until that attempt does. */
export function concernsOfEvents(events: readonly EventItem[], isPartial: boolean): Concern[] {
  const many = counter(isPartial);
  const failing = events.filter(
    ({ state, failures }) => (state === "dead" || state === "retrying") && failures?.length,
  );
  const ungranted = events.filter(({ state, outcome }) =>
    state === "processed" ? outcome === "unmatched" : state === "waiting",
  );
  const namesOf = ({ failures }: EventItem): [string, string] => causeNames(failures?.at(-1) as Failure);
  return [
    ...byName(failing, namesOf).map(([name, group]) => ofFailing(name, group, many)),
    ...groupsOf(ungranted, ({ state, waitingFor }) => (state === "waiting" ? `${waitingFor}` : state)).map(
      ([, group]) => ofUngranted(group, many),
    ),
  ];
}

/** A job is the user's code, and can have two bugs. A destination that is down answers in several ways. */
function namesOfRow(row: OutboxRow): [string, string] {
  const last = row.kind === "job" && row.state !== "held" ? row.attempts.at(-1) : undefined;
  const wide = `${targetId(row)} ${row.state === "held"} ${last?.errorClass}`;
  return [wide, `${wide} ${gistOf(last?.answer)}`];
}

function ofRows(rows: Group<OutboxRow>, all: readonly OutboxRow[], many: Count): Concern {
  const [{ id, kind, target, state, receivedAt: since }] = rows;
  const latest = latestOf(rows.flatMap(({ attempts }) => attempts));
  const failed = rows.filter((row) => row.state === "failed").length;
  const what = `${many(failed || rows.length, kind, `${kind}s`)} ${kind === "job" ? "named" : "to"} ${target}`;
  const list: Action = { action: "listRows", state: failed > 0 ? "failed" : state, kind, target };
  const open: Action = rows.length > 1 ? list : { action: "showRow", id };
  const common = { since, message: latest && attemptText(latest), steps: [open] };
  if (state === "held") {
    return {
      ...common,
      tone: "bad",
      title: `${what} may have acted`,
      remedy: "Look each up there, then resend or dismiss it.",
    };
  }
  if (failed === 0)
    return { ...common, tone: "warn", title: `${what} failed so far`, remedy: "The retries go on by themselves." };
  // A filter would take the receiver's rows of another cause too.
  const hasOthers = all.some(
    (row) => targetId(row) === targetId(rows[0]) && row.state !== "held" && !rows.includes(row),
  );
  const chosen = hasOthers ? { ids: rows.map((row) => row.id) } : { state: "failed,retrying", kind, target };
  return {
    ...common,
    tone: "bad",
    title: `${what} failed for good${mayFollow(rows.length - failed)}`,
    remedy: `Fix the ${kind === "job" ? "job" : "receiver"}, and resend.`,
    steps: [open, { action: "resend", ...chosen }],
  };
}

export function concernsOfRows(rows: readonly OutboxRow[], isPartial: boolean): Concern[] {
  return byName(rows, namesOfRow).map(([, group]) => ofRows(group, rows, counter(isPartial)));
}

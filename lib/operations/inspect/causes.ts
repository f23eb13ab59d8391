import type { EventItem, Failure } from "../../inbox/event-item.js";
import type { Attempt, OutboxRow } from "../../outbox/rows.js";
import { targetId } from "../../outbox/targets.js";
import { groupedBy } from "../bulk.js";
import type { Tone } from "../change.js";
import type { Action } from "../context.js";
import { counted, failureText, grouped, LACKS } from "../phrases.js";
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

type Item = EventItem | OutboxRow;
/** Oldest first. */
type Group<Each> = [Each, ...Each[]];

/** A count may be too low, if there were more than were read. */
const many = (count: number, noun: string, plural: string, isPartial: boolean): string =>
  isPartial ? `${grouped(count)} or more ${plural}` : counted(count, noun, plural);

/** The largest first. */
function groupsOf<Each extends Item>(items: Each[], keyOf: (each: Each) => string): [string, Group<Each>][] {
  const oldestFirst = items.toSorted((a, b) => a.receivedAt - b.receivedAt);
  return [...groupedBy(oldestFirst, keyOf)].sort(([, a], [, b]) => b.length - a.length) as [string, Group<Each>][];
}

/** By the wide name, and within it by the narrow one unless that gives too many. */
function byName<Each extends Item>(items: Each[], namesOf: (each: Each) => [string, string]): [string, Group<Each>][] {
  return groupsOf(items, (each) => namesOf(each)[0]).flatMap((wide) => {
    const narrow = groupsOf(wide[1], (each) => namesOf(each)[1]);
    return narrow.length <= MAX_MESSAGES_PER_PLACE ? narrow : [wide];
  });
}

const hasStopped = ({ state }: Item): boolean => state === "dead" || state === "failed";

function latestFailureIn(items: readonly Item[]): string | undefined {
  const failures = items.flatMap<Attempt | Failure>((each) =>
    "target" in each ? each.attempts : (each.failures ?? []),
  );
  const latest = failures.sort((a, b) => a.at - b.at).at(-1);
  return latest && ("outcome" in latest ? attemptText(latest) : failureText(latest));
}

/** Of events or rows that fail for one cause. `name` names so many of them. */
function ofFailing(items: Group<Item>, name: (count: number) => string, open: Action, retry: Action): Concern {
  const common = { since: items[0].receivedAt, message: latestFailureIn(items) };
  const stopped = items.filter(hasStopped).length;
  if (stopped === 0) {
    const remedy = "The retries go on by themselves. If the cause is yours, fix it before the attempts run out.";
    return { ...common, tone: "warn", title: `${name(items.length)} failed so far`, remedy, steps: [open] };
  }
  const others = items.length > stopped ? `, and ${grouped(items.length - stopped)} more may follow` : "";
  const title = `${name(stopped)} failed for good${others}`;
  return { ...common, tone: "bad", title, remedy: `Fix the cause, and ${retry.action}.`, steps: [open, retry] };
}

/** Of events that wait for one fact, or that named nothing in the catalog. */
function ofUngranted(events: Group<EventItem>, isPartial: boolean): Concern {
  const [{ id, receivedAt: since, state, waitingFor }] = events;
  // The events of one payment or subscription share a queue group.
  const purchases = new Set(events.map(({ group }) => group)).size;
  const open = (state: string): Action => (purchases > 1 ? { action: "listEvents", state } : { action: "show", id });
  if (state !== "waiting" || !waitingFor) {
    const title = `${many(purchases, "purchase names", "purchases name", isPartial)} nothing in the catalog`;
    const remedy = "That is right for a sale that gives no credits or access. Otherwise add its price, and replay it.";
    return { tone: "plain", title, remedy, since, steps: [open("unmatched")] };
  }
  const title = `${many(purchases, "purchase waits", "purchases wait", isPartial)}: ${LACKS[waitingFor]}`;
  const { remedy, askFor } = REMEDIES[waitingFor];
  const steps: Action[] = askFor ? [open(state)] : [open(state), { action: "storeKey" }];
  return {
    tone: "warn",
    title,
    remedy: `${remedy}.${askFor ? " Until then the buyer has nothing." : ""}`,
    since,
    steps,
  };
}

/**
 * Of unfinished or unmatched events. One that is being tried again, or that was replayed a moment ago, is not failing
 * until that attempt does.
 */
export function concernsOfEvents(events: readonly EventItem[], isPartial: boolean): Concern[] {
  const failing = events.filter(({ state, failures }) => ["dead", "retrying"].includes(state) && failures?.length);
  const causes = byName(failing, ({ failures }) => causeNames(failures?.at(-1) as Failure)).map(([error, group]) => {
    const name = (count: number): string => many(count, "event has", "events have", isPartial);
    const list: Action = { action: "listEvents", state: group.some(hasStopped) ? "dead" : "retrying", error };
    const open: Action = group.length > 1 ? list : { action: "show", id: group[0].id };
    return ofFailing(group, name, open, { action: "replay", state: "dead,retrying", error });
  });
  const ungranted = events.filter(
    ({ state, waitingFor }) => state === "processed" || (state === "waiting" && waitingFor),
  );
  const lacks = groupsOf(ungranted, ({ state, waitingFor }) => (state === "waiting" ? `${waitingFor}` : state));
  return [...causes, ...lacks.map(([, group]) => ofUngranted(group, isPartial))];
}

/** A job is the user's code, and can have two bugs. A destination that is down answers in several ways. */
function namesOfRow(row: OutboxRow): [string, string] {
  const last = row.kind === "job" && row.state !== "held" ? row.attempts.at(-1) : undefined;
  const wide = `${targetId(row)} ${row.state === "held"} ${last?.errorClass}`;
  return [wide, `${wide} ${gistOf(last?.answer)}`];
}

export function concernsOfRows(all: OutboxRow[], isPartial: boolean): Concern[] {
  return byName(all, namesOfRow).map(([, rows]) => {
    const [{ id, kind, target, state, receivedAt: since }] = rows;
    const whose = `${kind === "job" ? "named" : "to"} ${target}`;
    const name = (count: number): string => `${many(count, kind, `${kind}s`, isPartial)} ${whose}`;
    const list: Action = { action: "listRows", state: rows.some(hasStopped) ? "failed" : state, kind, target };
    const open: Action = rows.length > 1 ? list : { action: "showRow", id };
    if (state === "held") {
      const [title, remedy] = [`${name(rows.length)} may have acted`, "Look each up there, then resend or dismiss it."];
      return { tone: "bad", title, remedy, since, message: latestFailureIn(rows), steps: [open] };
    }
    // A filter would take the receiver's rows of another cause too.
    const ofReceiver = all.filter((row) => row.kind === kind && row.target === target && row.state !== "held");
    const ids = ofReceiver.length > rows.length ? rows.map((row) => row.id) : undefined;
    return ofFailing(rows, name, open, { action: "resend", state: "failed,retrying", kind, target, ids });
  });
}

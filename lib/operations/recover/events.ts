import * as v from "valibot";
import { getItems, type Table } from "../../aws/table.js";
import { type EventItem, eventKey, unpacked } from "../../inbox/event-item.js";
import { dismiss as dismissEvent, isDismissible, replay as replayEvent } from "../../inbox/interventions.js";
import { firstOf, Tally } from "../bulk.js";
import { change, type Plan, those } from "../change.js";
import { RATES } from "../choices.js";
import type { OperatorContext, Report } from "../context.js";
import { shownAs } from "../correct/preview-accounts.js";
import { eventFilter, ids, rate } from "../inputs.js";
import { type EventFilter, lookalikesOf, searchEvents } from "../inspect/search.js";
import { recordChange, selectionText } from "../journal.js";
import { type Queued, runEvents } from "../moved.js";
import { counted, resultOf, timeText } from "../phrases.js";
import { Refusal } from "../refusal.js";
import { filterIn } from "../times.js";
import { previewReplay } from "./preview-replay.js";
import { CLEARS_LETTERS, clearDeadLetters } from "./queues.js";

/** A busy subscription has many rightful updates. */
const MAX_LOOKALIKES = 10;
/** Each is decided on what the one before has left, so they cannot be done side by side. */
const MAX_PREVIEWED = 500;

export interface FoundEvent {
  /** Without its payload. */
  readonly event: EventItem;
  readonly lookalikes: readonly string[];
}

/** Newest first. */
export async function listEvents(
  { table, timeZone }: OperatorContext,
  query: EventFilter & { readonly limit: number; readonly lookalikesOnly?: boolean },
  report: Report = () => undefined,
): Promise<{ found: FoundEvent[]; more: boolean }> {
  const found: FoundEvent[] = [];
  let more = false;
  for await (const event of searchEvents(table, query)) {
    report(`Found ${found.length}, and reached ${timeText(event.receivedAt, timeZone)}`);
    const [lookalikes] = await firstOf(lookalikesOf(table, event), MAX_LOOKALIKES);
    if (query.lookalikesOnly && lookalikes.length === 0) continue;
    more = found.length === query.limit;
    if (more) break;
    found.push({ event: { ...event, payload: new Uint8Array() }, lookalikes });
  }
  return { found: found.sort((a, b) => b.event.receivedAt - a.event.receivedAt), more };
}

/** All or nothing, so that a mistyped id does not leave the user guessing which of the others ran. */
export async function eventsWith(table: Table, ids: readonly string[]): Promise<[EventItem, ...EventItem[]]> {
  const [first, ...rest] = await getItems<EventItem>(table, ids.map(eventKey));
  const stored = new Set([first?.id, ...rest.map(({ id }) => id)]);
  const unknown = ids.filter((id) => !stored.has(id));
  if (first && unknown.length === 0) return [first, ...rest];
  const next = [
    { action: "previewBackfill", why: "It has not arrived, or it has expired. Look for missed events:" } as const,
  ];
  throw new Refusal("not_found", `No stored event has the id ${unknown.join(" or ")}. Nothing changed.`, { next });
}

/** The event as it was delivered. */
export async function readPayload({ table }: OperatorContext, id: string): Promise<{ body: object; note?: string }> {
  const { body, object } = unpacked((await eventsWith(table, [id]))[0]);
  return object ? { body } : { body, note: "Its object is not stored: it is thin, was too large, or has been erased." };
}

/** Those that the consumer is at work on would never hold still, and a replay only hurries them. */
const restingStateOf = (event: EventItem): unknown =>
  event.state === "processed" || event.state === "dead"
    ? [event.state, event.processedAt, event.replayedAt]
    : undefined;

export const replay = change(
  { ids, ...eventFilter, rate: rate(RATES.usual), wait: v.optional(v.boolean(), true) },
  async (context, { ids, rate, wait, ...input }, report) => {
    const { table, inbox } = context;
    const filter = filterIn(context, input);
    if (ids.length > 0 === Object.values(filter).some((part) => part !== undefined)) {
      throw new Refusal("usage", "Give either the events' ids or a filter, such as the state dead.");
    }
    async function planOf(events: Iterable<EventItem> | AsyncIterable<EventItem>, report: Report): Promise<Plan> {
      const [before, chosen, first] = [new Tally(), new Map<string, unknown>(), [] as EventItem[]];
      for await (const event of events) {
        if (chosen.has(event.id)) continue;
        before.add(resultOf(event));
        if (first.length < MAX_PREVIEWED) first.push(event);
        report(`Found ${chosen.set(event.id, restingStateOf(event)).size}`);
      }
      const found = { found: chosen.size, before, after: {}, troubled: [] };
      if (chosen.size === 0) return { headline: "No stored event matches.", data: found };
      const { accounts, known } = await previewReplay(context, first, report);
      const [shown, unknown] = [shownAs(accounts, context), chosen.size - known];
      const why = chosen.size > MAX_PREVIEWED ? `a preview takes ${MAX_PREVIEWED}` : "what would happen cannot be told";
      const clearsLetters = wait && before.of("dead") > 0;
      const what = `${counted(chosen.size, "event")} (${before})`;
      return {
        ...shown,
        headline: `Would replay ${what}.`,
        notes: those(
          ...(unknown > 0 && accounts.length === 0 ? [] : shown.notes),
          unknown > 0 && `The balances leave out ${counted(unknown, "event")}: ${why}.`,
          "A replay uses the deployed configuration. No effect repeats: only what is missing is posted.",
          clearsLetters && CLEARS_LETTERS,
        ),
        data: { ...found, accounts },
        basis: { ...Object.fromEntries([...chosen].filter(([, state]) => state)), ...shown.basis },
        again: (tell) => planOf(eventsInTurn(table, [...chosen.keys()]), tell),
        label: `Replay ${counted(chosen.size, "event")}`,
        async apply(tell) {
          await recordChange(context, { action: "replay", detail: selectionText(ids.length > 0 ? ids : filter) });
          const queue = async (id: string): Promise<Queued> => [await replayEvent(inbox, id)].filter(() => wait);
          const options = { rate, accounts: wait ? accounts : [], report: tell };
          const ran = await runEvents(context, [...chosen.keys()], queue, options);
          const { results: after, ...rest } = ran.data;
          // A second message for an event that still fails would use up its attempts twice as fast.
          const haveEnded = clearsLetters && after.of("retrying", "queued") === 0;
          return {
            ...ran,
            ...(haveEnded && (await clearDeadLetters(context, tell))),
            headline: wait ? `Replayed ${what}. Now: ${after}.` : `Queued ${what}.`,
            data: { ...found, accounts, after, ...rest },
          };
        },
      };
    }
    return planOf(ids.length > 0 ? await eventsWith(table, ids) : searchEvents(table, filter), report);
  },
);

/** In the order given, and never all their payloads at once. */
async function* eventsInTurn(table: Table, ids: readonly string[]): AsyncGenerator<EventItem> {
  for (let start = 0; start < ids.length; start += MAX_PREVIEWED) {
    const batch = ids.slice(start, start + MAX_PREVIEWED);
    const events = new Map((await getItems<EventItem>(table, batch.map(eventKey))).map((each) => [each.id, each]));
    yield* batch.flatMap((id) => events.get(id) ?? []);
  }
}

/** By id alone: each may be somebody's payment, so each deserves a look first. */
export const dismiss = change({ ids }, async (context, { ids }) => {
  if (ids.length === 0) throw new Refusal("usage", "Give the events' ids.");
  const events = await eventsWith(context.table, ids);
  const other = events.find((event) => !isDismissible(event));
  if (other) {
    const rule = "only a dead or waiting event can be dismissed";
    throw new Refusal("usage", `${other.id} is ${other.state}, and ${rule}. Nothing changed.`);
  }
  const hasDead = events.some(({ state }) => state === "dead");
  return {
    headline: `Would give up on ${counted(events.length, "event")}.`,
    tone: "bad",
    warnings: ["If it is somebody's payment, they get nothing for it, and no alarm says so again."],
    notes: those("A replay can still run it, until it expires.", hasDead && CLEARS_LETTERS),
    data: {},
    basis: Object.fromEntries(events.map(({ id, state, waitingFor }) => [id, [state, waitingFor]])),
    label: "Dismiss",
    async apply(tell) {
      const movedOn: string[] = [];
      for (const event of events) {
        await recordChange(context, { action: "dismiss", objectId: event.objectId, detail: event.id });
        if (!(await dismissEvent(context.table, event, context.inbox.now()))) movedOn.push(event.id);
      }
      const dismissed = events.length - movedOn.length;
      const { notes = [], next } = hasDead ? await clearDeadLetters(context, tell) : {};
      return {
        headline: `Dismissed ${counted(dismissed, "event")}.`,
        notes: [...movedOn.map((id) => `${id} changed meanwhile, and was left alone.`), ...notes],
        next,
        data: { dismissed, movedOn },
        ending: movedOn.length > 0 && "problems",
      };
    },
  };
});

import * as v from "valibot";
import { getItems, type Table } from "../../../aws/table.js";
import { type EventItem, eventKey, readEvent } from "../../../inbox/event-item.js";
import { isDismissible } from "../../../inbox/interventions.js";
import { listRows } from "../../../outbox/list.js";
import { readRow } from "../../../outbox/rows.js";
import { paced, Tally } from "../../bulk.js";
import { change, type Outcome, tableOf, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { NextStep, OperatorContext } from "../../context.js";
import { email, id, ids, period, rate, storedId } from "../../inputs.js";
import { type EventFilter, searchEvents } from "../../inspect/search.js";
import { recordChange, selectionText } from "../../journal.js";
import { counted, some } from "../../phrases.js";
import { Refusal } from "../../refusal.js";
import { rangeIn } from "../../times.js";
import { type Erasure, eraseInFormerTable, eraseItem, MAX_UNFINISHED_LISTED } from "./item.js";
import { allForwarded, type Chosen } from "./metadata.js";
import { findPerson } from "./person.js";
import type { Leftover } from "./selection.js";

const chosen = (kind: Chosen["kind"], { id, receivedAt }: Omit<Chosen, "kind">): Chosen => ({ kind, id, receivedAt });

/** All are looked up first, since an erasure cannot be undone. */
async function byIds(table: Table, ids: readonly string[]): Promise<Chosen[]> {
  const found: Chosen[] = [];
  for (const id of ids) {
    const event = await readEvent(table, id);
    const item = event ?? (await readRow(table, id));
    const hint = "Nothing was erased. A Stripe object or an account is given by its flag.";
    if (!item) throw new Refusal("not_found", `No event or outbox row has the id ${id}. ${hint}`);
    found.push(chosen(event ? "events" : "rows", item));
  }
  return found;
}

async function* byTime({ table, outbox }: OperatorContext, range: EventFilter): AsyncGenerator<Chosen> {
  for await (const event of searchEvents(table, range)) yield chosen("events", event);
  for await (const row of listRows(outbox)) yield chosen("rows", row);
  for await (const record of allForwarded(table)) yield chosen(record.kind, record);
}

type Found = Chosen & { result: Erasure };

/** An event that waits for an account may do so for good, and keeps its data until somebody gives up on it. */
async function waysToFinish(table: Table, ids: readonly string[]): Promise<NextStep[]> {
  const events = await getItems<EventItem>(table, ids.map(eventKey));
  const eventIds = events.filter(isDismissible).map(({ id }) => id);
  const others = ids.filter((id) => !eventIds.includes(id)).slice(0, 1);
  const why = "If the buyer is owed nothing for what waits or is dead, give up on it, and erase again:";
  return [
    ...(eventIds.length > 0 ? [{ action: "dismiss", ids: eventIds, why } as const] : []),
    ...others.map((id) => ({ action: "show", id, why: "Let the work finish, and erase again:" }) as const),
  ];
}

/** `left` is what mentions the person, and stays. */
async function outcomeOf(
  table: Table,
  verb: string,
  found: readonly Found[],
  left: readonly Leftover[],
): Promise<Outcome> {
  const counts = { events: new Tally(), rows: new Tally(), records: new Tally() };
  for (const { kind, result } of found) counts[kind === "events" || kind === "rows" ? kind : "records"].add(result);
  const idsOf = (wanted: Erasure): string[] => found.flatMap(({ id, result }) => (result === wanted ? id : []));
  const records = counts.records.of("erased");
  const ofRecords = records > 0 ? `, and the forwarded metadata of ${counted(records, "payment")}` : "";
  const what = `${counted(counts.events.of("erased"), "event")} and ${counted(counts.rows.of("erased"), "outbox row")}`;
  const waiting = idsOf("unfinished");
  const staying = [...waiting.map((id) => ({ id, why: "it is unfinished, and still needs its data" })), ...left];
  const ofNothing =
    staying.length === 0 ? "Nothing is left to erase." : `Nothing can be erased${waiting.length > 0 ? " yet" : ""}.`;
  const ofStaying = staying.length > 0 ? ` ${counted(staying.length, "item is", "items are")} left alone.` : "";
  const unfinished = waiting.slice(0, MAX_UNFINISHED_LISTED);
  return {
    headline: idsOf("erased").length > 0 ? `${verb} ${what}${ofRecords}.${ofStaying}` : ofNothing,
    tables: tableOf(
      ["Left alone", "Why"],
      staying.map(({ id, why }) => [{ id }, why]),
    ),
    next: await waysToFinish(table, unfinished),
    data: { ...counts, unfinished, left },
    ending: waiting.length > 0 && "problems",
  };
}

const SELECTORS = { object: v.optional(id), account: v.optional(storedId), email: v.optional(email), ...period };

export const eraseData = change({ ids, ...SELECTORS, rate: rate(RATES.erase) }, async (context, input, report) => {
  const { ids, object: objectId, account, email, since, until } = input;
  if (ids.length > 0 === ((objectId ?? account ?? email ?? since ?? until) !== undefined)) {
    throw new Refusal("usage", "Give either ids, or an object, an account, an e-mail address or a period.");
  }
  if ([objectId, account, email].filter((each) => each !== undefined).length > 1) {
    throw new Refusal("usage", "Give only one of an object, an account and an e-mail address.");
  }
  const { table } = context;
  const [id, range] = [objectId ?? account ?? email, rangeIn(context, input)];
  const { sinceMs = 0, untilMs = Infinity } = range;
  const person = id === undefined ? undefined : await findPerson(context, { account, email, objectId }, report);
  const [left, known] = [[...(person?.left.values() ?? [])], person?.clues.own ?? []];
  const chosen = person?.chosen.values() ?? (ids.length > 0 ? await byIds(table, ids) : byTime(context, range));
  const found: Found[] = [];
  for await (const each of chosen) {
    if (each.receivedAt < sinceMs || each.receivedAt >= untilMs) continue;
    found.push({ ...each, result: await eraseItem(table, each, "try") });
    report(`Found ${found.length}`);
  }
  if (id !== undefined && found.length + left.length === 0) {
    const next = [{ action: "show", id, why: `For the ids that ${id} leads to:` } as const];
    throw new Refusal("not_found", "No stored event or outbox row matches.", { next });
  }
  const erasable = found.filter(({ result }) => result === "erased");
  return {
    ...(await outcomeOf(table, "Would erase", found, left)),
    notes: those(
      known.length > 0 && `It takes these to be the person's own: ${some(known)}.`,
      erasable.length > 0 &&
        "Stripe's payloads, the jobs' data and forwarded metadata go for good. Ids, amounts and entries stay, so no balance changes.",
      email === undefined && left.length > 0 && "If what is left alone is this person's too, erase by their address.",
    ),
    basis: Object.fromEntries(erasable.map(({ kind, id }) => [`${kind} ${id}`, true])),
    ...(erasable.length > 0 && { tone: "bad", label: "Erase for good" }),
    async apply(tell) {
      // The journal is kept for good, so it must not name the address.
      const detail = selectionText({ ids, account, email: email && "(not kept)", objectId, ...range });
      await recordChange(context, { action: "erase", detail, account: (since ?? until) ? undefined : account });
      const done = found.filter(({ result }) => result !== "erased");
      for await (const each of paced(erasable, input.rate, "Erased", tell)) {
        done.push({ ...each, result: await eraseItem(table, each) });
      }
      const finished = done.filter(({ result }) => result !== "unfinished");
      const former = await eraseInFormerTable(table, finished);
      const why = "a restore has replaced this table, and it could not be erased: delete it";
      return outcomeOf(table, "Erased", done, former ? [...left, { id: former, why }] : left);
    },
  };
});

import * as v from "valibot";
import type { Table } from "../../../aws/table.js";
import { readEvent } from "../../../inbox/event-item.js";
import { listRows } from "../../../outbox/list.js";
import { readRow } from "../../../outbox/rows.js";
import { pacer, Tally } from "../../bulk.js";
import { change, type Outcome, tableOf, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { OperatorContext } from "../../context.js";
import { email, id, ids, period, rate, storedId } from "../../inputs.js";
import { type EventFilter, searchEvents } from "../../inspect/search.js";
import { leadsFrom } from "../../inspect/trail/leads.js";
import { recordChange, selectionText } from "../../journal.js";
import { counted } from "../../phrases.js";
import { Refusal } from "../../refusal.js";
import { rangeIn } from "../../times.js";
import { type Erasure, eraseItem, MAX_UNFINISHED_LISTED } from "./item.js";
import { allForwarded } from "./metadata.js";
import { findPerson } from "./person.js";
import { type Chosen, type Leftover, Selection } from "./selection.js";

/** The events and rows with these ids, or else those of an account, an address, a purchase or of anyone, within the times. */
interface EraseSelection extends Pick<EventFilter, "objectId" | "sinceMs" | "untilMs"> {
  readonly ids: readonly string[];
  readonly account?: string;
  readonly email?: string;
}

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

async function select(
  context: OperatorContext,
  { ids, account, email, objectId, ...range }: EraseSelection,
  searched: () => void,
): Promise<{ chosen: Iterable<Chosen> | AsyncIterable<Chosen>; left?: Leftover[] }> {
  const { table } = context;
  if (ids.length > 0) return { chosen: await byIds(table, ids) };
  if ((account ?? email ?? objectId) === undefined) return { chosen: byTime(context, range) };
  const found = objectId === undefined ? await findPerson(context, { account, email }, searched) : new Selection(table);
  if (objectId !== undefined) await found.addPurchase(await leadsFrom(table, objectId));
  return { chosen: found.chosen.values(), left: [...found.left.values()] };
}

type Found = Chosen & { result: Erasure };

/** `left` is what mentions the person, and stays. */
function outcomeOf(verb: string, found: readonly Found[], left: readonly Leftover[]): Outcome {
  const counts = { events: new Tally(), rows: new Tally(), records: new Tally() };
  for (const { kind, result } of found) counts[kind === "events" || kind === "rows" ? kind : "records"].add(result);
  const text = (result: Erasure): string =>
    `${counted(counts.events.of(result), "event")} and ${counted(counts.rows.of(result), "outbox row")}`;
  const clean = counts.events.of("clean") + counts.rows.of("clean");
  const records = counts.records.of("erased");
  const ofRecords = records > 0 ? `, and the forwarded metadata of ${counted(records, "payment")}` : "";
  const unfinished = found
    .flatMap(({ id, result }) => (result === "unfinished" ? id : []))
    .slice(0, MAX_UNFINISHED_LISTED);
  const rows = [...left, ...unfinished.map((id) => ({ id, why: "it is unfinished" }))].map(({ id, why }) => [
    { id },
    why,
  ]);
  const why = `Left ${text("unfinished")} that are unfinished, and need their data. Finish them, and erase again:`;
  return {
    headline: those(`${verb} ${text("erased")}${ofRecords}.`, clean > 0 && `${clean} had nothing to erase.`).join(" "),
    tables: tableOf(["Left alone", "Why"], rows),
    next: unfinished.slice(0, 1).map((id) => ({ action: "show", id, why })),
    data: { ...counts, unfinished, left },
    ending: unfinished.length > 0 && "problems",
  };
}

const SELECTORS = { object: v.optional(id), account: v.optional(storedId), email: v.optional(email), ...period };

export const eraseData = change({ ids, ...SELECTORS, rate: rate(RATES.erase) }, async (context, input, report) => {
  const { ids, object: objectId, account, email, since, until } = input;
  if (ids.length > 0 === ((objectId ?? account ?? email ?? since ?? until) !== undefined)) {
    throw new Refusal("usage", "Give either ids, or an object, an account, an e-mail address or a period.");
  }
  const selection = { ids, account, email, objectId, ...rangeIn(context, input) };
  const { sinceMs = 0, untilMs = Infinity } = selection;
  const { chosen, left = [] } = await select(context, selection, () => report("Searching"));
  const found: Found[] = [];
  for await (const each of chosen) {
    if (each.receivedAt < sinceMs || each.receivedAt >= untilMs) continue;
    found.push({ ...each, result: await eraseItem(context.table, each, true) });
    report(`Found ${found.length}`);
  }
  const id = objectId ?? account ?? email;
  if (id !== undefined && found.length + left.length === 0) {
    const next = [{ action: "show", id, why: `For the ids that ${id} leads to:` } as const];
    throw new Refusal("not_found", "No stored event or outbox row matches.", { next });
  }
  const erasable = found.filter(({ result }) => result === "erased");
  return {
    ...outcomeOf("Would erase", found, left),
    notes: [
      "Stripe's payloads, the jobs' data and forwarded metadata go for good. Ids, amounts and entries stay, so no balance changes.",
    ],
    basis: Object.fromEntries(erasable.map(({ kind, id }) => [`${kind} ${id}`, true])),
    ...(erasable.length > 0 && { tone: "bad", label: "Erase for good" }),
    async apply(tell) {
      // The journal is kept for good, so it must not name the address.
      const detail = selectionText({ ...selection, email: email && "(not kept)" });
      await recordChange(context, { action: "erase", detail });
      const pace = pacer(input.rate);
      const done = found.filter(({ result }) => result !== "erased");
      for (const [position, each] of erasable.entries()) {
        await pace();
        done.push({ ...each, result: await eraseItem(context.table, each) });
        tell(`Erased ${position + 1}`, position / erasable.length);
      }
      return outcomeOf("Erased", done, left);
    },
  };
});

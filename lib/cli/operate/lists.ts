import { eventView } from "../../api/events.js";
import { eventFilter, flag, id, limit, period, rowFilter } from "../../operations/inputs.js";
import { attemptText, standingOfRow } from "../../operations/inspect/standing.js";
import { changeRow, changeView, listChanges } from "../../operations/journal.js";
import { iso, reasonOf, resultOf, timeText } from "../../operations/phrases.js";
import { type FoundEvent, listEvents, readPayload } from "../../operations/recover/events.js";
import { findRow, searchRows } from "../../operations/recover/outbox.js";
import { filterIn, rangeIn } from "../../operations/times.js";
import { hasErasedData, type OutboxRow } from "../../outbox/rows.js";
import {
  type Cell,
  fields,
  listing,
  note,
  type OutputOptions,
  progress,
  report,
  section,
  stateCell,
  table,
} from "../output.js";
import { taking } from "./run.js";

const LIMIT = limit(10_000);
const MAX_NOTE_LENGTH = 100;
const MAX_ANSWER_LISTED = 60;

type Listed = { readonly more: boolean; readonly [things: string]: unknown };

/** `none` is said in place of an empty table. */
function reportList(options: OutputOptions, data: Listed, cells: Cell[][], headings: string[], none: string): void {
  report(options, data, () => (cells.length === 0 ? [none] : table(cells, headings)));
  if (data.more) note(`There are more than ${cells.length}. Raise --limit, or narrow the search.`);
}

function noteOn({ event, lookalikes }: FoundEvent): string {
  const [first, ...rest] = lookalikes;
  const others = rest.length > 0 ? " and others" : "";
  const reason = reasonOf(event)?.slice(0, MAX_NOTE_LENGTH);
  return [reason, first && `same object and type as ${first}${others}`].filter(Boolean).join("; ");
}

export const events = taking({ ...eventFilter, limit: LIMIT, lookalikes: flag }, async (context, input) => {
  const query = { ...filterIn(context, input), limit: input.limit, lookalikesOnly: input.lookalikes };
  progress("Searching");
  const { found, more } = await listEvents(context, query, progress);
  const views = found.map(({ event, lookalikes }) => ({ ...eventView(event), source: event.source, lookalikes }));
  const cells = found.map((each) => {
    const { receivedAt, id, type, objectId, account } = each.event;
    const result = stateCell(resultOf(each.event));
    return [timeText(receivedAt, context.timeZone), id, type, objectId, result, account, noteOn(each)];
  });
  const headings = ["RECEIVED", "EVENT", "TYPE", "OBJECT", "RESULT", "ACCOUNT", "NOTE"];
  reportList(context, { events: views, more }, cells, headings, "No stored event matches.");
});

export const payload = taking({ id }, async (context, { id }) => {
  const found = await readPayload(context, id);
  report({ json: true }, found.body, () => []);
  if (found.note) note(found.note);
});

export function rowView(row: OutboxRow): object {
  const { id, kind, target, type, state, objectId = null, eventId = null, nextAttemptAt } = row;
  return {
    ...{ id, kind, target, type, state, objectId, eventId },
    createdAt: iso(row.receivedAt),
    nextAttemptAt: nextAttemptAt === undefined ? null : iso(nextAttemptAt),
    attempts: row.attempts.map((attempt) => ({ ...attempt, at: iso(attempt.at) })),
  };
}

export const rows = taking({ ...rowFilter, limit: LIMIT }, async (context, { state, ...input }) => {
  const { rows, more } = await searchRows(context, { ...input, states: state });
  const cells = rows.map(({ receivedAt, id, kind, target: name, state, attempts }) => {
    const last = attempts.at(-1);
    const answer = last && attemptText(last).slice(0, MAX_ANSWER_LISTED);
    return [timeText(receivedAt, context.timeZone), id, `${kind} ${name}`, stateCell(state), last?.number ?? 0, answer];
  });
  const headings = ["CREATED", "ROW", "FOR", "STATE", "ATTEMPTS", "LAST ANSWER"];
  const none = state ? "No outbox row matches." : "No outbox row is unfinished. --state sent lists the rest.";
  reportList(context, { rows: rows.map(rowView), more }, cells, headings, none);
});

export const row = taking({ id }, async (context, { id }) => {
  const row = await findRow(context, id);
  const [{ facts, attempts }, isErased] = [standingOfRow(row, context), hasErasedData(row)];
  const about = section(id, fields({ ...facts, Data: isErased ? "erased" : row.body })).slice(1);
  const data = isErased ? undefined : JSON.parse(row.body);
  report(context, { ...rowView(row), data }, () => [...about, ...section("Attempts", listing(attempts))]);
});

export const journal = taking({ ...period, limit: LIMIT }, async (context, input) => {
  const { changes, more } = await listChanges(context, { ...rangeIn(context, input), limit: input.limit });
  const rows = changes.map((change) => changeRow(change, context.timeZone));
  const data = { changes: changes.map(changeView), more };
  reportList(context, data, rows, ["WHEN", "WHO", "WHAT"], "No operator's change is recorded.");
});

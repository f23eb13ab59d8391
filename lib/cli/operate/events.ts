import { eventView } from "../../api/events.js";
import type { Table } from "../../aws/table.js";
import type { EventItem } from "../../inbox/event-item.js";
import { lookalikesOf, searchEvents } from "../../operations/search.js";
import { counted, note, progress, report, table, timeText } from "../output.js";
import { findTarget, type TargetOptions } from "../target.js";
import { type FilterFlags, filterIn } from "./flags.js";
import { reasonOf, resultOf, stateCell } from "./words.js";

/** A busy subscription has many rightful updates. */
const MAX_LOOKALIKES = 10;
const MAX_NOTE_LENGTH = 100;

export interface EventsFlags extends TargetOptions, FilterFlags {
  readonly limit: number;
  readonly lookalikes?: boolean;
}

interface Found {
  readonly event: EventItem;
  readonly lookalikes: readonly string[];
}

async function withLookalikes(store: Table, event: EventItem): Promise<Found> {
  const lookalikes: string[] = [];
  for await (const id of lookalikesOf(store, event)) if (lookalikes.push(id) === MAX_LOOKALIKES) break;
  return { event: { ...event, payload: new Uint8Array() }, lookalikes };
}

function noteOn({ event, lookalikes }: Found): string {
  const [first, ...rest] = lookalikes;
  const others = rest.length > 0 ? " and others" : "";
  const reason = reasonOf(event)?.slice(0, MAX_NOTE_LENGTH);
  return [reason, first && `same object and type as ${first}${others}`].filter(Boolean).join("; ");
}

export async function events(flags: EventsFlags): Promise<void> {
  const filter = filterIn(flags);
  const target = await findTarget(flags);
  const found: Found[] = [];
  const line = progress();
  let more = false;
  line.update("Searching");
  for await (const event of searchEvents(target.table, filter)) {
    line.update(`Found ${found.length}, and reached ${timeText(event.receivedAt)}`);
    const each = await withLookalikes(target.table, event);
    if (flags.lookalikes && each.lookalikes.length === 0) continue;
    more = found.length === flags.limit;
    if (more) break;
    found.push(each);
  }
  line.done();
  found.sort((a, b) => b.event.receivedAt - a.event.receivedAt);

  const views = found.map(({ event, lookalikes }) => ({ ...eventView(event), source: event.source, lookalikes }));
  report(flags, { events: views, more }, () => {
    const rows = found.map((each) => {
      const { receivedAt, id, type, objectId, account } = each.event;
      return [timeText(receivedAt), id, type, objectId, stateCell(resultOf(each.event)), account, noteOn(each)];
    });
    return rows.length === 0
      ? ["No stored event matches."]
      : table(rows, ["RECEIVED", "EVENT", "TYPE", "OBJECT", "RESULT", "ACCOUNT", "NOTE"]);
  });
  if (more) note(`There are more than ${counted(flags.limit, "event")}. Raise --limit, or narrow the search.`);
}

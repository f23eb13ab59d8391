import type { EventItem } from "../../inbox/event-item.js";
import { isDismissible } from "../../inbox/interventions.js";
import { eventFilter, limit as limitOf, rowFilter, storedId } from "../../operations/inputs.js";
import { attemptText, standingOfEvent, standingOfRow, stateOf } from "../../operations/inspect/standing.js";
import { listChanges } from "../../operations/journal.js";
import { reasonOf, type TimeStyle } from "../../operations/phrases.js";
import { eventsWith, listEvents, readPayload } from "../../operations/recover/events.js";
import { findRow, searchRows } from "../../operations/recover/outbox.js";
import { filterIn } from "../../operations/times.js";
import { hasErasedData, type OutboxRow } from "../../outbox/rows.js";
import { isDisabled } from "../../outbox/switches.js";
import { MAX_LISTED } from "../links.js";
import { timeText } from "../time-text.js";
import { view } from "./view.js";

// Events, outbox rows and the journal. A payload holds personal data, so it is sent only on request.

const limit = limitOf(MAX_LISTED);
const byId = { id: storedId };
const toTheSecond = ({ timeZone = "UTC" }: TimeStyle): TimeStyle => ({
  writeTime: (ms) => timeText(ms, "second", timeZone),
});

export interface EventSummary extends Pick<EventItem, "id" | "type" | "objectId" | "deliveries" | "receivedAt"> {
  readonly state: string;
  readonly reason: string | undefined;
  readonly canDismiss: boolean;
}

export function eventSummary(event: EventItem): EventSummary {
  const { id, type, objectId, deliveries, receivedAt } = event;
  const [state, reason] = [stateOf(event), reasonOf(event)];
  return { id, type, objectId, deliveries, receivedAt, state, reason, canDismiss: isDismissible(event) };
}

export const events = view({ ...eventFilter, limit }, async (context, input, report) => {
  const { found, more } = await listEvents(context, { ...filterIn(context, input), limit: input.limit }, report);
  return { items: found.map(({ event }) => eventSummary(event)), more };
});

export const event = view(byId, async (context, { id }) => {
  const [found] = await eventsWith(context.table, [id]);
  return { ...eventSummary(found), ...standingOfEvent(found, toTheSecond(context)) };
});

export const payload = view(byId, async (context, { id }) => {
  const { body, note } = await readPayload(context, id);
  return { text: JSON.stringify(body, null, 2), note };
});

export interface RowSummary
  extends Pick<OutboxRow, "id" | "kind" | "target" | "type" | "state" | "objectId" | "receivedAt"> {
  readonly attempts: number;
  readonly reason: string | false | undefined;
  readonly canDismiss: boolean;
}

export function rowSummary(row: OutboxRow): RowSummary {
  const { id, kind, target, type, state, objectId, receivedAt } = row;
  const last = row.attempts.at(-1);
  const [reason, canDismiss] = [state !== "sent" && last && attemptText(last), state === "failed" || state === "held"];
  return { id, kind, target, type, state, objectId, receivedAt, attempts: last?.number ?? 0, reason, canDismiss };
}

export const rows = view({ ...rowFilter, limit }, async (context, { state, ...rest }) => {
  const found = await searchRows(context, { ...rest, states: state });
  return { items: found.rows.map(rowSummary), more: found.more };
});

export const row = view(byId, async (context, { id }) => {
  const found = await findRow(context, id);
  const isPaused = await isDisabled(context.table, found);
  return { ...rowSummary(found), ...standingOfRow(found, toTheSecond(context)), isPaused };
});

export const rowData = view(byId, async (context, { id }) => {
  const found = await findRow(context, id);
  if (hasErasedData(found)) return { note: "Its data has been erased." };
  return { text: JSON.stringify(JSON.parse(found.body), null, 2) };
});

export const journal = view({ limit }, listChanges);

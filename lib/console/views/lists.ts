import type { EventItem } from "../../inbox/event-item.js";
import { isDismissible } from "../../inbox/interventions.js";
import { eventFilter, limit as limitOf, rowFilter, storedId } from "../../operations/inputs.js";
import { attemptText } from "../../operations/inspect/trail/timeline.js";
import { listChanges } from "../../operations/journal.js";
import { reasonOf, resultOf } from "../../operations/phrases.js";
import { eventsWith, listEvents, readPayload } from "../../operations/recover/events.js";
import { findRow, searchRows } from "../../operations/recover/outbox.js";
import { filterIn } from "../../operations/times.js";
import { hasErasedData, type OutboxRow } from "../../outbox/rows.js";
import { isDisabled } from "../../outbox/switches.js";
import { MAX_LISTED } from "../links.js";
import { view } from "./view.js";

// Events, outbox rows and the journal. A payload holds personal data, so it is sent only on request.

const limit = limitOf(MAX_LISTED);
const byId = { id: storedId };

export type EventSummary = ReturnType<typeof eventSummary>;

export function eventSummary(event: EventItem) {
  const { id, type, objectId, account, orderId, source, deliveries, failures = [] } = event;
  const { receivedAt, lastDeliveredAt, replayedAt, processedAt, dismissedAt } = event;
  return {
    ...{ id, type, objectId, account, orderId, source, deliveries, failures },
    ...{ receivedAt, lastDeliveredAt, replayedAt, processedAt },
    result: dismissedAt === undefined ? resultOf(event) : "dismissed",
    reason: reasonOf(event),
    canDismiss: isDismissible(event),
  };
}

export const events = view({ ...eventFilter, limit }, async (context, input, report) => {
  const { found, more } = await listEvents(context, { ...filterIn(context, input), limit: input.limit }, report);
  return { events: found.map(({ event }) => eventSummary(event)), more };
});

export const event = view(byId, async ({ table }, { id }) => eventSummary((await eventsWith(table, [id]))[0]));

export const payload = view(byId, async (context, { id }) => {
  const { body, note } = await readPayload(context, id);
  return { text: JSON.stringify(body, null, 2), note };
});

export type RowSummary = ReturnType<typeof rowSummary>;

export function rowSummary(row: OutboxRow) {
  const { id, kind, target, type, state, objectId, eventId, receivedAt, nextAttemptAt } = row;
  const attempts = row.attempts.map((each) => ({ ...each, answer: attemptText(each) }));
  const canDismiss = state === "failed" || state === "held";
  return { id, kind, target, type, state, objectId, eventId, receivedAt, nextAttemptAt, attempts, canDismiss };
}

export const rows = view({ ...rowFilter, limit }, async (context, { state, ...rest }) => {
  const found = await searchRows(context, { ...rest, states: state });
  return { rows: found.rows.map(rowSummary), more: found.more };
});

export const row = view(byId, async (context, { id }) => {
  const found = await findRow(context, id);
  return { ...rowSummary(found), isPaused: await isDisabled(context.table, found) };
});

export const rowData = view(byId, async (context, { id }) => {
  const found = await findRow(context, id);
  if (hasErasedData(found)) return { note: "Its data has been erased." };
  return { text: JSON.stringify(JSON.parse(found.body), null, 2) };
});

export const journal = view({ limit }, listChanges);

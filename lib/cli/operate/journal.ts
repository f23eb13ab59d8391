import { type JournalEntry, listChanges } from "../../operations/journal.js";
import { counted, iso, timeText } from "../../operations/phrases.js";
import { connect } from "../connect.js";
import { type DeploymentFlags, rangeIn, type TimeFlags } from "../flags.js";
import { note, report, table } from "../output.js";

export function changeView({ receivedAt, operator, action, objectId, detail, reason }: JournalEntry): object {
  return {
    at: iso(receivedAt),
    operator,
    action,
    id: objectId ?? null,
    detail: detail ?? null,
    reason: reason ?? null,
  };
}

export function changeRow(change: JournalEntry, timeZone: string | undefined): string[] {
  const { receivedAt, operator, action, objectId, detail, reason } = change;
  const what = [[action, objectId].filter(Boolean).join(" "), detail, reason].filter(Boolean).join(": ");
  return [timeText(receivedAt, timeZone), operator, what];
}

export async function journal(flags: DeploymentFlags & TimeFlags & { readonly limit: number }): Promise<void> {
  const query = { ...rangeIn(flags), limit: flags.limit };
  const context = await connect(flags);
  const { changes, more } = await listChanges(context, query);
  const rows = changes.map((change) => changeRow(change, context.timeZone));
  report(flags, { changes: changes.map(changeView), more }, () =>
    rows.length === 0 ? ["No operator's change is recorded."] : table(rows, ["WHEN", "WHO", "WHAT"]),
  );
  if (more) note(`There are more than ${counted(flags.limit, "change")}. Raise --limit, or narrow the times.`);
}

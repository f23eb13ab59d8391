import { eventView } from "../../api/events.js";
import type { Account } from "../../ledger/accounts.js";
import { styled } from "../../local/terminal.js";
import { searched } from "../../operations/inputs.js";
import {
  accessDetails,
  type Details,
  purchaseFacts,
  subscriptionDetails,
  upcomingDetails,
} from "../../operations/inspect/details.js";
import type { Holdings } from "../../operations/inspect/holdings.js";
import { lookUp } from "../../operations/inspect/trail/advice.js";
import { timelineOf } from "../../operations/inspect/trail/timeline.js";
import { amountsText } from "../../operations/inspect/trail/verdict.js";
import { accountView } from "../../operations/moved.js";
import { counted, grouped, iso, type TimeStyle, timeText } from "../../operations/phrases.js";
import { fields, listing, printable, progress, section, stateCell, table } from "../output.js";
import { rowView } from "./lists.js";
import { reportWithSteps, taking } from "./run.js";

const MAX_LISTED = 20;

function shortened({ columns, rows }: Details): string[] {
  const more = rows.length > MAX_LISTED ? [`and ${rows.length - MAX_LISTED} more`] : [];
  return [...listing({ columns, rows: rows.slice(0, MAX_LISTED) }), ...more];
}

function accountLines(account: Account, holdings: Holdings, style: TimeStyle): string[] {
  const { id, balances, sources, held, formerIds } = account;
  const facts = fields({
    Balances: amountsText(balances).join(", ") || "none",
    "Paid and free": Object.entries(sources)
      .map(([unit, { paid, free }]) => `${unit}: ${grouped(paid)} paid, ${grouped(free)} free`)
      .join("; "),
    Held: amountsText(held).join(", "),
    "Top-ups": holdings.topUps,
    "Merged into it": formerIds.join(", "),
  });
  return [
    ...section(`Account ${id}`, facts),
    ...section(`Expiry and holds of ${id}`, shortened(upcomingDetails(account, holdings, style))),
    ...section(`Access of ${id}`, shortened(accessDetails(holdings, style))),
  ];
}

export const show = taking({ id: searched }, async (context, { id }) => {
  progress("Searching");
  const trail = await lookUp(context, id);
  const { purchases, subscriptions, accounts, gaps, verdict, next } = trail;
  const { timeZone } = context;
  const timeline = timelineOf(trail, timeZone);
  const view = {
    ...{ id, verdict, purchases, subscriptions },
    accounts: accounts.map(accountView),
    holds: trail.holdings.flatMap(({ account, holds }) =>
      holds.map((hold) => ({ ...hold, account, timesOutAt: iso(hold.timesOutAt) })),
    ),
    events: trail.events.map(eventView),
    outbox: trail.rows.map(rowView),
    timeline: timeline.map((moment) => ({ ...moment, at: iso(moment.at), id: moment.id ?? null })),
    gaps,
  };
  const rows = timeline.map(({ at, what, id, detail }) => [
    timeText(at, timeZone),
    stateCell(what),
    // An outbox id is twice as long as the rest, and its first line gives it whole.
    id?.startsWith("out_") ? `${id.slice(0, 12)}…` : id,
    detail,
  ]);
  const lines = [
    styled("bold", printable(verdict)),
    next.length === 0
      ? "Nothing is outstanding."
      : `${counted(next.length, "step is", "steps are")} suggested at the end.`,
    ...purchases.flatMap((each) => section(`Purchase ${each.purchaseId}`, fields(purchaseFacts(each, context)))),
    ...section("Subscriptions", listing(subscriptionDetails(subscriptions, context.inbox.now(), context))),
    ...accounts.flatMap((each, n) => accountLines(each, trail.holdings[n] as Holdings, context)),
    ...section("Timeline", [...table(rows), ...gaps.map(printable)]),
  ];
  reportWithSteps(context, view, next, lines);
});

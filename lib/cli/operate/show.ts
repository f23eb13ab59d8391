import { eventView } from "../../api/events.js";
import type { Account } from "../../ledger/accounts.js";
import { followRequest } from "../../operations/follower.js";
import { iso, LACKS, timeText } from "../../operations/phrases.js";
import { lookUp } from "../../operations/trail/advice.js";
import type { PurchaseSummary, SubscriptionSummary } from "../../operations/trail/summaries.js";
import { entryText, timelineOf } from "../../operations/trail/timeline.js";
import type { Trail } from "../../operations/trail/trail.js";
import { type CliContext, connect } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { exitWith, fields, printable, progress, section, stateCell, table } from "../output.js";
import { accepted, reportWithSteps } from "./answers.js";
import { rowView } from "./outbox.js";

// How purchases, subscriptions and accounts stand, for people.

const amounts = (byUnit: Readonly<Record<string, number>>): string[] =>
  Object.entries(byUnit).map(([unit, amount]) => `${amount} ${unit}`);

function purchaseLines(purchase: PurchaseSummary): string[] {
  const { purchaseId, status, paidAt, amountMinor, lostMinor, currency, waitingFor, contradictions } = purchase;
  // Stripe's minor unit is not always the one that a currency's standard gives, so it is not converted.
  const money = currency && `${amountMinor} ${currency} in minor units${lostMinor ? `, ${lostMinor} gone back` : ""}`;
  const ids = [purchase.sessionId, purchase.invoiceId, ...purchase.paymentIds];
  const { items, named } = purchase;
  const bought = items.length > 0 ? items.map(({ sku, quantity }) => ({ name: sku, quantity })) : (named ?? []);
  const takenBack = Object.entries(purchase.takenBack).filter(([, amount]) => amount > 0);
  const lines = fields({
    Status: purchase.isPaidTwice ? "paid twice" : status,
    Paid: paidAt && timeText(Date.parse(paidAt)),
    Amount: money,
    Account: purchase.account ?? "unknown",
    Customer: purchase.customer,
    Bought: bought.map(({ name, quantity }) => `${quantity} × ${name}`).join(", "),
    Granted: [...amounts(purchase.granted), ...purchase.entitlements].join(", ") || "nothing",
    "Cut-over": purchase.precedesCutOver && "it was paid before grantsFrom, so it grants no credits here",
    "Taken back": amounts(Object.fromEntries(takenBack)).join(", "),
    Waiting: waitingFor && LACKS[waitingFor],
    Disagreement: contradictions.length > 0 && `its Session and its payment differ on ${contradictions.join(", ")}`,
    Order: purchase.orderId,
    Subscription: purchase.subscriptionId,
    "Also known as": ids.filter((id) => id && id !== purchaseId).join(", "),
  });
  return section(`Purchase ${purchaseId}`, lines);
}

function subscriptionLines(subscription: SubscriptionSummary): string[] {
  const { id, status, account, customer, prices, entitlements, waitingFor } = subscription;
  const lines = fields({
    Status: status ?? "not seen yet",
    Account: account ?? "unknown",
    Customer: customer,
    Prices: prices.join(", "),
    Gives: entitlements.join(", ") || "nothing",
    Waiting: waitingFor && LACKS[waitingFor],
  });
  return section(`Subscription ${id}`, lines);
}

function accountLines({ id, balances, entitlements }: Account): string[] {
  const lines = fields({ Balances: amounts(balances).join(", ") || "none", Entitlements: entitlements.join(", ") });
  return section(`Account ${id}`, lines);
}

function summaryLines({ purchases, subscriptions, accounts }: Trail): string[] {
  return [
    ...purchases.flatMap(purchaseLines),
    ...subscriptions.flatMap(subscriptionLines),
    ...accounts.flatMap(accountLines),
  ];
}

export async function show(id: string, flags: DeploymentFlags): Promise<void> {
  const context = await connect(flags);
  progress("Searching");
  const trail = accepted(context, await lookUp(context, id));
  const { purchases, subscriptions, accounts, gaps, next } = trail;
  const timeline = timelineOf(trail);
  const view = {
    ...{ id, purchases, subscriptions, accounts },
    events: trail.events.map(eventView),
    outbox: trail.rows.map(rowView),
    timeline: timeline.map((moment) => ({ ...moment, at: iso(moment.at), id: moment.id ?? null })),
    gaps,
  };
  const rows = timeline.map(({ at, what, id, detail }) => [
    timeText(at),
    stateCell(what),
    // An outbox id is twice as long as the rest, and its first line gives it whole.
    id?.startsWith("out_") ? `${id.slice(0, 12)}…` : id,
    detail,
  ]);
  const lines = [...summaryLines(trail), ...section("Timeline", [...table(rows), ...gaps.map(printable)])];
  if (next.length === 0) lines.push("", "Nothing is outstanding.");
  reportWithSteps(context, view, next, lines.slice(1));
}

/** Waits for an operator's event, and prints what it did and how its purchase stands now. */
export async function showRequest(context: CliContext, eventId: string): Promise<void> {
  progress(`Waiting for ${eventId}`);
  const { result, reason, trail, posted, needsPerson, next } = await followRequest(context, eventId);
  const { purchases, subscriptions, accounts } = trail;
  const entries = posted.map(({ account, unit, amount, reason }) => ({ account, unit, amount, reason }));
  reportWithSteps(context, { eventId, result, reason, entries, purchases, subscriptions, accounts }, next, [
    printable(`${eventId}: ${[result, reason].filter(Boolean).join(", ")}`),
    ...section("Posted", posted.map(entryText).map(printable)),
    ...summaryLines(trail),
  ]);
  if (needsPerson) exitWith("problems");
}

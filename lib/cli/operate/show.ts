import { eventView } from "../../api/events.js";
import type { Account } from "../../ledger/accounts.js";
import { styled } from "../../local/terminal.js";
import { searched } from "../../operations/inputs.js";
import type { Holdings } from "../../operations/inspect/holdings.js";
import { lookUp } from "../../operations/inspect/trail/advice.js";
import type { Story } from "../../operations/inspect/trail/stories.js";
import type { SubscriptionSummary } from "../../operations/inspect/trail/summaries.js";
import { timelineOf } from "../../operations/inspect/trail/timeline.js";
import type { Trail } from "../../operations/inspect/trail/trail.js";
import { amountsText, creditsOf, givenText } from "../../operations/inspect/trail/verdict.js";
import { moneyText } from "../../operations/money-text.js";
import { accountView } from "../../operations/moved.js";
import { counted, iso, LACKS, spaced, timeText } from "../../operations/phrases.js";
import { fields, printable, progress, section, stateCell, table } from "../output.js";
import { rowView } from "./lists.js";
import { taking } from "./run.js";
import { reportWithSteps } from "./steps.js";

// How purchases, subscriptions and accounts stand, for people.

const MAX_LISTED = 10;

function purchaseLines(purchase: Story, timeZone?: string): string[] {
  const { purchaseId, status, paidAt, amountMinor, lostMinor, currency, waitingFor, contradictions } = purchase;
  const lost = currency && lostMinor > 0 ? `, ${moneyText(lostMinor, currency)} gone back` : "";
  const money = currency && moneyText(amountMinor, currency) + lost;
  const ids = [purchase.sessionId, purchase.invoiceId, ...purchase.paymentIds];
  const { items, named } = purchase;
  const bought = items.length > 0 ? items.map(({ sku, quantity }) => ({ name: sku, quantity })) : (named ?? []);
  const lines = fields({
    Status: (purchase.isPaidTwice ? "paid twice" : spaced(status)) + (purchase.isVoided ? ", and void" : ""),
    Paid: paidAt && timeText(Date.parse(paidAt), timeZone),
    Amount: money,
    Account: purchase.account ?? "unknown",
    "Paid by": purchase.paidBy !== purchase.customer && purchase.paidBy,
    Customer: purchase.customer,
    Bought: bought.map(({ name, quantity }) => `${quantity} × ${name}`).join(", "),
    Granted: givenText(purchase),
    Expiry: purchase.expiresAt && timeText(Date.parse(purchase.expiresAt), timeZone),
    "Cut-over": purchase.precedesCutOver && "it was paid before grantsFrom, so it grants no credits here",
    "Taken back": creditsOf(purchase.takenBack).join(", "),
    Waiting: purchase.lacksInvoice ? "for its invoice" : waitingFor && LACKS[waitingFor],
    Disagreement: contradictions.length > 0 && `its Session and its payment differ on ${contradictions.join(", ")}`,
    Order: purchase.orderId,
    Subscription: purchase.subscriptionId,
    "Also known as": ids.filter((id) => id && id !== purchaseId).join(", "),
  });
  return section(`Purchase ${purchaseId}`, lines);
}

function subscriptionLines(subscription: SubscriptionSummary, timeZone?: string): string[] {
  const { id, status, account, customer, prices, entitlements, details, isVoided, waitingFor } = subscription;
  const time = (text?: string | null): string | undefined => (text ? timeText(Date.parse(text), timeZone) : undefined);
  const items = details?.items.map(({ sku, price, quantity }) => `${quantity} × ${price}${sku ? ` (${sku})` : ""}`);
  const lines = fields({
    Status: [spaced(status ?? "not seen yet"), details?.paused && "collection paused", isVoided && "void"]
      .filter(Boolean)
      .join(", "),
    Account: account ?? "unknown",
    Customer: customer,
    Prices: (items?.length ? items : prices).join(", "),
    Gives: entitlements.join(", ") || "nothing",
    "Trial ends": status === "trialing" && time(details?.trialEnd),
    "Period ends": time(details?.periodEnd),
    "Set to end": time(details?.cancelAt),
    Waiting: waitingFor && LACKS[waitingFor],
  });
  return section(`Subscription ${id}`, lines);
}

function accountLines(account: Account, holdings: Holdings, timeZone?: string): string[] {
  const { id, balances, sources, held, expiring, entitlements, gifts } = account;
  const { holds, months, access, topUps } = holdings;
  const time = (ms: number): string => timeText(ms, timeZone);
  const list = (label: string, all: readonly string[]): string[][] => {
    const more = all.length > MAX_LISTED ? [`and ${all.length - MAX_LISTED} more`] : [];
    return [...all.slice(0, MAX_LISTED), ...more].map((text, row) => [row === 0 ? label : "", text]);
  };
  const line = (label: string, parts: readonly string[]): string[][] =>
    parts.length > 0 ? [[label, parts.join(", ")]] : [];
  const lots = expiring.map(
    ({ amount, unit, expiresAt }) =>
      `${amount} ${unit} ${expiresAt > holdings.at ? "at" : "kept for the renewal since"} ${time(expiresAt)}`,
  );
  const open = holds.map((hold) => `${hold.amount} ${hold.unit} until ${time(hold.timesOutAt)}, ${hold.id}`);
  const byHand = gifts.map(({ name, until, by }) =>
    [name, until && `until ${time(until)}`, by && `from ${by}`].filter(Boolean).join(" "),
  );
  const rows = [
    ["Balances", amountsText(balances).join(", ") || "none"],
    ...list(
      "Paid and free",
      Object.entries(sources).map(([unit, { paid, free }]) => `${unit}: ${paid} paid, ${free} free`),
    ),
    ...list("Expiring", lots),
    ...list(
      "To come",
      months.map(({ amount, unit, usableAt }) => `${amount} ${unit} at ${time(usableAt)}`),
    ),
    ...line("Held", amountsText(held)),
    ...list("Open holds", open),
    ...line("Entitlements", entitlements),
    ...list(
      "Passes",
      access.flatMap(({ name, source, until = 0 }) => (source === "A pass" ? `${name} until ${time(until)}` : [])),
    ),
    ...line(
      "Free plan",
      access.flatMap(({ name, source }) => (source === "The free plan" ? name : [])),
    ),
    ...list("By hand", byHand),
    ...line("Top-ups", topUps ? [topUps] : []),
    ...line("Merged into it", account.formerIds),
  ];
  return section(`Account ${id}`, table(rows));
}

function summaryLines({ purchases, subscriptions, accounts, holdings }: Trail, timeZone?: string): string[] {
  return [
    ...purchases.flatMap((each) => purchaseLines(each, timeZone)),
    ...subscriptions.flatMap((each) => subscriptionLines(each, timeZone)),
    ...accounts.flatMap((each, n) => accountLines(each, holdings[n] as Holdings, timeZone)),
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
    ...summaryLines(trail, timeZone),
    ...section("Timeline", [...table(rows), ...gaps.map(printable)]),
  ];
  reportWithSteps(context, view, next, lines);
});

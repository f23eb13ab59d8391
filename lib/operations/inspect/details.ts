import type { Account } from "../../ledger/accounts.js";
import type { Cell, Listing } from "../change.js";
import { moneyText } from "../money-text.js";
import { grouped, LACKS, standingOf, type TimeStyle, timeFor } from "../phrases.js";
import type { Holdings } from "./holdings.js";
import type { Story } from "./trail/stories.js";
import type { SubscriptionSummary } from "./trail/summaries.js";
import { creditsOf, givenText } from "./trail/verdict.js";

// How purchases, subscriptions and accounts stand, as `show` prints it and the console shows it.

/** A page shows a state as a badge. */
export type Value = Cell | { readonly state: string };

/** By name. Those with no value are left out. */
export type Facts = Readonly<Record<string, Value | false | null | undefined>>;

export interface Details extends Omit<Listing, "rows"> {
  readonly rows: readonly (readonly Value[])[];
}

export function purchaseFacts(purchase: Story, style: TimeStyle): Facts {
  const { purchaseId, items, named, currency, lostMinor, account, paidBy, customer, waitingFor, contradictions } =
    purchase;
  const time = (text: string | null): string | null => text && timeFor(style, Date.parse(text));
  const link = (id?: string | null): Cell | undefined => (id ? { id } : undefined);
  const bought = items.length > 0 ? items.map(({ sku, quantity }) => ({ name: sku, quantity })) : (named ?? []);
  const ids = [purchase.sessionId, purchase.invoiceId, ...purchase.paymentIds];
  return {
    Status: { state: purchase.isPaidTwice && !purchase.isVoided ? "paid_twice" : standingOf(purchase) },
    Paid: time(purchase.paidAt),
    Amount: currency && moneyText(purchase.amountMinor, currency),
    "Gone back": currency && lostMinor > 0 && moneyText(lostMinor, currency),
    Account: account === null ? "unknown" : { id: account, isAccount: true },
    "Paid by": paidBy !== customer && link(paidBy),
    Customer: link(customer),
    Bought: bought.map(({ name, quantity }) => `${quantity} × ${name}`).join(", "),
    Granted: givenText(purchase),
    Expiry: time(purchase.expiresAt),
    "Cut-over": purchase.precedesCutOver && "it was paid before grantsFrom, so it grants no credits here",
    "Taken back": creditsOf(purchase.takenBack).join(", "),
    Waiting: purchase.lacksInvoice ? "for its invoice" : waitingFor && LACKS[waitingFor],
    Disagreement: contradictions.length > 0 && `its Session and its payment differ on ${contradictions.join(", ")}`,
    Order: link(purchase.orderId),
    Subscription: link(purchase.subscriptionId),
    "Also known as": ids.filter((id) => id && id !== purchaseId).join(", "),
  };
}

function outlookOf({ status, details }: SubscriptionSummary, now: number, style: TimeStyle): string {
  if (status === "canceled" || status === "incomplete_expired") return "Ended";
  const { cancelAt, trialEnd, periodEnd, paused } = details ?? {};
  const renews = Date.parse(periodEnd ?? "") < now ? "Was to renew" : "Renews";
  const [what, at] = cancelAt
    ? ["Ends", cancelAt]
    : status === "trialing"
      ? ["Trial ends", trialEnd]
      : [renews, periodEnd];
  return (at ? `${what} ${timeFor(style, Date.parse(at))}` : "") + (paused ? " (collection is paused)" : "");
}

export function subscriptionDetails(
  subscriptions: readonly SubscriptionSummary[],
  now: number,
  style: TimeStyle,
): Details {
  const rows = subscriptions.map((each): Value[] => {
    const { id, customer, details, prices, status, isVoided, entitlements } = each;
    const items = details?.items.map(({ sku, price, quantity }) => `${quantity} × ${sku ?? price}`);
    const [plan, state] = [(items?.length ? items : prices).join(", "), isVoided ? "void" : (status ?? "not_seen_yet")];
    return [
      { id },
      customer ? { id: customer } : "",
      plan,
      { state },
      entitlements.join(", "),
      outlookOf(each, now, style),
    ];
  });
  return { columns: ["Subscription", "Customer", "Plan", "Status", "Gives", "Next"], rows };
}

/** What time alone will do to an account's credits, the soonest first. */
export function upcomingDetails(
  { expiring }: Account,
  { at: now, holds, months }: Holdings,
  style: TimeStyle,
): Details {
  const onExpiry = (at: number): string => (at > now ? "Expire" : "Wait for the renewal that was due");
  const rows = [
    ...expiring.map((lot) => ({ ...lot, at: lot.expiresAt, will: onExpiry(lot.expiresAt) })),
    ...holds.map((hold) => ({ ...hold, at: hold.timesOutAt, will: `Return from ${hold.id}` })),
    ...months.map((month) => ({ ...month, at: month.usableAt, will: "Become usable" })),
  ]
    .sort((a, b) => a.at - b.at)
    .map(({ amount, unit, will, at }) => [`${grouped(amount)} ${unit}`, will, timeFor(style, at)]);
  return { columns: ["Credits", "Will", "When"], rows };
}

export function accessDetails({ access }: Holdings, style: TimeStyle): Details {
  const rows = access.map(({ name, source, until, by }) => {
    return [name, source + (by ? ` (${by})` : "") + (until ? `, until ${timeFor(style, until)}` : "")];
  });
  return { columns: ["Entitlement", "Source"], rows };
}

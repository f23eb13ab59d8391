import { addTo } from "../../../credits/wallet.js";
import type { Account } from "../../../ledger/accounts.js";
import { tallyOf } from "../../bulk.js";
import { those } from "../../change.js";
import { moneyText } from "../../money-text.js";
import { counted, dateFor, grouped, LACKS, some, spaced, standingOf, type TimeStyle } from "../../phrases.js";
import { payerIn } from "./mentions.js";
import { eventsOf, type Story } from "./stories.js";
import type { SubscriptionSummary } from "./summaries.js";
import { distinct, type Trail } from "./trail.js";

// The answer in a sentence or two, for whoever has a buyer waiting.

type Setting = TimeStyle & { readonly now: number; readonly accountKey?: string };
type ByUnit = Readonly<Record<string, number>>;
type Sentence = string | false | undefined | null;

export const amountsText = (byUnit: ByUnit): string[] =>
  Object.entries(byUnit).map(([unit, amount]) => `${grouped(amount)} ${unit}`);

/** Those of this sign, without it. */
export const creditsOf = (byUnit: ByUnit, sign = 1): string[] =>
  Object.entries(byUnit).flatMap(([unit, amount]) => (amount * sign > 0 ? `${grouped(amount * sign)} ${unit}` : []));

const isPlainOrder = ({ isGranted, items, subscriptionId, orderId }: Story): boolean =>
  isGranted && items.length === 0 && subscriptionId === null && orderId !== null;

/** Empty if it gave nothing. */
function grantsOf({ granted, entitlements, passDays }: Story): string {
  const days = new Map(Object.entries(passDays));
  const access = entitlements.map((name) =>
    days.has(name) ? `${name} for ${counted(days.get(name) ?? 0, "day")}` : name,
  );
  return [...creditsOf(granted), ...access].join(", ");
}

/** For a list of its details. */
export function givenText(purchase: Story): string {
  if (purchase.isTrial) return `${creditsOf(purchase.trialCredits).join(", ") || "no credits"} with the trial`;
  if (isPlainOrder(purchase)) return "no credits or access, as a plain order";
  const handedBack = creditsOf(purchase.granted, -1).map((each) => `${each} less, for unused time`);
  return [grantsOf(purchase) || [], handedBack].flat().join(", ") || "nothing";
}

function onPayment(purchase: Story, { events }: Trail): string {
  const { status, account, amountMinor, currency, waitingFor, granted } = purchase;
  if (purchase.isVoided) return "Void: an operator withdrew it, so it gives nothing.";
  const amount = currency === null ? "" : ` ${moneyText(amountMinor, currency)}`;
  const isFree = currency !== null && amountMinor === 0;
  const paid = isFree ? "Nothing was paid" : `Paid${amount}${purchase.isPaidTwice ? " twice" : ""}`;
  if (purchase.lacksInvoice) {
    const hasCome = eventsOf(purchase, events).some(({ type }) => type === "invoice.paid");
    const lack = `its invoice has not ${hasCome ? "taken effect" : "arrived"}.`;
    return isFree ? `A sign-up with nothing to pay: ${lack}` : `${paid}, and not granted: ${lack}`;
  }
  if (purchase.paidAt === null) {
    if (status === "paid") return "A sign-up with nothing to pay yet.";
    return status === "pending" ? "Not paid yet, so nothing is granted." : `Not paid: it ${status}.`;
  }
  if (purchase.isTrial) {
    const credits = creditsOf(purchase.trialCredits).join(", ");
    return `A trial began, with nothing to pay.${credits && ` It gave ${account} ${credits}.`}`;
  }
  if (waitingFor) return `${paid}, and not granted: ${LACKS[waitingFor]}.`;
  if (purchase.precedesCutOver) return `${paid} before grantsFrom, so its credits were the previous system's to give.`;
  if (isPlainOrder(purchase)) return `${paid}, and announced as the order ${purchase.orderId}.`;
  const [given, handedBack] = [purchase.isGranted && grantsOf(purchase), creditsOf(granted, -1).join(", ")];
  const effects = [
    given && `granted ${given} to ${account}`,
    handedBack && `it took back ${handedBack} from ${account} for unused time`,
  ];
  return `${paid}, and ${effects.filter(Boolean).join(", and ") || "nothing is granted"}.`;
}

function onExpiry({ purchaseId, expiresAt }: Story, { entries }: Trail, setting: Setting): Sentence {
  const own = entries.filter((entry) => entry.kind === "expiry" && entry.purchaseId === purchaseId);
  const byUnit = new Map<string, number>();
  for (const { unit, amount } of own) addTo(byUnit, unit, amount);
  const expired = creditsOf(Object.fromEntries(byUnit), -1).join(", ");
  const times = own.flatMap(({ amount, createdAt }) => (amount < 0 ? createdAt : []));
  if (expired) return `${expired} expired ${times.length > 1 ? "by" : "on"} ${dateFor(setting, Math.max(...times))}.`;
  if (expiresAt === null) return undefined;
  const at = Date.parse(expiresAt);
  return `Its credits ${at > setting.now ? "last until" : "were due to expire on"} ${dateFor(setting, at)}.`;
}

function onPurchase(purchase: Story, trail: Trail, setting: Setting): Sentence[] {
  const { status, account, lostMinor, unbackedMinor, paidBy, isVoided } = purchase;
  const [cause, back] = [status === "disputed" ? "disputed" : "refunded", creditsOf(purchase.takenBack).join(", ")];
  const heir = trail.accounts.find(({ formerIds }) => account !== null && formerIds.includes(account));
  const ofGrant = [
    unbackedMinor > 0 && unbackedText(purchase),
    lostMinor > 0 &&
      `${moneyText(lostMinor, purchase.currency ?? undefined)} was ${cause}${back && `, which took back ${back}`}.`,
    status !== "refunded" && onExpiry(purchase, trail, setting),
  ];
  return [
    onPayment(purchase, trail),
    ...(isVoided ? [] : ofGrant),
    paidBy && purchase.waitingFor && `The buyer is ${paidBy}.`,
    heir && `${account} was merged into ${heir.id}.`,
  ];
}

/** An event that failed has left no record, so only the event says whose sale it was. */
function onFailures({ events, purchases }: Trail, { accountKey }: Setting): Sentence[] {
  const failed = events.filter(({ state }) => state === "dead" || state === "retrying");
  const granted = purchases.flatMap((each) => (each.isGranted ? eventsOf(each, failed) : []));
  // A sale's Session and its payment give one amount, and only one of them may have the address.
  const payers = failed
    .flatMap((event) => (granted.includes(event) ? [] : payerIn(event, accountKey)))
    .filter(({ amountMinor }) => amountMinor)
    .sort((a, b) => Number(Boolean(a.address)) - Number(Boolean(b.address)));
  const sales = distinct(payers, ({ amountMinor, account }) => `${amountMinor} ${account}`).map((payer) => {
    const { address, customer, account, amountMinor = 0, currency } = payer;
    const who = address ?? customer;
    return `${moneyText(amountMinor, currency)} paid${who ? ` by ${who}` : ""}${account ? ` for ${account}` : ""}`;
  });
  return [
    failed.length > 0 && `${counted(failed.length, "event has", "events have")} failed, and taken no effect.`,
    sales.length > 0 && `${failed.length > 1 ? "They tell" : "It tells"} of ${some(sales)}.`,
  ];
}

export function unbackedText({ unbackedMinor, currency }: Story): string {
  const amount = moneyText(unbackedMinor, currency ?? undefined);
  return `${amount} came from a customer balance that no money backs, and gives no credits.`;
}

export function unpaidText({ unpaidPeriods }: SubscriptionSummary, style: TimeStyle): string {
  const dates = unpaidPeriods.map((start) => dateFor(style, Date.parse(start)));
  return `has no paid invoice for its ${dates.length > 1 ? "periods" : "period"} from ${dates.join(" and ")}.`;
}

function onSubscription({ id, status, account, entitlements, waitingFor, isVoided }: SubscriptionSummary): string {
  if (isVoided) return `${id} is void: an operator withdrew it, so it gives nothing.`;
  const stands = `${id} is ${spaced(status ?? "not seen yet")}`;
  if (waitingFor) return `${stands}, and gives nothing: ${LACKS[waitingFor]}.`;
  return `${stands}, and gives ${entitlements.length > 0 ? `${account} ${entitlements.join(", ")}` : "no access"}.`;
}

export function onAccount({ id, balances, held, entitlements }: Account): string {
  const access = entitlements.length > 0 ? `, and access to ${entitlements.join(", ")}` : "";
  const [owed, onHold] = [creditsOf(balances, -1).join(", "), creditsOf(held).join(", ")];
  return those(
    `${id} has ${amountsText(balances).join(", ") || "no credits"}${access}.`,
    owed !== "" && `Its next credits will fill its debt of ${owed} first.`,
    onHold !== "" && `Another ${onHold} are on hold.`,
  ).join(" ");
}

/** In paragraphs, the weightiest first. */
export function verdictOn(trail: Trail, setting: Setting): string[] {
  const { purchases, subscriptions, accounts } = trail;
  const [[purchase], [subscription], [account]] = [purchases, subscriptions, accounts];
  const statuses = tallyOf(purchases.map((each) => spaced(standingOf(each))));
  const ofPurchases =
    purchases.length > 1
      ? `${purchases.length} purchases: ${statuses}.`
      : purchase && onPurchase(purchase, trail, setting);
  const ofOwners = [
    subscriptions.length > 1 ? `${subscriptions.length} subscriptions.` : subscription && onSubscription(subscription),
    ...subscriptions
      .filter(({ unpaidPeriods }) => unpaidPeriods.length > 0 && !(purchases.length === 1 && purchase?.lacksInvoice))
      .map((each) => `${subscriptions.length > 1 ? each.id : "It"} ${unpaidText(each, setting)}`),
    accounts.length === 1 && account && onAccount(account),
  ];
  const paragraphs = [[onFailures(trail, setting), ofPurchases].flat(), ofOwners]
    .map((sentences) => sentences.filter(Boolean).join(" "))
    .filter(Boolean);
  return paragraphs.length > 0 ? paragraphs : ["No purchase is recorded for it."];
}

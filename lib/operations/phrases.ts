import type { WaitingFor } from "../billing/records.js";
import { offsetMs } from "../config/instant.js";
import type { EventItem, Failure } from "../inbox/event-item.js";

// How an operator is told of times, counts and events, wherever they are shown.

export const LACKS: Readonly<Record<WaitingFor, string>> = {
  account: "nothing says whose it is",
  sku: "its sku is not in the catalog",
  quantity: "its quantity is not a usable number",
  interval: "a prorated price's interval is not known yet",
  payment: "its payment is not known yet",
  api_key: "it must be read from Stripe, and no API key is stored",
};

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

/** To the second and with its offset, in a form that every time option reads back. */
export function timeText(ms: number, timeZone?: string): string {
  const minutes = timeZone === undefined ? 0 : Math.round(offsetMs(timeZone, ms) / 60_000);
  const offset = (minutes < 0 ? "-" : "+") + iso(Math.abs(minutes) * 60_000).slice(11, 16);
  return iso(ms + minutes * 60_000).replace(/\.\d+Z$/, minutes === 0 ? "Z" : offset);
}

/** How a reader is told of times. A page has its own way. */
export interface TimeStyle {
  readonly timeZone?: string;
  readonly writeTime?: (ms: number) => string;
}

export const timeFor = ({ writeTime, timeZone }: TimeStyle, ms: number): string =>
  writeTime?.(ms) ?? timeText(ms, timeZone);

export const dateFor = ({ writeTime, timeZone }: TimeStyle, ms: number): string =>
  writeTime?.(ms) ?? timeText(ms, timeZone).slice(0, 10);

/** A code of Stripe's, such as `past_due`, as words. */
export const spaced = (code: string): string => code.replaceAll("_", " ");

export const iso = (ms: number): string => new Date(ms).toISOString();

export type Span = Readonly<Partial<Record<"sinceMs" | "untilMs", number>>>;

/** As a change's input takes it. */
export function spanText({ sinceMs, untilMs }: Span): { since?: string; until?: string } {
  return {
    ...(sinceMs !== undefined && { since: iso(sinceMs) }),
    ...(untilMs !== undefined && { until: iso(untilMs) }),
  };
}

export const grouped = (amount: number | string): string =>
  (typeof amount === "string" ? BigInt(amount) : amount + 0).toLocaleString("en");

export const signed = (amount: number): string => (amount > 0 ? "+" : "") + grouped(amount);

/** The first few of what there is to choose from. */
export const some = (names: Iterable<string>): string => [...names].slice(0, 20).join(", ") || "none";

export function failureText({ errorClass, errorMessage, errorDetail }: Failure): string {
  return [`${errorClass}: ${errorMessage}`, errorDetail].filter(Boolean).join(" ");
}

/** Its outcome or, until it has one, its state. */
export function resultOf({ state, outcome }: EventItem): string {
  return state === "processed" ? (outcome ?? state) : state;
}

/** Why an event stands as it does, if its state does not say. */
export function reasonOf({ state, outcome, waitingFor, failures }: EventItem): string | undefined {
  if (state === "waiting") return waitingFor && LACKS[waitingFor];
  if (state === "processed") return outcome === "unmatched" ? "it names nothing in the catalog" : undefined;
  const failure = failures?.at(-1);
  return failure && failureText(failure);
}

type Marks = Readonly<Record<"isVoided" | "isTrial" | "lacksInvoice" | "waitingFor", unknown>>;

export function standingOf(purchase: Marks & { readonly status: string }): string {
  if (purchase.isVoided) return "void";
  return purchase.waitingFor || purchase.lacksInvoice ? "waiting" : purchase.isTrial ? "trial" : purchase.status;
}

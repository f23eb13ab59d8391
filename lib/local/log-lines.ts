import type { WaitingFor } from "../billing/records.js";
import { signed } from "../operations/phrases.js";
import { type Style, styled } from "./terminal.js";

type Fields = Record<string, unknown>;

/** What happened, then the details. A detail that is not text is left out. */
type Row = readonly [headline: unknown, ...details: unknown[]];

const LACKS: Readonly<Record<WaitingFor, string>> = {
  account: "names no account",
  sku: "its sku is not in the catalog",
  quantity: "its quantity is not a usable number",
  interval: "a prorated price's interval is not known yet",
  payment: "its payment is not known yet",
  api_key: "must be read from Stripe: set STRIPE_API_KEY",
};

const STYLES = new Map<unknown, Style>([
  ["ERROR", "red"],
  ["WARN", "yellow"],
  ["waiting", "yellow"],
  ["unmatched", "yellow"],
  ["applied", "green"],
  ["sent", "green"],
]);

/** Keeps users' text from moving the cursor, reordering a line or starting a new one. */
export function printable(text: string): string {
  const unsafe = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
  return text.replace(unsafe, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** What to show of one line of a function's output, if anything. A line that is not ours is shown as it is. */
export function readableLine(line: string): string | undefined {
  const log = parse(line);
  if (!log) return printable(line);
  if ("_aws" in log || (log.level === "INFO" && ["sweep", "scan", "request"].includes(`${log.message}`)))
    return undefined;
  const row = rowOf(log);
  return row ? format(log, row) : printable(line);
}

function rowOf(log: Fields): Row | undefined {
  const { message, result, type, eventId, outboxId, status, durationMs } = log;
  if (message === "attempt") return attemptRow(log);
  if (message === "backfill" && result === "accepted") return ["backfilled", type, eventId];
  if (message === "delivery")
    return [result, type, eventId, status !== 200 && answered(status), repeat("delivery", log.deliveries)];
  if (message === "dispatch") {
    const what = type !== undefined && `${type} to ${log.target}`;
    const took = durationMs !== undefined && `${durationMs} ms`;
    return [log.state, what, outboxId, answered(status), took, repeat("attempt", log.attempt)];
  }
  return log.errorClass ? ["failed", message, eventId ?? outboxId, answered(status)] : undefined;
}

function attemptRow(log: Fields): Row {
  const entries = listOf<Fields | null>(log.entries);
  const contradictions = listOf(log.contradictions).join(", ");
  return [
    log.outcome ?? log.state,
    log.type,
    log.eventId,
    entries.map((each) => `${signed(Number(each?.amount))} ${each?.unit} for ${each?.account}`).join(", "),
    log.waitingFor && (LACKS[log.waitingFor as WaitingFor] ?? `waiting for ${log.waitingFor}`),
    log.outcome === "recorded" && "had nothing to give or to send",
    log.outcome === "unmatched" && "names nothing in the catalog",
    listOf(log.notices).includes("order.paid_twice") && "the order was paid twice",
    contradictions && `the Session and the PaymentIntent disagree on ${contradictions}`,
    repeat("attempt", log.attempt),
  ];
}

const answered = (status: unknown): string | false => typeof status === "number" && `HTTP ${status}`;
const repeat = (noun: string, count: unknown): string | false => Number(count) > 1 && `${noun} ${count}`;
const listOf = <Item>(value: unknown): Item[] => (Array.isArray(value) ? value : []);

function format(log: Fields, [headline = "failed", ...details]: Row): string {
  // A refusal's code says more than the class that all refusals share.
  const error = [log.result === "refused" ? log.code : log.errorClass, log.errorMessage].filter(Boolean).join(": ");
  const at = new Date(`${log.timestamp}`);
  const time = (Number.isNaN(at.getTime()) ? new Date() : at).toTimeString().slice(0, 8);
  const style = STYLES.get(log.level) ?? STYLES.get(headline) ?? "cyan";
  const texts = [...details, error].filter((detail): detail is string => typeof detail === "string" && detail !== "");
  return [styled("dim", time), styled(style, printable(`${headline}`).padEnd(9)), ...texts.map(printable)].join("  ");
}

export function clockLine(ms: number): string {
  return format({}, ["clock", `moved to ${new Date(ms).toISOString()}`]);
}

function parse(line: string): Fields | undefined {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

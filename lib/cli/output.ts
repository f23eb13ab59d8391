import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable } from "../local/log-lines.js";
import { type Style, styled } from "../local/terminal.js";
import type { Details, Facts, Value } from "../operations/inspect/details.js";
import { counted, spaced } from "../operations/phrases.js";
import { Refusal } from "../operations/refusal.js";
import { invocation } from "./hints.js";

/** The exit codes. Scripts depend on them, so a number never changes its meaning. */
export const EXIT = { ok: 0, failed: 1, usage: 2, not_found: 3, problems: 4 } as const;

export type FailureKind = Exclude<keyof typeof EXIT, "ok">;

/** Ends a command with a message that says what to do next. `kind` is its exit code, and its `code` in JSON. */
export class CliError extends Error {
  override readonly name = "CliError";
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

/** For a command that has printed its result, and has no more to say than its exit code. */
export function exitWith(kind: keyof typeof EXIT): void {
  process.exitCode = EXIT[kind];
}

const SIGN_IN = "Choose a profile with --profile or AWS_PROFILE, or sign in again (aws sso login).";
const NO_CREDENTIALS = /^(CredentialsProviderError|TokenProviderError)$/;
const BAD_CREDENTIALS =
  /^(ExpiredToken|InvalidClientTokenId|UnrecognizedClient|InvalidSignature|SignatureDoesNotMatch)/;

/** Any of a command's AWS calls can fail in these ways, so they are explained in one place. */
export function explained(error: unknown): CliError {
  if (error instanceof CliError) return error;
  if (error instanceof Refusal) return new CliError(error.kind, error.message);
  if (!(error instanceof Error)) return new CliError("failed", String(error));
  const failed = (message: string): CliError => new CliError("failed", message, { cause: error });
  const { name, message, code } = error as NodeJS.ErrnoException;
  if ("missingConfig" in error)
    return failed(`${message} To write a first one: ${invocation("init", { config: `${error.missingConfig}` })}`);
  if (NO_CREDENTIALS.test(name)) return failed(`Found no usable AWS credentials. ${SIGN_IN}\n${message}`);
  if (BAD_CREDENTIALS.test(name)) return failed(`AWS does not accept the credentials (${name}). ${SIGN_IN}`);
  if (name.startsWith("AccessDenied")) {
    return failed(`AWS denied access. Use a profile that has the stack's operator policy.\n${message}`);
  }
  if ("$metadata" in error && (code || name === "TimeoutError"))
    return failed(`AWS did not answer: ${message || code}`);
  return failed(message || (code ?? name));
}

export interface OutputOptions {
  readonly json?: boolean;
}

export { printable };

export type Cell = string | number | boolean | undefined | { readonly text: string; readonly style: Style };

const PROGRESS_INTERVAL_MS = 100;
const CLEAR_LINE = "\r\u001b[K";
/** Set while a line of progress is shown. */
let nextDrawMs: number | undefined;

function write(stream: NodeJS.WriteStream, text: string): void {
  if (nextDrawMs !== undefined) process.stderr.write(CLEAR_LINE);
  nextDrawMs = undefined;
  stream.write(text);
}

/** Lines for people, as they are: pass users' text through `printable` or `table` first. */
export function print(...lines: readonly string[]): void {
  write(process.stdout, lines.map((line) => `${line}\n`).join(""));
}

/** A remark that is no part of the result. It goes to standard error, so `--json` stays one document. */
export function note(text: string): void {
  write(process.stderr, `${fitted(text.split("\n").map(printable), widthOf(process.stderr)).join("\n")}\n`);
}

/** A command's result: `data` for scripts, or else `lines` for people. */
export function report({ json }: OutputOptions, data: object, lines: () => readonly string[]): void {
  // JSON leaves some control characters as they are, and `printable` escapes them in JSON's own way.
  const all = json ? JSON.stringify(data, undefined, 2).split("\n").map(printable) : fitted(lines());
  print(...(all.length > 0 ? [all.join("\n")] : []));
}

/** Aligned lines. Text is escaped, numbers stand to the right, and a missing value is a dash. */
export function table(rows: readonly (readonly Cell[])[], headings?: readonly string[]): string[] {
  const all = headings ? [headings.map((text): Cell => ({ text, style: "dim" })), ...rows] : rows;
  const textOf = (cell: Cell): string => printable(typeof cell === "object" ? cell.text : String(cell ?? "-"));
  const widths: number[] = [];
  const numeric = new Set<number>();
  for (const row of all) {
    for (const [column, cell] of row.entries()) {
      widths[column] = Math.max(widths[column] ?? 0, stringWidth(textOf(cell)));
      if (typeof cell === "number") numeric.add(column);
    }
  }
  const padded = (cell: Cell, column: number): string => {
    const text = textOf(cell);
    const shown = typeof cell === "object" ? styled(cell.style, text) : text;
    const gap = " ".repeat((widths[column] ?? 0) - stringWidth(text));
    return numeric.has(column) ? gap + shown : shown + gap;
  };
  return all.map((row) => row.map(padded).join("  ").trimEnd());
}

const MIN_WRAPPED_COLUMNS = 30;
const HANGING_INDENT = 4;
const COMMAND = /\bpaidonce(\.[jt]s)?'? (-- )?[a-z]|\bnpm (start|run)\b|\baws dynamodb /;

const widthOf = ({ isTTY, columns }: NodeJS.WriteStream): number => (isTTY ? columns : 0);

/**
 * Wraps lines to a terminal's width: under their last column if that leaves room, and else with that column on a line
 * of its own. A word or a command is never broken, so it can be copied. Output to a pipe is left as it is, for `grep`.
 */
export function fitted(lines: readonly string[], width = widthOf(process.stdout)): string[] {
  return lines.flatMap((line) => {
    if (!width || stringWidth(line) <= width || COMMAND.test(line)) return line;
    const wrapped = (head: string, indent: number): string[] =>
      wrapAnsi(line.slice(head.length), Math.max(1, width - indent))
        .split("\n")
        .map((part, row) => (row === 0 ? head : " ".repeat(indent)) + part);
    const [columns = ""] = /^.* {2}/.exec(line) ?? [];
    const fits = columns.trim() === "" || width - stringWidth(columns) >= MIN_WRAPPED_COLUMNS;
    if (fits) return wrapped(columns, stringWidth(columns));
    const [margin = ""] = /^ */.exec(line) ?? [];
    const indent = margin.length + HANGING_INDENT;
    const below = (): string[] =>
      wrapped(columns, indent).map((part, row) => (row === 0 ? " ".repeat(indent) + part.slice(columns.length) : part));
    return stringWidth(columns.trimEnd()) <= width ? [columns.trimEnd(), ...below()] : wrapped(margin, indent);
  });
}

function cellOf(value: Value): Cell {
  if (typeof value === "string") return value;
  return "id" in value ? value.id : stateCell(spaced(value.state));
}

/** The facts that have a value. */
export function fields(facts: Facts): string[] {
  return table(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, cellOf(value)]] : [])));
}

/** An operation's table, unless it has no rows. */
export function listing({ columns, rows }: Details): string[] {
  const cells = rows.map((row) => row.map(cellOf));
  return rows.length === 0 ? [] : table(cells, columns);
}

export function section(title: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : ["", styled("bold", printable(title)), ...lines.map((line) => `  ${line}`)];
}

const STYLES: Readonly<Record<string, Style>> = {
  dead: "red",
  failed: "red",
  held: "red",
  retrying: "yellow",
  waiting: "yellow",
  unmatched: "yellow",
  paused: "yellow",
  applied: "green",
  sent: "green",
  ok: "green",
  skipped: "dim",
  warning: "yellow",
  problem: "red",
};

export function stateCell(text: string): Cell {
  const style = STYLES[text];
  return style ? { text, style } : text;
}

/** One line on standard error, if that is a terminal, until any other output. Cheap enough to call for every item. */
export function progress(text: string): void {
  const { isTTY, columns } = process.stderr;
  if (!isTTY || performance.now() < (nextDrawMs ?? 0)) return;
  write(process.stderr, printable(text).slice(0, (columns || 80) - 1));
  nextDrawMs = performance.now() + PROGRESS_INTERVAL_MS;
}

/** Prints any error, and gives its exit code. */
export function reportError({ json }: OutputOptions, error: unknown): number {
  const { kind, message } = explained(error);
  if (json) report({ json }, { error: { code: kind, message } }, () => []);
  else note(message);
  return EXIT[kind];
}

/** `paidonce events | head` closes the pipe early. The command goes on, so that no change is left half done. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
}

/** One check's result. Only a `problem` changes the exit code. */
export interface Finding {
  readonly check: string;
  readonly status: "ok" | "skipped" | "warning" | "problem";
  readonly detail: string;
  readonly fix?: string;
}

export function reportFindings(options: OutputOptions, title: string, checks: readonly Finding[], more = {}): void {
  const count = (wanted: Finding["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const ok = count("problem") === 0;
  const rows = checks.flatMap(({ check, status, detail, fix }): Cell[][] => [
    [stateCell(status), check, detail],
    ...(fix ? [["", "", { text: `Fix: ${fix}`, style: "cyan" } as const]] : []),
  ]);
  const tally = [
    ...(ok ? [] : [counted(count("problem"), "problem")]),
    ...(count("warning") > 0 ? [counted(count("warning"), "warning")] : []),
    ...(count("skipped") > 0 ? [`${count("skipped")} skipped`] : []),
  ].join(", ");
  const summary = ok ? (tally ? `No problems: ${tally}.` : "All is well.") : `${tally}.`;
  report(options, { ok, ...more, checks }, () => [...table([[title]]), "", ...table(rows), "", summary]);
  exitWith(ok ? "ok" : "problems");
}

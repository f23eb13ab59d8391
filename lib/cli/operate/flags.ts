import { type Command, InvalidArgumentError } from "commander";
import { MAX_AMOUNT, MAX_ID_LENGTH } from "../../config/limits.js";
import type { EventFilter, SearchState } from "../../operations/search.js";
import { CliError } from "../exit.js";
import { timeOption } from "../options.js";

const STATES: readonly SearchState[] = [
  "received",
  "processing",
  "retrying",
  "waiting",
  "processed",
  "unmatched",
  "dead",
];

/** Space around a pasted value is no part of it. */
export function textOption(maxLength: number): (text: string) => string {
  return (input) => {
    const text = input.trim();
    if (text !== "" && [...text].length <= maxLength) return text;
    throw new InvalidArgumentError(`Give 1 to ${maxLength} characters.`);
  };
}

/** The address of an object's page in Stripe's Dashboard stands for its id. */
export function idOption(input: string): string {
  const inAddress = /^https:\/\/dashboard\.stripe\.com\/(?:[^?#]*\/)?([a-z]+_\w+)/.exec(input.trim())?.[1];
  return textOption(MAX_ID_LENGTH)(inAddress ?? input);
}

/** Takes a list with commas or line ends, or several arguments. */
function listOf(parse: (word: string) => string): (text: string, earlier?: readonly string[]) => string[] {
  return (text, earlier = []) => [...new Set([...earlier, ...(text.match(/[^\s,]+/g) ?? [text]).map(parse)])];
}

/** Anything else would match no event, and that would pass for good news. */
function typeOption(form: RegExp, rule: string): (text: string) => string {
  return (input) => {
    const type = input.trim().toLowerCase();
    if (form.test(type)) return type;
    throw new InvalidArgumentError(rule);
  };
}

/** Of events or outbox rows. */
export const idsArgument = listOf(idOption);
export const typesOption = listOf(typeOption(/^[\w.]+$/, "Give whole types, such as charge.refunded, with no *."));
const typePattern = typeOption(/^[\w.[\]]+\*?$/, "Give one type, or the start of one and then *, such as 'charge.*'.");

/** Takes a list with commas, or the flag several times. */
export function choicesOption<Choice extends string>(
  choices: readonly Choice[],
): (text: string, earlier?: readonly Choice[]) => Choice[] {
  return (text, earlier = []) => {
    const chosen = text.split(",").map((word) => choices.find((choice) => choice === word.trim().toLowerCase()));
    if (chosen.every((choice) => choice !== undefined)) return [...new Set([...earlier, ...chosen])];
    throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
  };
}

export function amountOption(input: string): number {
  const text = input.normalize("NFKC").replace("\u2212", "-").trim();
  const amount = /^[+-]?\d+$/.test(text) ? Number(text) : 0;
  if (amount !== 0 && Math.abs(amount) <= MAX_AMOUNT) return amount;
  throw new InvalidArgumentError(
    `Give a whole number with no separators, such as 100 or -100. It cannot be 0, or beyond ${MAX_AMOUNT}.`,
  );
}

export interface TimeFlags {
  readonly since?: number;
  readonly until?: number;
}

export interface FilterFlags extends TimeFlags {
  readonly state?: readonly SearchState[];
  readonly type?: string;
  readonly object?: string;
  readonly error?: string;
}

export function withTimeFlags(command: Command, verb: string): Command {
  return command
    .option("--since <time>", `${verb} from then: 2h, 7d, 2026-01-31T09:00Z`, timeOption)
    .option("--until <time>", `${verb} before then`, timeOption);
}

export function withFilterFlags(command: Command): Command {
  command
    .option("--state <states>", STATES.join(", "), choicesOption(STATES))
    .option("--type <type>", "an event type, or its start: 'charge.*'", typePattern)
    .option("--object <id>", "the Stripe object that the event holds", idOption)
    .option("--error <class>", "has failed with this class of error", idOption);
  return withTimeFlags(command, "received");
}

export function rangeIn({ since, until }: TimeFlags): Pick<EventFilter, "sinceMs" | "untilMs"> {
  if ((since ?? 0) >= (until ?? Infinity)) throw new CliError("usage", "--since must be earlier than --until.");
  return { sinceMs: since, untilMs: until };
}

export function filterIn(flags: FilterFlags): EventFilter {
  const { state: states, type, object: objectId, error: errorClass } = flags;
  return { states, type, objectId, errorClass, ...rangeIn(flags) };
}

export function isEmpty(filter: EventFilter): boolean {
  return Object.values(filter).every((part) => part === undefined);
}

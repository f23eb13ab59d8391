import { InvalidArgumentError } from "commander";
import { MAX_ID_LENGTH, MAX_NAME_LENGTH } from "../../config/limits.js";
import { AMOUNT_RULE, amountIn, idIn } from "../../operations/typed-values.js";
import { spanMs, timeOption } from "../flags.js";

// Reads the values of operators' arguments and flags, as people type or paste them.

/** Space around a pasted value is no part of it. */
export function textOption(maxLength: number): (text: string) => string {
  return (input) => {
    const text = input.trim();
    if (text !== "" && [...text].length <= maxLength) return text;
    throw new InvalidArgumentError(`Give 1 to ${maxLength} characters.`);
  };
}

export function idOption(input: string): string {
  return textOption(MAX_ID_LENGTH)(idIn(input));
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
export const typePattern = typeOption(
  /^[\w.[\]]+\*?$/,
  "Give one type, or the start of one and then *, such as 'charge.*'.",
);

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
  const amount = amountIn(input);
  if (amount === undefined) throw new InvalidArgumentError(AMOUNT_RULE);
  return amount;
}

/** Takes it as a mail program shows it, too: `Ann <ann@example.com>`. */
export function emailOption(input: string): string {
  const [address, ...others] =
    idOption(input)
      .normalize("NFKC")
      .match(/[^\s<>:"]+@[^\s<>"]+\.[^\s<>"]+/g) ?? [];
  if (address && others.length === 0) return address;
  throw new InvalidArgumentError("Give one e-mail address.");
}

/** A span would be another time at each run, and so a repeat of the command would be refused. */
export function expiryOption(input: string): ReturnType<typeof timeOption> {
  if (spanMs(input.trim()) === undefined) return timeOption(input);
  throw new InvalidArgumentError("Give a date, such as 2027-04-01, so that a repeat asks for the same.");
}

export const nameOption = textOption(MAX_NAME_LENGTH);

/** A suggested command has `REASON` in its place. */
export function reasonOption(input: string): string {
  if (input.trim() === "REASON")
    throw new InvalidArgumentError("Put the real reason in place of the word in capitals.");
  return textOption(500)(input);
}

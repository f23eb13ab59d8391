import * as v from "valibot";
import { MAX_AMOUNT, MAX_ID_LENGTH, MAX_NAME_LENGTH } from "../config/limits.js";
import { parseMonth } from "./books/period.js";
import { EVENT_STATES, LISTED_AT_FIRST, ROW_STATES } from "./choices.js";
import { Refusal } from "./refusal.js";

// What an operator types or pastes, into a terminal or a form.

const MAX_RATE = 1000;

export function checked<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const field = issue.path?.[0]?.key as string | undefined;
  const isMissing = field && issue.kind === "schema" && issue.input === undefined;
  throw new Refusal("usage", isMissing ? "Fill this in." : issue.message, { field });
}

/** Space around a pasted value is no part of it. */
export function text(maxLength: number) {
  const fits = (value: string): boolean => [...value].length <= maxLength;
  return v.pipe(
    v.string(),
    v.trim(),
    v.nonEmpty("Fill this in."),
    v.check(fits, `Give ${maxLength} characters at most.`),
  );
}

/** `parse` gives nothing for text that breaks the rule. */
export function parsed<Value>(parse: (text: string) => Value | undefined, rule: string) {
  return v.pipe(
    v.union([v.string(), v.number()], rule),
    v.transform((input) => parse(`${input}`.normalize("NFKC").trim())),
    v.check((value) => value !== undefined, rule),
    v.transform((value) => value as Value),
  );
}

function numberIn(form: RegExp, allows: (value: number) => boolean, rule: string) {
  return parsed((input) => {
    const value = Number(form.exec(input.replace("\u2212", "-"))?.[1]);
    return allows(value) ? value : undefined;
  }, rule);
}

export const amount = numberIn(
  /^([+-]?\d+)$/,
  (value) => value !== 0 && Math.abs(value) <= MAX_AMOUNT,
  `Give a whole number with no separators, such as 100 or -100. It cannot be 0, or beyond ${MAX_AMOUNT}.`,
);

export const count = (max: number) =>
  numberIn(/^(\d+)$/, (value) => value >= 1 && value <= max, `Give a whole number from 1 to ${max}.`);

export const limit = (max: number) => v.optional(count(max), LISTED_AT_FIRST);

const RATE_RULE = `A rate is how many a second, from 0.01 to ${MAX_RATE}, such as 20 or 0.5.`;
const perSecond = numberIn(/^(\d*\.?\d+)(?:\/s)?$/, (value) => value >= 0.01 && value <= MAX_RATE, RATE_RULE);
export const rate = (byDefault: number) => v.optional(perSecond, byDefault);

/** The address of an object's page in Stripe's Dashboard stands for its id. */
function idIn(input: string): string {
  return /^https:\/\/dashboard\.stripe\.com\/(?:[^?#]*\/)?([a-z]+_\w+)/.exec(input.trim())?.[1] ?? input.trim();
}

/** Mail programs and help desks wrap an address, and leave invisible marks around what is copied. */
function unwrapped(input: string): string {
  const bare = input.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");
  const [, bracketed, linked] = /^[^<]*<([^\s<>@]+@[^\s<>@]+)>$|^mailto:([^\s?@]+@[^\s?@]+)/i.exec(bare) ?? [];
  return bracketed ?? linked ?? bare;
}

export const id = v.pipe(v.string(), v.transform(idIn), text(MAX_ID_LENGTH));
/** An id or an e-mail address. */
export const searched = v.pipe(v.string(), v.transform(unwrapped), id);
/** Not trimmed, since an app's account id may begin or end with a space. */
export const storedId = v.pipe(
  v.string(),
  v.check((value) => value !== "" && [...value].length <= MAX_ID_LENGTH, `An id has 1 to ${MAX_ID_LENGTH} characters.`),
);

export const email = parsed((input) => {
  const [address, ...others] = input.match(/[^\s<>:"]+@[^\s<>"]+\.[^\s<>"]+/g) ?? [];
  return others.length === 0 ? address : undefined;
}, "Give one e-mail address.");

export const name = text(MAX_NAME_LENGTH);
/** A suggested command has `REASON` in its place. */
export const reason = v.pipe(text(500), v.notValue("REASON", "Put the real reason in place of the word in capitals."));
/** Stops a long change between two of its steps. */
export const signal = v.optional(v.instance(AbortSignal));
export const flag = v.optional(v.boolean(), false);

/** Takes a list, or text with commas or line ends. */
export function listOf<Item>(item: v.GenericSchema<string, Item>) {
  return v.pipe(
    v.union([v.string(), v.array(v.string())]),
    v.transform((given) => [given].flat().flatMap((part) => part.match(/[^\s,]+/g) ?? [part])),
    v.array(item),
    v.transform((items) => [...new Set(items)]),
  );
}

export function oneOf<const Choices extends readonly string[]>(choices: Choices) {
  return v.pipe(v.string(), v.trim(), v.toLowerCase(), v.picklist(choices, `Choose from ${choices.join(", ")}.`));
}

/** Of events or outbox rows. */
export const ids = v.optional(listOf(id), []);

/** As it was typed, since only the deployment knows its zone and its clock. times.ts reads it. */
export const time = v.optional(name);
export const period = { since: time, until: time };
export const monthOrPeriod = {
  month: v.optional(parsed(parseMonth, "Give the year and then the month, such as 2027-01.")),
  ...period,
};

// Any other type would match no event, and that would pass for good news.
const TYPE_RULE = "Give one type, or the start of one and then *, such as 'charge.*'.";

export const eventFilter = {
  state: v.optional(listOf(oneOf(EVENT_STATES))),
  type: v.optional(v.pipe(name, v.toLowerCase(), v.regex(/^[\w.[\]]+\*?$/, TYPE_RULE))),
  object: v.optional(id),
  error: v.optional(id),
  ...period,
};

export const receiver = { kind: v.picklist(["notification", "job"]), target: name };
export const rowFilter = { state: v.optional(listOf(oneOf(ROW_STATES))), ...v.partial(v.object(receiver)).entries };

export type Input<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

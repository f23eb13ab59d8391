import * as v from "valibot";
import { MAX_ID_LENGTH, MAX_NAME_LENGTH } from "../config/limits.js";
import { parseMonth } from "../operations/books/period.js";
import { AMOUNT_RULE, amountIn, idIn } from "../operations/typed-values.js";
import { EVENT_STATES, LISTED_AT_FIRST, MAX_LISTED, ROW_STATES } from "./links.js";

// What the pages may send. Values arrive as they were typed, and a message is shown beside its field.

const LIMIT_RULE = `A list shows 1 to ${MAX_LISTED}.`;
const MAX_KEY_LENGTH = 255;
const MAX_REASON_LENGTH = 500;

function text(maxLength: number) {
  const fits = (value: string): boolean => [...value].length <= maxLength;
  return v.pipe(
    v.string(),
    v.trim(),
    v.nonEmpty("Fill this in."),
    v.check(fits, `Give ${maxLength} characters at most.`),
  );
}

function parsed<Value>(parse: (text: string) => Value | undefined, rule: string) {
  return v.pipe(
    v.string(),
    v.check((input) => parse(input) !== undefined, rule),
    v.transform((input) => parse(input) as Value),
  );
}

function countIn(input: string): number | undefined {
  const count = amountIn(input) ?? 0;
  return count >= 1 && count <= 1e9 ? count : undefined;
}

export const id = v.pipe(v.string(), v.transform(idIn), text(MAX_ID_LENGTH));
/** Mail programs and help desks wrap an address, and leave invisible marks around what is copied. */
function unwrapped(input: string): string {
  const bare = input.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");
  const [, bracketed, linked] = /^[^<]*<([^\s<>@]+@[^\s<>@]+)>$|^mailto:([^\s?@]+@[^\s?@]+)/i.exec(bare) ?? [];
  return bracketed ?? linked ?? bare;
}

export const searched = v.pipe(v.string(), v.transform(unwrapped), id);
/** From a link, and so not trimmed: an app's account id may begin or end with a space. */
export const storedId = v.pipe(v.string(), v.nonEmpty("The address names nothing."), v.maxLength(2 * MAX_ID_LENGTH));
export const month = parsed(parseMonth, "Give a year and a month, such as 2027-01.");
/** How many a list shows. */
export const limit = v.optional(
  v.pipe(parsed(countIn, LIMIT_RULE), v.maxValue(MAX_LISTED, LIMIT_RULE)),
  `${LISTED_AT_FIRST}`,
);

const name = text(MAX_NAME_LENGTH);
const reason = text(MAX_REASON_LENGTH);
const time = text(MAX_NAME_LENGTH);
const ids = v.pipe(
  v.array(storedId),
  v.nonEmpty("Choose at least one."),
  v.maxLength(MAX_LISTED, `Choose ${MAX_LISTED} at most, or use a filter.`),
  v.transform((list) => [...new Set(list)]),
);
const force = v.optional(v.boolean());
const receiver = { kind: v.picklist(["notification", "job"]), target: name };
const TYPE_RULE = "Give one type, or the start of one and then *, such as charge.*";

export const eventFilter = v.object({
  state: v.optional(v.picklist(EVENT_STATES, `A state is one of ${EVENT_STATES.join(", ")}.`)),
  type: v.optional(v.pipe(name, v.toLowerCase(), v.regex(/^[\w.[\]]+\*?$/, TYPE_RULE))),
  object: v.optional(id),
  error: v.optional(id),
  since: v.optional(time),
  until: v.optional(time),
});

export const rowFilter = v.object({
  state: v.optional(v.picklist(ROW_STATES, `A state is one of ${ROW_STATES.join(", ")}.`)),
  ...v.partial(v.object(receiver)).entries,
});

export const CHANGE_INPUTS = {
  adjust: v.object({
    account: storedId,
    unit: name,
    amount: parsed(amountIn, AMOUNT_RULE),
    reason,
    expires: v.optional(time),
    /** New for each dialog that is opened. */
    dialog: v.optional(name),
    key: v.optional(text(MAX_KEY_LENGTH)),
    force,
  }),
  entitle: v.object({ account: storedId, entitlement: name, until: v.optional(time), force }),
  takeBack: v.object({ account: storedId, entitlement: name }),
  erase: v.object({ account: storedId }),
  sync: v.object({ id }),
  assign: v.object({
    id,
    account: v.optional(id),
    sku: v.optional(name),
    quantity: v.optional(parsed(countIn, "Give a whole number from 1 to 1000000000.")),
    force,
  }),
  void: v.object({ id, reason }),
  restore: v.object({ id, reason }),
  reprice: v.object({
    sku: name,
    purchase: v.optional(id),
    since: v.optional(time),
    until: v.optional(time),
    reason: v.optional(reason),
    force,
  }),
  reconcile: v.object({ since: time, until: time }),
  replay: v.object({ ids }),
  replayMatching: eventFilter,
  dismiss: v.object({ ids }),
  redrive: v.object({ queue: v.picklist(["events", "outbox"]) }),
  resend: v.object({ ids }),
  resendMatching: v.required(rowFilter, ["state"]),
  dismissRows: v.object({ ids }),
  enable: v.object(receiver),
  disable: v.object(receiver),
};

export type ChangeName = keyof typeof CHANGE_INPUTS;
export type ChangeInput<Name extends ChangeName> = v.InferOutput<(typeof CHANGE_INPUTS)[Name]>;

/** A change with what is known of its input. A form asks for the rest. */
export type ChangeRequest = {
  [Name in ChangeName]: { readonly name: Name; readonly input: Partial<v.InferInput<(typeof CHANGE_INPUTS)[Name]>> };
}[ChangeName];

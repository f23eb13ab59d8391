import { type Context, createContext, Script } from "node:vm";
import * as v from "valibot";
import { DeadlineError, within } from "../aws/deadline.js";
import { MAX_WRITES } from "../aws/transaction.js";
import { fields, instantMs, isPlain, name, text, userId, wholeNumber } from "../config/checks.js";
import type { Effect, WriteEffect } from "../config/handlers.js";
import { MAX_AMOUNT } from "../config/limits.js";
import type { Settings } from "../config/types.js";
import { effectKey, hasMissingPart } from "./keys.js";
import { thrownAt } from "./thrown-at.js";

const HANDLER_TIMEOUT_MS = 5000;

/** A handler threw, hung, or returned something that is no effect. Nothing was committed. */
export class HandlerError extends Error {
  override readonly name = "HandlerError";
}

const onTable = {
  key: effectKey,
  table: name,
  item: v.custom<WriteEffect["item"]>((value) => typeof value === "object" && value !== null, "an object"),
};
// Not valibot's `record`, which would drop an attribute named `prototype`, and read a Map as empty.
const amounts = v.custom<Record<string, number>>(
  (value) => isPlain(value) && Object.values(value).every(Number.isFinite),
  "numbers by attribute",
);

const date = v.pipe(
  instantMs,
  v.transform((ms) => new Date(ms)),
);

const EFFECTS: Record<Effect["type"], v.GenericSchema<unknown, Effect>> = {
  credit: fields({
    type: v.literal("credit"),
    key: effectKey,
    account: v.optional(userId),
    unit: name,
    amount: wholeNumber(-MAX_AMOUNT, MAX_AMOUNT),
    reason: v.optional(text(500)),
    tiedToPurchase: v.optional(v.boolean("true or false")),
    expiresAt: v.optional(date),
  }),
  entitlement: fields({
    type: v.literal("entitlement"),
    key: effectKey,
    account: v.optional(userId),
    name,
    until: v.optional(date),
  }),
  job: fields({ type: v.literal("job"), key: effectKey, job: name, data: v.optional(v.unknown()) }),
  put: fields({ ...onTable, type: v.literal("put") }),
  update: fields({ ...onTable, type: v.literal("update"), add: v.optional(amounts) }),
  delete: fields({ ...onTable, type: v.literal("delete") }),
};
const TYPES = Object.keys(EFFECTS) as Effect["type"][];
const typed = v.object({ type: v.picklist(TYPES, TYPES.join(", ")) }, "an object with a `type`");

/** The effects that the user's handler for `type` asks for. None if there is no such handler. */
export async function runHandler({ handlers }: Settings, type: string, input: unknown): Promise<Effect[]> {
  const handler = handlers.get(type);
  if (!handler) return [];
  let returned: unknown;
  try {
    // A copy, so that a handler cannot alter what a notification will say.
    const copy = structuredClone(input);
    returned = await within(
      HANDLER_TIMEOUT_MS,
      "A handler",
      interruptible(() => handler(copy)),
    );
  } catch (cause) {
    const { name: kind = "a value", code } = (cause ?? {}) as NodeJS.ErrnoException;
    const hung = cause instanceof DeadlineError || code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    const place = hung ? undefined : thrownAt(cause);
    const threw = `threw ${kind}${place ? ` at ${place}` : ""}`;
    throw new HandlerError(`The ${type} handler ${hung ? `did not finish within ${HANDLER_TIMEOUT_MS} ms` : threw}.`, {
      cause,
    });
  }

  const effects = [returned].flat().filter(Boolean);
  if (effects.length > MAX_WRITES) {
    throw new HandlerError(
      `The ${type} handler returned ${effects.length} effects, and one transaction holds about ${MAX_WRITES / 2 - 5}.`,
    );
  }
  return effects.map((effect, position) => checked(effect, input, `Effect ${position + 1} of the ${type} handler`));
}

/** An error names the field and not its value, which may be personal. */
function checked(returned: unknown, input: unknown, which: string): Effect {
  const invalid = (field: string, expected: string): HandlerError =>
    new HandlerError(`${which} is not valid. ${field}: expected ${expected}.`);
  const parse = <Output>(schema: v.GenericSchema<unknown, Output>): Output => {
    const { success, output, issues } = v.safeParse(schema, returned, { abortEarly: true });
    if (success) return output;
    throw invalid(v.getDotPath(issues[0]) ?? "the effect", issues[0].message);
  };
  const effect = parse(EFFECTS[parse(typed).type]);
  if (hasMissingPart(effect.key, input)) throw invalid("key", "a key with no part missing, such as null or undefined");
  return effect;
}

const CALL = new Script("call()");
let sandbox: Context | undefined;

/** No timer fires while a loop spins, but V8 can end a script. This is a time limit, and no isolation. */
function interruptible<Result>(call: () => Result): Result {
  sandbox ??= createContext();
  sandbox.call = call;
  return CALL.runInContext(sandbox, { timeout: HANDLER_TIMEOUT_MS });
}

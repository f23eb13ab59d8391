import type { OperatorChange } from "../operations/journal.js";
import { capitalized } from "./number-text.js";

// The journal holds commands' names. Whoever reads the console knows its buttons, and not the flags.

/** Starts the key of an adjustment that was given no reference. */
export const OWN_KEY_PREFIX = "console-";
const OWN_KEY = new RegExp(`, key ${OWN_KEY_PREFIX}[\\w-]{43}$`);

const NAMES: ReadonlyMap<string, string> = new Map([
  ["adjust", "Credits"],
  ["entitle", "Access"],
  ["void --undo", "Restore"],
  ["sync --subscriptions", "Sync subscriptions"],
  ["outbox resend", "Resend"],
  ["outbox dismiss", "Dismiss"],
  ["outbox disable", "Pause"],
  ["outbox enable", "Resume"],
]);

export const actionText = ({ action }: OperatorChange): string => NAMES.get(action) ?? capitalized(action);

/** A key that the console made up means nothing to a reader, and nor does a list of ids. */
export function detailText({ detail }: OperatorChange): string | undefined {
  return detail?.replace(OWN_KEY, "").replace(/^([a-z]+_\S+ ){2,}\S*$/, "Chosen one by one");
}

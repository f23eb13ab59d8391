import { NEVER } from "../../../credits/spending.js";
import { iso } from "../../phrases.js";

interface Finding {
  readonly grant?: string;
  readonly account?: string;
  /** The purchase, the subscription or the key. */
  readonly id?: string;
  /** The unit or the entitlement. Absent if the amounts are numbers of entries. */
  readonly name?: string;
  readonly found?: number;
  readonly expected?: number;
}

const dateText = (time = NEVER): string => (time === NEVER ? "never" : iso(time));

const RULES = {
  balance: ({ name, found, expected }) =>
    name === undefined
      ? `the account counts ${found} entries, and ${expected} are stored`
      : `the balance is ${found} ${name}, and its entries add up to ${expected}`,
  held: ({ name, found, expected }) => `its open holds come to ${found} ${name}, and its entries say ${expected}`,
  deferred: ({ name, found, expected }) =>
    `its months still to come hold ${found} ${name}, and its entries say ${expected}`,
  grant: ({ grant, name, found, expected }) =>
    `the grant ${grant} has ${found} ${name} left, and its entries leave ${expected}`,
  grant_expired: ({ grant, name, found, expected }) =>
    `of the grant ${grant}, ${found} ${name} expired, and its entries say ${expected}`,
  grant_date: ({ grant, found, expected }) =>
    `the grant ${grant} expires ${dateText(found)}, and its entries say ${dateText(expected)}`,
  entitlement: ({ name, found, expected }) => `the account counts ${found} sources of ${name}, and ${expected} give it`,
  entries: ({ name, found, expected }) =>
    `the purchase's entries add up to ${found} ${name}, and its record says ${expected}`,
  facts: ({ name, found, expected }) => `it has given ${found} ${name}, and its facts and the catalog say ${expected}`,
  no_key: ({ found }) =>
    found === -1
      ? "the key of this request is gone, so a repeat would be posted again"
      : "this request has more entries than keys",
  no_entry: () => "this request was answered as posted, and its entry is gone",
  pass: ({ name }) => `the account lacks the pass or the limits of ${name}`,
  wait: () => "the account does not know that this renewal is under way",
  merge: ({ name }) => `the account does not know of its merge with ${name}`,
  restore: () => "this table is a restored copy, and lacks what came after its backup until repost has finished",
  unreadable: () => "its record, or one that it depends on, cannot be read",
} satisfies Record<string, (finding: Finding) => string>;

export type Problem = Finding & { readonly rule: keyof typeof RULES };

/** `busy`: it changed each time that it was read. */
export type CheckResult = readonly Problem[] | "busy";

export function withMessage(problem: Problem): Problem & { readonly message: string } {
  return { ...problem, message: RULES[problem.rule](problem) };
}

import { Books, type Loaded } from "./books.js";
import { causesIn } from "./causes.js";
import type { Changes, DraftDecision, NewBonus, Rules } from "./changes.js";
import type { Fact, FactOf, FactsByKind } from "./facts.js";
import { merge, sayTheSame } from "./merge.js";
import { type Question, questionsRaised } from "./questions.js";
import { nameOf, type RecordId, type Records, type Versioned } from "./records.js";
import { type Standing, settle } from "./settle.js";

export interface Input {
  readonly facts: readonly Fact[];
  /** When the facts reached us. */
  readonly knownSinceMs: number;
  readonly newBonuses?: readonly NewBonus[];
}

export interface Decision extends Changes {
  /** Records to load before deciding again. While there are any, the rest of the decision is void. */
  readonly missing: readonly RecordId[];
  readonly questions: readonly Question[];
  readonly written: readonly Versioned[];
  readonly onlyRead: readonly Versioned[];
  readonly standing: Standing;
  /** Whether it learned or gave anything. */
  readonly changed: boolean;
  /** The names of the records that no longer wait for what they did. */
  readonly unblocked: readonly string[];
  /** The same facts must be decided again after this commit, to move further invoices to a new owner. */
  readonly unfinished: boolean;
}

/** Merges facts into the records, and works out the difference between what accounts hold and what they should. */
export function decide(rules: Rules, loaded: Loaded, { facts, knownSinceMs, newBonuses = [] }: Input): Decision {
  const books = new Books(loaded);
  const changes: Changes = { entries: [], entitlements: [], access: [], notices: [] };
  for (const fact of facts) record(books, fact);
  const draft: DraftDecision = { rules, books, changes, newBonuses, causes: causesIn(books, facts) };
  const learned = facts.some(
    ({ kind, id }) => !sayTheSame(books.stored(kind, id)?.facts ?? {}, books.get(kind, id)?.facts ?? {}),
  );
  const { standing, unfinished } = settle(draft, facts);
  const questions = questionsRaised(draft, facts, knownSinceMs);

  const written = books.written();
  const waitOf = (each: Records[keyof Records] | undefined): unknown => each && "waitingFor" in each && each.waitingFor;
  const unblocked = written.filter(({ kind, id, record }) => {
    const before = waitOf(books.stored(kind, id));
    return before && before !== waitOf(record);
  });
  return {
    ...changes,
    missing: books.missing(),
    questions,
    written,
    onlyRead: books.onlyRead(),
    standing,
    changed: learned || Object.values(changes).some((list) => list.length > 0),
    unblocked: unblocked.map(nameOf),
    unfinished,
  };
}

/** Every event raises the version, even one that changes nothing. Otherwise a slow reader could overwrite it. */
function record<Kind extends keyof FactsByKind>(books: Books, { kind, id, facts, answer }: FactOf<Kind>): void {
  const known = books.get(kind, id);
  const merged = merge(kind, (known?.facts ?? {}) as FactsByKind[Kind], facts, answer !== undefined);
  const askedAtMs = answer ? { ...known?.askedAtMs, [answer.topic]: answer.askedAtMs } : known?.askedAtMs;
  books.put(kind, id, { ...known, facts: merged, askedAtMs } as Records[Kind]);
}

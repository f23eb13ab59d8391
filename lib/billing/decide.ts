import { Books, type Loaded } from "./books.js";
import type { Changes, DraftDecision, Rules } from "./changes.js";
import { causesIn } from "./grants/causes.js";
import { type Input, record, requestsIn, sayTheSame } from "./intake.js";
import { findPurchase } from "./lookup.js";
import { type Question, questionsRaised } from "./questions.js";
import { nameOf, type RecordId, type SubscriptionRecord, type Versioned } from "./records.js";
import { settle } from "./settle.js";
import type { Standing } from "./standing.js";

export type { Input };

export interface Decision extends Changes {
  /** Records to load before deciding again. While there are any, the rest of the decision is void. */
  readonly missing: readonly RecordId[];
  readonly questions: readonly Question[];
  readonly written: readonly Versioned[];
  /** What each of the written records was before. */
  readonly replaced: readonly Versioned["record"][];
  readonly onlyRead: readonly Versioned[];
  readonly standing: Standing;
  /** Whether it learned or gave anything. */
  readonly changed: boolean;
  /** The names of the records that no longer wait for what they did. */
  readonly unblocked: readonly string[];
  /** The same facts must be decided again after this commit, to bring further invoices of a subscription into line. */
  readonly unfinished: boolean;
}

/** Merges facts into the records, and works out the difference between what accounts hold and what they should. */
export function decide(rules: Rules, loaded: Loaded, input: Input): Decision {
  const { newBonuses = [], unlessOwned } = input;
  const books = new Books(loaded);
  const isOwned = unlessOwned !== undefined && findPurchase({ rules, books }, unlessOwned)?.account !== undefined;
  const facts = isOwned ? input.facts.map((fact) => ({ ...fact, facts: {} })) : input.facts;
  const changes: Changes = { entries: [], entitlements: [], access: [], others: [], notices: [], handovers: [] };
  const requests = requestsIn(rules, books, input);
  for (const fact of facts) record(books, fact, input, requests);
  const causes = causesIn(books, facts, requests);
  const draft: DraftDecision = { rules, books, requests, changes, newBonuses, causes, unsettled: new Set() };
  const learned = facts.some(
    ({ kind, id }) => !sayTheSame(books.stored(kind, id)?.facts ?? {}, books.get(kind, id)?.facts ?? {}),
  );
  const { standing, unfinished } = settle(draft, facts);
  const questions = questionsRaised(draft, input);

  const written = books.written();
  const unblocked = written.filter(({ kind, id, record }) => {
    const [before, after] = [books.stored(kind, id), record] as (Partial<SubscriptionRecord> | undefined)[];
    return (["waitingFor", "isAwaited"] as const).some((wait) => before?.[wait] && before[wait] !== after?.[wait]);
  });
  return {
    ...changes,
    missing: books.missing(),
    questions,
    written,
    replaced: written.map(({ kind, id }) => books.stored(kind, id)),
    onlyRead: books.onlyRead(),
    standing,
    changed: learned || Object.values(changes).some((list) => list.length > 0),
    unblocked: unblocked.map(nameOf),
    unfinished,
  };
}

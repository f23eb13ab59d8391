import { Books, type Loaded } from "../../billing/books.js";
import { decide, type Input } from "../../billing/decide.js";
import type { Fact } from "../../billing/facts.js";
import { nameOf } from "../../billing/records.js";
import { entriesOf } from "../../ledger/postings.js";
import { loadUntilComplete } from "../../ledger/records.js";
import { datesTooOld, TOO_OLD } from "../../ledger/too-old.js";
import { answer } from "../../stripe/answers.js";
import type { CallStripe } from "../../stripe/client.js";
import type { ObjectKind } from "../../stripe/facts.js";
import { readNow } from "../../stripe/read-now.js";
import type { Deployed } from "../../sweeper/deployed-rules.js";
import { type OperatorContext, stripeIfAny } from "../context.js";
import { Refusal } from "../refusal.js";
import { deployedRules } from "../rules.js";
import { type AccountPreview, type Commit, previewAccounts } from "./preview-accounts.js";

// What facts would do, by the same pure decision as the consumer's. Nothing here writes, and no handler runs.

/** The ledger as it would be after some facts. Each step gives a new one, so several can go on from one start. */
export interface Rehearsal {
  readonly context: OperatorContext;
  readonly rules: Deployed;
  /** With it, a step asks what the consumer would ask. */
  readonly stripe?: CallStripe;
  /** They stand in for the stored ones. */
  readonly records: Loaded;
  readonly commits: readonly Commit[];
}

export interface StripeObject {
  readonly kind: ObjectKind;
  readonly id: string;
}

export class TooOld extends Refusal {}

export async function startRehearsal(context: OperatorContext): Promise<Rehearsal> {
  const [rules, stripe] = await Promise.all([deployedRules(context), stripeIfAny(context)]);
  return { context, rules, stripe, records: new Map(), commits: [] };
}

export const booksOf = ({ records }: Rehearsal): Books => new Books(records);

export async function withFacts(
  before: Rehearsal,
  facts: readonly Fact[],
  occasion?: Input["occasion"],
  knownSinceMs = Date.now(),
): Promise<Rehearsal> {
  const { context, rules, stripe } = before;
  const commits = [...before.commits];
  const input = { facts: [...facts], knownSinceMs, occasion };
  for (let { records } = before; ; ) {
    const [decision, loaded] = await loadUntilComplete(context.table, (each) => decide(rules, each, input), records);
    const { questions, others, entitlements, written } = decision;
    if (stripe && questions[0]) {
      input.facts.push(...(await answer(stripe, questions[0], rules.metadataKeys, Date.now())));
      records = loaded;
      continue;
    }
    if (await datesTooOld(context.table, input, decision, context.inbox.now())) throw new TooOld("problems", TOO_OLD);
    commits.push({ entries: entriesOf(decision, undefined), others, entitlements });
    records = new Map([...loaded, ...written.map((each) => [nameOf(each), each] as const)]);
    // A subscription's invoices are settled one commit at a time.
    if (!decision.unfinished) return { ...before, records, commits };
  }
}

/** Each object is read from Stripe as the consumer will read it. */
export async function withSyncs(before: Rehearsal, objects: readonly StripeObject[]): Promise<Rehearsal> {
  const stripe = before.stripe ?? (await before.context.stripe());
  let after = before;
  for (const { kind, id } of objects) {
    const { facts } = await readNow(stripe, kind, id, before.rules.metadataKeys, Date.now());
    after = await withFacts(after, facts, "sync");
  }
  return after;
}

export async function previewFact(context: OperatorContext, fact: Fact): Promise<AccountPreview[]> {
  return previewAccounts(context, (await withFacts(await startRehearsal(context), [fact])).commits);
}

export async function previewSyncs(
  context: OperatorContext,
  objects: readonly StripeObject[],
): Promise<AccountPreview[]> {
  return previewAccounts(context, (await withSyncs(await startRehearsal(context), objects)).commits);
}

import type { Table } from "../../aws/table.js";
import type { Loaded } from "../../billing/books.js";
import { decide, type Input } from "../../billing/decide.js";
import type { Fact } from "../../billing/facts.js";
import { nameOf } from "../../billing/records.js";
import { entriesOf } from "../../ledger/postings.js";
import { loadUntilComplete } from "../../ledger/records.js";
import { answer } from "../../stripe/answers.js";
import type { CallStripe } from "../../stripe/client.js";
import type { ObjectKind } from "../../stripe/facts.js";
import { readNow } from "../../stripe/read-now.js";
import type { DeployedRules } from "../../sweeper/deployed-rules.js";
import { type OperatorContext, stripeIfAny } from "../context.js";
import { deployedRules } from "../rules.js";
import { type AccountPreview, type Commit, previewAccounts } from "./preview-accounts.js";

// What facts would do, by the same pure decision as the consumer's. Nothing here writes, and no handler runs.

type Effects = Awaited<ReturnType<typeof effectsOf>>;

/** With `stripe`, it asks what the consumer would ask. `known` records stand in for the stored ones. */
export async function effectsOf(
  table: Table,
  rules: DeployedRules,
  facts: readonly Fact[],
  stripe?: CallStripe,
  known?: Loaded,
  occasion?: Input["occasion"],
  knownSinceMs = Date.now(),
) {
  const commits: Commit[] = [];
  const input = { facts: [...facts], knownSinceMs, occasion };
  for (let records = known; ; ) {
    const [decision, loaded] = await loadUntilComplete(table, (each) => decide(rules, each, input), records);
    const [question] = decision.questions;
    if (stripe && question) {
      input.facts.push(...(await answer(stripe, question, rules.metadataKeys, Date.now())));
      records = loaded;
      continue;
    }
    const { others, entitlements } = decision;
    commits.push({ entries: entriesOf(decision, undefined), others, entitlements });
    // As they would be afterwards.
    records = new Map([...loaded, ...decision.written.map((each) => [nameOf(each), each] as const)]);
    // A subscription's invoices are settled one commit at a time.
    if (!decision.unfinished) return { commits, records };
  }
}

/** Adds up effects by account. */
export class ChangeTotals {
  readonly #commits: Commit[] = [];

  add({ commits }: Effects): this {
    this.#commits.push(...commits);
    return this;
  }

  previews(context: OperatorContext): Promise<AccountPreview[]> {
    return previewAccounts(context, this.#commits);
  }
}

/** What an operator's event with these facts would do to each account. */
export async function previewFacts(
  context: OperatorContext,
  facts: readonly Fact[],
  occasion?: Input["occasion"],
): Promise<AccountPreview[]> {
  const [rules, stripe] = await Promise.all([deployedRules(context), stripeIfAny(context)]);
  return new ChangeTotals()
    .add(await effectsOf(context.table, rules, facts, stripe, undefined, occasion))
    .previews(context);
}

/** What syncing these objects would do, one after another. Each is read from Stripe as the consumer will read it. */
export async function previewSyncs(
  context: OperatorContext,
  objects: readonly { readonly kind: ObjectKind; readonly id: string }[],
): Promise<AccountPreview[]> {
  const [rules, stripe, totals] = [await deployedRules(context), await context.stripe(), new ChangeTotals()];
  let records: Loaded | undefined;
  for (const { kind, id } of objects) {
    const { facts } = await readNow(stripe, kind, id, rules.metadataKeys, Date.now());
    const effects = await effectsOf(context.table, rules, facts, stripe, records, "sync");
    records = effects.records;
    totals.add(effects);
  }
  return totals.previews(context);
}

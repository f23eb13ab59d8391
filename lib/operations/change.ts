import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import type { NextStep, OperatorContext, Report } from "./context.js";
import { checked } from "./inputs.js";
import { withOutcomes } from "./journal.js";
import { Refusal, type RefusalKind } from "./refusal.js";

// A change is its input, its plan and its apply. The command line prints what they return, and the console shows it.

const MAX_ROWS = 100;

export type Tone = "good" | "warn" | "bad" | "plain";

/** Text, or an id that a page links to. */
export type Cell = string | { readonly id: string; readonly isAccount?: boolean };

export interface Listing {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

/** What a change would do, or has done. */
export interface Outcome {
  readonly headline: string;
  readonly tone?: Tone;
  readonly tables?: readonly Listing[];
  readonly notes?: readonly string[];
  readonly warnings?: readonly string[];
  readonly next?: readonly NextStep[];
  /** The same for scripts, which depend on its fields. */
  readonly data: object;
  /** Set if not all is well. */
  readonly ending?: RefusalKind | false;
}

export type Apply = (report: Report) => Promise<Outcome>;

export interface Plan extends Outcome {
  /** Names the apply, on a button. Absent if a person has nothing to confirm. */
  readonly label?: string;
  readonly apply?: Apply;
  /** What must still hold when it is confirmed later. It needs none if the apply is tied to the very things shown. */
  readonly basis?: unknown;
}

/** Checks an input, and plans. It writes nothing. `Input` is for the callers' types. */
export type Change<Input = unknown> = (context: OperatorContext, input: Input, report?: Report) => Promise<Plan>;

export function change<Entries extends v.ObjectEntries, Schema extends v.ObjectSchema<Entries, undefined>>(
  entries: Entries,
  plan: (context: OperatorContext, input: v.InferOutput<Schema>, report: Report) => Promise<Plan>,
): Change<v.InferInput<Schema>> {
  return async (context, input, report = () => undefined) =>
    withOutcomes(context, report, (noting, tell) => plan(noting, checked(v.object(entries) as Schema, input), tell));
}

/** Applies a plan that a person has had time to look at. */
export async function confirm(shown: Plan, planAgain: () => Promise<Plan>, report: Report): Promise<Outcome> {
  const plan = shown.basis === undefined ? shown : await planAgain();
  if (!plan.apply) return plan;
  if (isDeepStrictEqual(plan.basis, shown.basis)) return plan.apply(report);
  throw new Refusal("usage", "What this would do has changed since its preview. Nothing was done. Preview it again.");
}

/** No table if there are no rows. */
export function tableOf(columns: readonly string[], rows: Listing["rows"]): Listing[] {
  const more = rows.length > MAX_ROWS ? [[`and ${rows.length - MAX_ROWS} more`]] : [];
  return rows.length === 0 ? [] : [{ columns, rows: [...rows.slice(0, MAX_ROWS), ...more] }];
}

/** The sentences whose condition holds. */
export function those(...sentences: (string | false | undefined)[]): string[] {
  return sentences.filter((sentence) => typeof sentence === "string");
}

import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import type { NextStep, OperatorContext, Report } from "./context.js";
import { checked } from "./inputs.js";
import { withOutcome } from "./journal.js";
import { Refusal, type RefusalKind } from "./refusal.js";

// A change is its input, its plan and its apply. The command line prints what they return, and the console shows it.

const MAX_ROWS = 10_000;

export type Tone = "good" | "warn" | "bad" | "plain";

/** Text, or an id that a page links to. */
export type Cell = string | { readonly id: string; readonly isAccount?: boolean };

export interface Listing {
  /** For a page, where several tables follow each other. */
  readonly caption?: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  /** For each row, the change that a page offers beside it. */
  readonly remedies?: readonly { readonly action: "void" | "sync"; readonly id: string }[];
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

/** By the name of each thing that a plan shows: how it stands, and what would happen to it. */
export type Basis = Readonly<Record<string, unknown>>;

interface Offer {
  /** Names the apply, on a button. Absent if a person has nothing to confirm. */
  readonly label?: string;
  /** It touches nothing that the basis does not name. */
  readonly apply?: (report: Report) => Promise<Outcome>;
  readonly basis?: Basis;
  /** Plans anew for the same things, where searching again would cost more. Only `isConfirming` must ask Stripe. */
  readonly again?: (report: Report, isConfirming?: boolean) => Promise<Plan>;
}

/** Whatever a person can confirm has a basis. */
export type Plan = Outcome & Offer & ({ readonly label?: undefined } | { readonly basis: Basis });

/** Checks an input, and plans. It writes nothing. `Input` is for the callers' types. */
export type Change<Input = unknown> = (context: OperatorContext, input: Input, report?: Report) => Promise<Plan>;

export function change<Entries extends v.ObjectEntries, Schema extends v.ObjectSchema<Entries, undefined>>(
  entries: Entries,
  plan: (context: OperatorContext, input: v.InferOutput<Schema>, report: Report) => Promise<Plan>,
): Change<v.InferInput<Schema>> {
  return async (given, input, report = () => undefined) => {
    const journaling: OperatorContext["journaling"] = { open: [] };
    const context = { ...given, journaling };
    const journaled = ({ apply, again, ...shown }: Plan): Plan => ({
      ...shown,
      apply: apply && ((tell) => withOutcome(context, `Its plan: ${shown.headline}`, apply, tell)),
      again: again && (async (tell, isConfirming) => journaled(await again(tell, isConfirming))),
    });
    const asked = checked(v.object(entries) as Schema, input);
    // A change with no separate apply records itself while it plans.
    return journaled(await withOutcome(context, "", (tell) => plan(context, asked, tell), report));
  };
}

/** Applies a plan that a person has had time to look at, if all that it showed still holds. What came since is left. */
export async function confirm(shown: Plan, planAgain: () => Promise<Plan>, report: Report): Promise<Outcome> {
  const now = await (shown.again ? shown.again(report, true) : planAgain());
  // It has been done meanwhile, and says so.
  if (!now.basis) return now.apply ? now.apply(report) : now;
  const holds = Object.entries(shown.basis ?? {}).every(([name, state]) => isDeepStrictEqual(now.basis?.[name], state));
  const message = "What this would do has changed since its preview, so it was not done. Preview it again.";
  if (!holds || !shown.apply) throw new Refusal("usage", message, { isOutdated: true });
  const done = await shown.apply(report);
  const hasGrown = !shown.again && Object.keys(now.basis).some((name) => !Object.hasOwn(shown.basis ?? {}, name));
  const rest = "More has come since the preview, and was left alone. Do this again for the rest.";
  return hasGrown ? { ...done, tone: "warn", warnings: [...(done.warnings ?? []), rest] } : done;
}

/** No table if there are no rows. */
export function tableOf(columns: readonly string[], rows: Listing["rows"], remedies?: Listing["remedies"]): Listing[] {
  const more = rows.length > MAX_ROWS ? [[`and ${rows.length - MAX_ROWS} more: a list ends at ${MAX_ROWS}`]] : [];
  return rows.length === 0
    ? []
    : [{ columns, rows: [...rows.slice(0, MAX_ROWS), ...more], remedies: remedies?.slice(0, MAX_ROWS) }];
}

/** The sentences whose condition holds. */
export function those(...sentences: (string | false | undefined)[]): string[] {
  return sentences.filter((sentence) => typeof sentence === "string");
}

import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { sum } from "../../../billing/money.js";
import { groupedBy } from "../../bulk.js";
import { change, type Listing, type Outcome, type Plan, tableOf, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { Report } from "../../context.js";
import { previewSyncs } from "../../correct/preview.js";
import { type AccountPreview, shownAs } from "../../correct/preview-accounts.js";
import { count, flag, name, rate, time } from "../../inputs.js";
import { moneyText } from "../../money-text.js";
import { counted, grouped, spanText, timeFor } from "../../phrases.js";
import { rangeAtStripe } from "../../times.js";
import type { Difference, Mismatch } from "./compare.js";
import {
  compareAgain,
  reconcile as compareAll,
  type Findings,
  fixDifferences,
  isAtStripe,
  objectOf,
  planReconcile,
  type Reconciliation,
} from "./reconcile.js";

/** Each takes a few more reads of Stripe. */
const MAX_PREVIEWED = 100;

const LEFT_OUT = {
  in_flight: "still on the way",
  waiting: "waiting for a fact",
  voided: "void",
  earlier: "from before this deployment took over",
  other: "for nothing in the catalog",
};

function differenceText({ problem, mismatches, currency }: Difference): string {
  if (problem === "missing") return "Stripe has it, and it gave nothing here";
  if (problem === "unknown") return "Stripe does not know it";
  const shown = (value: Mismatch["here"]): string =>
    typeof value === "number" ? moneyText(value, currency ?? undefined) : value || "none";
  return mismatches
    .map(({ field, here, stripe }) => `${field.replace(/Minor$/, "")}: ${shown(here)} here, ${shown(stripe)} at Stripe`)
    .join("; ");
}

function listing(heading: "Fixed" | "Differs", differences: readonly Difference[]): Listing[] {
  const rows = differences.map((each) => {
    const { id, account, amountMinor, currency } = each;
    const amount = amountMinor === null ? "" : moneyText(amountMinor, currency ?? undefined);
    return [{ id }, account === null ? "" : { id: account, isAccount: true }, amount, differenceText(each)];
  });
  const remedies = differences.map((each) =>
    isAtStripe(each) ? { action: "sync" as const, id: objectOf(each).id } : { action: "void" as const, id: each.id },
  );
  return tableOf([heading, "Account", "Amount", "Difference"], rows, heading === "Differs" ? remedies : undefined);
}

function toSyncText(known: readonly Difference[]): string {
  const accounts = new Set(known.flatMap(({ account }) => account ?? []));
  const sales = known.filter(({ currency }) => currency !== null);
  const totals = [...groupedBy(sales, ({ currency }) => `${currency}`)].map(([currency, all]) =>
    moneyText(sum(all.map(({ amountMinor }) => amountMinor ?? 0)), currency),
  );
  const worth = totals.length > 0 ? `, with sales of ${totals.join(" and ")}` : "";
  return `Would sync ${known.length}, for ${counted(accounts.size, "account")}${worth}.`;
}

function outcomeOf(run: Reconciliation, { next, ...found }: Findings): Required<Omit<Outcome, "tone">> {
  const { counts, differences, fixed, reads, complete } = found;
  const unknown = differences.filter((each) => !isAtStripe(each)).length;
  const [since, until] = [run.sinceMs, run.untilMs].map((ms) =>
    timeFor(run.context, ms).replace(/T00:00:00.*|, 00:00$/, ""),
  );
  const mended = run.synced.size > 0 ? `${grouped(fixed.length)} fixed, ` : "";
  const left = Object.entries(LEFT_OUT).flatMap(([why, text]) =>
    counts.of(why) ? `${grouped(counts.of(why))} ${text}` : [],
  );
  return {
    headline: `From ${since} to ${until}: ${grouped(counts.of("agreed"))} agree, ${mended}${grouped(differences.length)} differ.`,
    tables: [...listing("Fixed", fixed), ...listing("Differs", differences)],
    warnings: those(unknown > 0 && `Stripe does not know ${unknown} of them, so the signing secret may have leaked.`),
    notes: those(
      left.length > 0 && `Left out: ${left.join(", ")}.`,
      `It took ${counted(reads, "read")} of Stripe.`,
      !complete && "It stopped at its limit of reads, so there may be more.",
    ),
    next,
    data: { ...spanText(run), estimatedReads: run.estimatedReads, ...found },
    ending: (differences.length > 0 || !complete) && "problems",
  };
}

const INPUT = {
  ...{ since: name, until: time, fix: flag, dryRun: flag, estimate: flag, beforeInstallation: flag },
  ...{ maxReads: v.optional(count(1e7)), rate: rate(RATES.reconcile) },
};

/** The comparison is the plan. With `fix`, syncing what differs is its apply. */
export const reconcile = change(INPUT, async (context, input, report) => {
  // Before the scan, so that a missing key is known at once.
  if (!input.estimate) await context.stripe();
  const { sinceMs = 0, untilMs } = rangeAtStripe(context, input);
  report("Scanning the table");
  const run = await planReconcile(context, { sinceMs, untilMs, beforeInstallation: input.beforeInstallation });
  const { estimatedReads } = run;
  const cost = `This takes about ${counted(estimatedReads, "read")} of Stripe, and 3 more for each difference.`;
  if (input.estimate) return { headline: cost, data: { ...spanText(run), estimatedReads } };
  context.remark?.(cost);

  let previewed: { readonly of: readonly Difference[]; readonly accounts: AccountPreview[] } | undefined;
  async function again(_: Report, isConfirming?: boolean): Promise<Plan> {
    if (isConfirming) previewed = undefined;
    return planOf(await compareAgain(run));
  }
  async function planOf(findings: Findings): Promise<Plan> {
    const [compared, known] = [outcomeOf(run, findings), findings.differences.filter(isAtStripe)];
    if (!input.fix || known.length === 0) return { ...compared, again };
    // A run that nobody looks at first is spared these reads.
    const objects = input.dryRun ? known.slice(0, MAX_PREVIEWED).map(objectOf) : [];
    if (!previewed || !isDeepStrictEqual(previewed.of, known))
      previewed = { of: known, accounts: await previewSyncs(context, objects) };
    const { accounts } = previewed;
    const shown = shownAs(accounts, context);
    const changes = shown.tables.map((each) => ({ ...each, caption: "A sync would make these changes" }));
    const cutOff = known.length > MAX_PREVIEWED && `The balances count only the first ${MAX_PREVIEWED} of them.`;
    return {
      ...compared,
      tables: [...compared.tables, ...changes],
      notes: those(...compared.notes, toSyncText(known), ...shown.notes, cutOff),
      data: { ...compared.data, accounts },
      next: findings.next.filter((step) => !("fix" in step)),
      basis: { ...Object.fromEntries(known.map((each) => [each.id, each])), ...shown.basis },
      again,
      label: `Sync ${known.length} from Stripe`,
      async apply(tell) {
        const { ran, ...after } = await fixDifferences(run, known, { rate: input.rate, accounts, report: tell });
        const done = outcomeOf(run, after);
        return { ...done, tables: [...done.tables, ...ran.tables], data: { ...done.data, ...ran.data } };
      },
    };
  }
  const onRead = (): void =>
    report(`${counted(run.reads, "read")}; ${counted(run.looks.size, "difference")}`, run.reads / estimatedReads);
  return planOf(await compareAll(run, input.maxReads, onRead));
});

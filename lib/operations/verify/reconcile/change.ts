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
import { movedBy } from "../../moved.js";
import { counted, grouped, iso, timeFor } from "../../phrases.js";
import { rangeAtStripe } from "../../times.js";
import type { Difference, Mismatch } from "./compare.js";
import {
  compareAgain,
  reconcile as compareAll,
  type Findings,
  fixDifferences,
  objectOf,
  planReconcile,
  type Reconciliation,
  withMoreReads,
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
    each.problem === "unknown"
      ? ({ action: "void", id: each.id } as const)
      : ({ action: "sync", id: objectOf(each).id } as const),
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
  const plan = await planReconcile(context, { ...input, sinceMs, untilMs });
  const { estimatedReads } = plan;
  const period = { since: iso(sinceMs), until: iso(untilMs), estimatedReads };
  const cost = `This takes about ${counted(estimatedReads, "read")} of Stripe, and 3 more for each difference.`;
  if (input.estimate) return { headline: cost, data: period };
  context.remark?.(cost);

  const outcomeOf = ({ counts, differences, fixed, reads, complete, next }: Findings): Outcome => {
    const unknown = differences.filter(({ problem }) => problem === "unknown").length;
    const verdict = those(
      `${grouped(counts.of("agreed"))} agree`,
      fixed && `${grouped(fixed.length)} fixed`,
      `${grouped(differences.length)} differ`,
    );
    const left = those(
      ...Object.entries(LEFT_OUT).map(([why, text]) => counts.of(why) > 0 && `${grouped(counts.of(why))} ${text}`),
    );
    const [since, until] = [sinceMs, untilMs].map((ms) => timeFor(context, ms).replace(/T00:00:00.*|, 00:00$/, ""));
    return {
      headline: `From ${since} to ${until}: ${verdict.join(", ")}.`,
      tables: [...listing("Fixed", fixed ?? []), ...listing("Differs", differences)],
      warnings: those(unknown > 0 && `Stripe does not know ${unknown} of them, so the signing secret may have leaked.`),
      notes: those(
        left.length > 0 && `Left out: ${left.join(", ")}.`,
        `It took ${counted(reads, "read")} of Stripe.`,
        !complete && "It stopped at its limit of reads, so there may be more.",
      ),
      next: [...next, ...(complete ? [] : [withMoreReads(plan, reads)])],
      data: { ...period, counts, differences, fixed: fixed ?? [], reads, complete },
      ending: (differences.length > 0 || !complete) && "problems",
    };
  };
  const onProgress = ({ reads, differences }: Reconciliation): void =>
    report(`${counted(reads, "read")}; ${counted(differences.length, "difference")}`, reads / estimatedReads);
  const found = await compareAll(context, plan, { ...input, onProgress });
  let previewed: { readonly of: readonly Difference[]; readonly accounts: AccountPreview[] } | undefined;
  const again = async (_: Report, isConfirming?: boolean): Promise<Plan> => {
    if (isConfirming) previewed = undefined;
    return planOf(await compareAgain(context, plan, found));
  };
  async function planOf(findings: Findings): Promise<Plan> {
    const [compared, known] = [
      outcomeOf(findings),
      findings.differences.filter(({ problem }) => problem !== "unknown"),
    ];
    if (!input.fix || known.length === 0) return { ...compared, again };
    // A run that nobody looks at first is spared these reads.
    const objects = input.dryRun ? known.slice(0, MAX_PREVIEWED).map(objectOf) : [];
    if (!previewed || !isDeepStrictEqual(previewed.of, known))
      previewed = { of: known, accounts: await previewSyncs(context, objects) };
    const { accounts } = previewed;
    const shown = shownAs(accounts, context);
    const cutOff = known.length > MAX_PREVIEWED && `The balances count only the first ${MAX_PREVIEWED} of them.`;
    return {
      ...compared,
      tables: [
        ...(compared.tables ?? []),
        ...shown.tables.map((each) => ({ ...each, caption: "A sync would make these changes" })),
      ],
      notes: those(...(compared.notes ?? []), toSyncText(known), ...shown.notes, cutOff),
      data: { ...compared.data, accounts },
      next: compared.next?.filter((step) => !("fix" in step)),
      basis: { ...Object.fromEntries(known.map((each) => [each.id, each])), ...shown.basis },
      again,
      label: `Sync ${known.length} from Stripe`,
      async apply(tell) {
        const startedAt = context.inbox.now();
        const fixing = await fixDifferences(context, plan, found, { rate: input.rate, report: tell, only: known });
        const { entries, tables } = await movedBy(context, fixing.after, accounts, startedAt);
        const done = outcomeOf(fixing);
        return { ...done, tables: [...(done.tables ?? []), ...tables], data: { ...done.data, entries } };
      },
    };
  }
  return planOf(found);
});

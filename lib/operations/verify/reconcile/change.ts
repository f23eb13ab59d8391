import * as v from "valibot";
import { sum } from "../../../billing/money.js";
import { groupedBy } from "../../bulk.js";
import { change, type Listing, type Outcome, tableOf, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { NextStep } from "../../context.js";
import { previewSyncs, shownAs } from "../../correct/preview.js";
import { count, flag, name, rate, time } from "../../inputs.js";
import { moneyText } from "../../money-text.js";
import { counted, iso, timeText } from "../../phrases.js";
import { rangeAtStripe } from "../../times.js";
import type { Difference, Mismatch } from "./compare.js";
import { reconcile as compareAll, fixDifferences, objectOf, planReconcile, type Reconciliation } from "./reconcile.js";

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

function listing(heading: string, differences: readonly Difference[]): Listing[] {
  const rows = differences.map((each) => {
    const { id, account, amountMinor, currency } = each;
    const amount = amountMinor === null ? "" : moneyText(amountMinor, currency ?? undefined);
    return [{ id }, account === null ? "" : { id: account, isAccount: true }, amount, differenceText(each)];
  });
  return tableOf([heading, "Account", "Amount", "Difference"], rows);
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

  const outcomeOf = ({ next, ...result }: Reconciliation & { next: NextStep[]; fixed?: Difference[] }): Outcome => {
    const { counts, differences, fixed, reads, complete } = result;
    const verdict = those(
      `${counts.of("agreed")} agree`,
      fixed && `${fixed.length} fixed`,
      `${differences.length} differ`,
    );
    const left = those(
      ...Object.entries(LEFT_OUT).map(([why, text]) => counts.of(why) > 0 && `${counts.of(why)} ${text}`),
    );
    const [since, until] = [sinceMs, untilMs].map((ms) => timeText(ms, context.timeZone));
    return {
      headline: `From ${since} to ${until}: ${verdict.join(", ")}.`,
      tables: [...listing("Fixed", fixed ?? []), ...listing("Differs", differences)],
      notes: those(
        left.length > 0 && `Left out: ${left.join(", ")}.`,
        `It took ${counted(reads, "read")} of Stripe.`,
        !complete &&
          "It stopped at its limit of reads, so there may be more. Take a shorter period, or raise --max-reads.",
      ),
      next,
      data: { ...period, fixed: [], ...result },
      ending: (differences.length > 0 || !complete) && "problems",
    };
  };
  const onProgress = ({ reads, differences }: Reconciliation): void =>
    report(`${counted(reads, "read")}; ${counted(differences.length, "difference")}`, reads / estimatedReads);
  const found = await compareAll(context, plan, { ...input, onProgress });
  const [shown, known] = [outcomeOf(found), found.differences.filter(({ problem }) => problem !== "unknown")];
  if (!input.fix || known.length === 0) return shown;
  // A run that nobody looks at first is spared these reads.
  const accounts = input.dryRun ? await previewSyncs(context, known.slice(0, MAX_PREVIEWED).map(objectOf)) : [];
  const cutOff = known.length > MAX_PREVIEWED && `The balances count only the first ${MAX_PREVIEWED} of them.`;
  return {
    ...shown,
    tables: [...(shown.tables ?? []), ...(shownAs(accounts).tables ?? [])],
    notes: those(...(shown.notes ?? []), toSyncText(known), cutOff),
    data: { ...shown.data, accounts },
    next: found.next.filter(({ action }) => action !== "fixDifferences"),
    basis: shownAs(accounts).basis,
    label: `Sync ${known.length} from Stripe`,
    apply: async (tell) => outcomeOf(await fixDifferences(context, plan, found, { rate: input.rate, report: tell })),
  };
});

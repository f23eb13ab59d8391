import { randomUUID } from "node:crypto";
import * as v from "valibot";
import {
  awaitsRepost,
  claimCopy,
  closeCopy,
  type Deployment,
  openCopy,
  readDeployment,
} from "../../../aws/deployment.js";
import { dropCloses } from "../../../ledger/closes.js";
import { exact, tallyOf } from "../../bulk.js";
import { change, type Outcome, type Plan, tableOf, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { OperatorContext, Report } from "../../context.js";
import { flag, type Input, name, rate, signal } from "../../inputs.js";
import { changeRow, recordChange } from "../../journal.js";
import { counted, grouped } from "../../phrases.js";
import { Refusal } from "../../refusal.js";
import { deployedRules } from "../../rules.js";
import { scanTable } from "../../scan.js";
import { auditAll, mendedTables, planMending, problemTables } from "../../verify/mend/mend.js";
import { SinceBackup } from "./aftermath.js";
import { copy } from "./copy.js";
import type { Tables } from "./differences.js";
import { demandGone, demandLastInUse, demandQuiet, demandSameLedger, demandTurn, demandUntouched } from "./guards.js";
import { type Item, isRecord, kindOf } from "./kinds.js";
import { type Copying, planCopying } from "./plan.js";

//   restore ── prepare ── deploy ──────── repost: copy, audit, mend ── open
//   the old table is in use ──|── neither table changes ──────────────|── the restored one is
//
// Nothing is played again on an account, so no spend can meet other credits than it first did.

const INPUT = {
  ...{ fromTable: v.optional(name), prepare: v.optional(name), tableIsGone: flag },
  ...{ force: flag, rate: rate(RATES.repost), signal },
};
type Asked = Input<typeof INPUT>;

function described({ steps, damaged, sums }: Copying, verb: string): Outcome {
  const kinds = tallyOf(steps.flatMap((step) => (step.becomes === "nothing" ? [] : kindOf(step).name)));
  const accounts = sums.map((each) => ({ ...each, amount: exact(each.amount) }));
  return {
    headline: `${verb} ${counted(kinds.total, "item")} across${kinds.total > 0 ? `: ${kinds}` : ""}.`,
    notes: those(damaged.length > 0 && `The old table has ${counted(damaged.length, "damaged item")}.`),
    tables: [
      ...tableOf(
        ["Account", "Entries", "Change"],
        accounts.map(({ account, unit, entries, amount }) => [account, `${entries}`, `${grouped(amount)} ${unit}`]),
      ),
      ...tableOf(
        ["Damaged item", "Sort key", "It is", "What stands"],
        damaged.map(({ pk, sk, damage, isInBackup }) => [pk, sk, damage, isInBackup ? "the backup's" : "nothing"]),
      ),
    ],
    data: { brought: kinds, removed: steps.length - kinds.total, accounts, damaged },
  };
}

/** `old` is what the old table said of its deployment. */
async function finish(
  context: OperatorContext,
  work: Copying,
  asked: Asked,
  report: Report,
  old?: Deployment,
): Promise<Outcome> {
  const { table, inbox, timeZone } = context;
  const { since, damaged, unsound } = work;
  const run = randomUUID();
  demandTurn(await claimCopy(table, run));
  await recordChange(context, { action: "repost", detail: asked.fromTable ?? "with no old table" });
  await copy(work, run, asked, report);
  if (asked.signal?.aborted) {
    const headline = "It stopped before the end, and the table is still closed. Run it again for the rest.";
    return { headline, data: { isOpen: false }, ending: "failed" };
  }
  await dropCloses(table);

  const found = await auditAll(context, report, true);
  demandTurn((await readDeployment(table))?.repostRun === run);
  const isForced = (account: string): boolean => asked.tableIsGone || unsound.has(account);
  const mended = await (await planMending(context, found.problems, { also: unsound, isForced }))(false, report);
  // A purchase that differs from today's catalog did so before the restore too.
  const problems = (mended.length > 0 ? await auditAll(context, report, true) : found).problems.filter(
    ({ rule }) => rule !== "facts",
  );
  const kept = damaged.filter(({ isInBackup }) => isInBackup);
  const erasures = await since.eraseAgain(inbox, kept);
  const hasLostFacts = asked.tableIsGone || damaged.some(isRecord) || problems.some(({ rule }) => rule === "entries");
  const replayed = hasLostFacts ? await since.replayEvents(inbox, asked.rate) : 0;
  demandTurn(await openCopy(table, run, asked.fromTable, old));

  const { headline, notes = [], tables = [], data } = described(work, "Brought");
  return {
    headline: `${headline} The table is open.`,
    notes: those(
      ...notes,
      mended.length > 0 && `Worked out ${counted(mended.length, "account")} again.`,
      replayed > 0 && `${counted(replayed, "event")} will run again, to bring their records up to date.`,
    ),
    tables: [
      ...[...tables, ...mendedTables(mended), ...problemTables(problems)],
      ...tableOf(
        ["Erasure to repeat", "Who", "What"],
        erasures.map((each) => changeRow(each, timeZone)),
      ),
    ],
    next: [
      { action: "redrive", queue: "events", why: "For the messages that failed while it was closed:" },
      ...(replayed > 0 ? [{ action: "run", words: ["audit"], why: "Once those events have run:" } as const] : []),
    ],
    data: { ...data, isOpen: true, mended, replayed, problems, erasuresToRepeat: erasures.length },
    ending: problems.length + erasures.length > 0 && "problems",
  };
}

/** Run while the deployment is still on the old table. */
function preparing({ restored, old }: Tables, work: Copying): Plan {
  const plan = described(work, "After the deploy, repost would bring");
  const why = `Deploy on ${restored.name}. It takes no traffic until you have run:`;
  async function apply(): Promise<Outcome> {
    await closeCopy(restored, old.name);
    return { ...plan, next: [{ action: "run", words: ["repost", "--from-table", old.name], why }] };
  }
  return { ...plan, apply };
}

export const repostLost = change(INPUT, async (context, asked, report) => {
  const { table, inbox } = context;
  const { fromTable, prepare, tableIsGone, force } = asked;
  const other = { ...table, name: fromTable ?? prepare ?? "" };
  if ([fromTable, prepare, tableIsGone].filter(Boolean).length !== 1)
    throw new Refusal("usage", "Give one of --prepare, --from-table and --table-is-gone.");
  if (other.name === table.name) {
    const advice = prepare ? "Give the restored table, before that deploy." : "Deploy it on the restored table first.";
    throw new Refusal("usage", `The deployment uses ${table.name}. ${advice}`);
  }
  const deployment = await readDeployment(table);
  const isOpen = !awaitsRepost(table, deployment);
  if (isOpen && fromTable && deployment?.repostedFrom === fromTable)
    return { headline: `The repost from ${fromTable} has finished, and the table is open.`, data: { isOpen } };
  if (isOpen && tableIsGone) {
    const why = "To mend what a backup has left half done:";
    throw new Refusal("usage", "The table is open already.", {
      next: [{ action: "run", words: ["audit", "--fix"], why }],
    });
  }
  const tables = prepare ? { restored: other, old: table } : { restored: table, old: other };
  const own = await demandUntouched(tables.restored, Boolean(prepare));
  const since = await SinceBackup.of(tables.restored, inbox.now());
  if (!prepare) await deployedRules(context);
  if (tableIsGone) {
    await demandGone(table, own, force);
    for await (const page of scanTable<Item>(table, {})) for (const item of page) since.see(item);
    const work = { tables, since, steps: [], damaged: [], sums: [], unsound: new Set<string>() };
    const headline = "Would check every account, and open the table as the backup left it.";
    return { headline, data: {}, apply: (tell) => finish(context, work, asked, tell) };
  }
  const old = await demandSameLedger(tables, own, force);
  if (fromTable && !force) demandLastInUse(other, old, own);
  if (fromTable) await demandQuiet(other, inbox.now());
  const work = await planCopying(tables, since, (read) => {
    if (asked.signal?.aborted) throw new Refusal("failed", "It was stopped while it compared. Nothing was changed.");
    report(`Compared ${grouped(read)} items`);
  });
  if (prepare) return preparing(tables, work);
  return { ...described(work, "Would bring"), apply: (tell) => finish(context, work, asked, tell, old) };
});

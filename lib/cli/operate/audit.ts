import { type AuditCounts, audit as findProblems, type Problem } from "../../operations/audit/audit.js";
import { CliError, exitWith } from "../exit.js";
import { counted, note, progress, report, table } from "../output.js";
import { findTarget, type Target, type TargetOptions } from "../target.js";
import { nextLines, type Step, step } from "./words.js";

export interface AuditFlags extends TargetOptions {
  readonly limit: number;
}

function problemText({ rule, name, found, expected }: Problem): string {
  switch (rule) {
    case "balance":
      return name === undefined
        ? `the account counts ${found} entries, and ${expected} are stored`
        : `the balance is ${found} ${name}, and its entries add up to ${expected}`;
    case "entitlement":
      return `the account counts ${found} sources of ${name}, and ${expected} give it`;
    case "entries":
      return `the purchase's entries add up to ${found} ${name}, and its record says ${expected}`;
    case "facts":
      return `it has given ${found} ${name}, and its facts and the catalog say ${expected}`;
    case "unreadable":
      return "its record, or one that it depends on, cannot be read";
  }
}

function stepsFor(target: Target, problems: readonly Problem[]): Step[] {
  const stale = problems.find(({ rule }) => rule === "facts")?.id;
  const damaged = problems.find(({ rule }) => rule !== "facts");
  const why = "If this machine's configuration is the deployed one, this posts the difference:";
  return [
    ...(stale ? [step(target, why, "sync", stale)] : []),
    ...(damaged
      ? [
          step(
            target,
            "Something other than paidonce may have written to the table:",
            "show",
            damaged.id ?? `${damaged.account}`,
          ),
        ]
      : []),
  ];
}

export async function audit(flags: AuditFlags): Promise<void> {
  const target = await findTarget(flags);
  if (!target.hasConfig) {
    throw new CliError("usage", "The audit needs the deployed configuration. Run it in the project, or give --config.");
  }
  const counts: AuditCounts = { accounts: 0, entries: 0, records: 0, busy: 0 };
  const read = (): string =>
    `${counted(counts.accounts, "account")}, ${counted(counts.entries, "entry", "entries")} and ${counted(counts.records, "record")}`;
  const [line, problems] = [progress(), [] as Problem[]];
  const onProgress = (): void => line.update(`Read ${read()}; ${counted(problems.length, "problem")}`);
  let complete = true;
  for await (const problem of findProblems({ table: target.table, rules: target.settings(), counts, onProgress })) {
    complete = problems.length < flags.limit;
    if (!complete) break;
    problems.push(problem);
  }
  line.done();

  const next = stepsFor(target, problems);
  const described = problems.map((problem) => ({ ...problem, message: problemText(problem) }));
  const rows = described.map(({ account, id, message }) => [account, id, message]);
  report(flags, { ...counts, complete, problems: described, next }, () => [
    `Checked ${read()}: ${problems.length === 0 ? "no problems" : counted(problems.length, "problem")}.`,
    ...(rows.length > 0 ? ["", ...table(rows, ["ACCOUNT", "PURCHASE", "PROBLEM"])] : []),
    ...nextLines(next),
  ]);
  if (!complete) note("There are more problems. Raise --limit to see them.");
  if (counts.busy > 0)
    note(`${counted(counts.busy, "check")} could not finish, because of traffic. Run it again later.`);
  if (problems.length > 0) exitWith("problems");
}

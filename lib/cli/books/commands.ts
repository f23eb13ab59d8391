import { type Command, InvalidArgumentError, Option } from "commander";
import { type Month, parseMonth } from "../../operations/books/period.js";
import { timeOption, withBulkOptions, withDeploymentFlags } from "../flags.js";

const SHEETS = ["entries", "purchases", "balances"];

function monthOption(text: string): Month {
  const month = parseMonth(text);
  if (month) return month;
  throw new InvalidArgumentError("Give the year and then the month, such as 2027-01.");
}

function sheetArgument(text: string): string {
  const name = text.trim().toLowerCase();
  if (SHEETS.includes(name)) return name;
  throw new InvalidArgumentError(`Choose from ${SHEETS.join(", ")}.`);
}

function encodingOption(text: string): string {
  try {
    // Windows' name for it, which the standard lacks.
    return new TextDecoder(text.replace(/^cp932$/i, "shift_jis")).encoding;
  } catch {
    throw new InvalidArgumentError("Give a name such as utf-8, shift_jis, windows-1252 or utf-16le.");
  }
}

const trimmed = (text: string): string => text.trim();

function add(parent: Command, name: string, description: string): Command {
  return withDeploymentFlags(parent.command(name).description(description));
}

function withRange(command: Command): Command {
  return command
    .option("--since <time>", "from then: 2027-01-01, 30d", timeOption)
    .option("--until <time>", "before then", timeOption);
}

function withPeriod(command: Command): Command {
  const month = new Option("--month <month>", "such as 2027-01, in the shop's time zone").argParser(monthOption);
  return withRange(command.addOption(month.conflicts(["since", "until"])));
}

/** Each command loads its code when it runs. */
export function addBookCommands(program: Command): void {
  withPeriod(add(program, "report", "sum up a period's credits by kind, and its money by product")).action(
    async (flags) => (await import("./report.js")).showReport(flags),
  );
  withPeriod(add(program, "export", "write entries, purchases or balances as CSV"))
    .argument("<what>", SHEETS.join(", "), sheetArgument)
    .addOption(
      new Option("--at <time>", "balances as they stood then")
        .argParser(timeOption)
        .conflicts(["month", "since", "until"]),
    )
    .option("--account <id>", "only this account's", trimmed)
    .option("--unit <unit>", "only this unit's", trimmed)
    .option("--output <file>", "write this file, and not standard output")
    .action(async (what, flags) => (await import("./export.js")).exportCsv(what, flags));
  withBulkOptions(add(program, "import", "post opening balances and link customers, from CSV"), 200)
    .argument("<file>", "with the columns account, unit and amount, or - for standard input")
    .option("--encoding <name>", "if it is not UTF-8: shift_jis, windows-1252, utf-16le", encodingOption)
    .addOption(new Option("--thousands <mark>", "the mark that groups digits, as in 1,000").choices([",", "."]))
    .addOption(new Option("--date-order <order>", "for dates such as 03/04/2027").choices(["dmy", "mdy"]))
    .action(async (file, flags) => (await import("./import.js")).importCsv(file, flags));
  withBulkOptions(
    withRange(add(program, "repost", "after a restore, post lost spends, holds and adjustments again")),
    100,
  )
    .addOption(new Option("--from-table <name>", "the table that was in use before the restore").conflicts("fromLogs"))
    .option("--from-logs <file>", "the api function's log, one line for each event")
    .action(async (flags) => (await import("./repost.js")).repost(flags));
}

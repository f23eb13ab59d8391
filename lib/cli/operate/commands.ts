import { type Command, Option } from "commander";
import type { ChangeName } from "../../operations/changes.js";
import { EVENT_STATES, LISTED_AT_FIRST, RATES, ROW_STATES, SHEETS } from "../../operations/choices.js";
import { DRY_RUN, withDeploymentFlags } from "../flags.js";
import type { Run } from "./run.js";

// The operators' commands and their flags. Values stay as they were typed, for the operations to read.

const PURCHASE = ["<id>", "the purchase or the subscription, by any of its ids"] as const;
const LIMIT = ["--limit <n>", "show at most this many", `${LISTED_AT_FIRST}`] as const;

const trimmed = (text: string): string => text.trim();
/** For a flag that may be given several times. */
const joined = (text: string, earlier?: string): string => (earlier === undefined ? text : `${earlier},${text}`);
const listed = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** `what` is the change that the command makes, or loads its code, so that no command pays for another's imports. */
function add(parent: Command, name: string, description: string, what: ChangeName | (() => Promise<Run>)): Command {
  const command = withDeploymentFlags(parent.command(name).description(description));
  return command.action(async () => (await import("./run.js")).runCommand(command, what));
}

function inBulk(command: Command, rate = RATES.usual): Command {
  return command.option(...DRY_RUN).option("--rate <n>", "at most this many a second", `${rate}`);
}

function withTimes(command: Command, verb: string): Command {
  return command
    .option("--since <time>", `${verb} from then: 2h, 7d, 2026-01-31T09:00Z`)
    .option("--until <time>", `${verb} before then`);
}

function withFilter(command: Command): Command {
  command
    .option("--state <states>", EVENT_STATES.join(", "), joined)
    .option("--type <type>", "an event type, or its start: 'charge.*'")
    .option("--object <id>", "the Stripe object that the event holds")
    .option("--error <class>", "has failed with this class of error");
  return withTimes(command, "received");
}

export function addOperatorCommands(program: Command): void {
  addLooking(program.commandsGroup("Looking:"));
  addRecovering(program.commandsGroup("Recovering:"));
  addCorrecting(program.commandsGroup("Correcting:"));
  addRepairing(program);
  addOutbox(program.command("outbox").description("list, resend and pause notifications and jobs"));
  addBooks(program.commandsGroup("Keeping the books:"));
}

function addLooking(program: Command): void {
  const [lists, health] = [() => import("./lists.js"), () => import("./health.js")];
  const [status, audit] = [async () => (await health()).status, async () => (await health()).audit];
  const [events, journal] = [async () => (await lists()).events, async () => (await lists()).journal];
  const [show, payload] = [async () => (await import("./show.js")).show, async () => (await lists()).payload];
  add(program, "status", "count events and jobs by state, and say what needs a person", status).option(
    "--since <time>",
    "count processed events from then (default: 24h)",
  );
  withFilter(add(program, "events", "search the stored events", events))
    .option(...LIMIT)
    .option("--lookalikes", "only events that share their object and type with another");
  add(program, "show", "tell what happened to a purchase or an account, and what to run next", show).argument(
    "<id>",
    "any Stripe, order, account or outbox id, or a buyer's e-mail address",
  );
  add(program, "payload <id>", "print an event as Stripe sent it, personal data included", payload);
  withTimes(add(program, "journal", "list operators' changes: who, what and why", journal), "made").option(...LIMIT);
  add(program, "audit", "check balances against entries, and purchases against their facts", audit)
    .option("--limit <n>", "show at most this many problems", "100")
    .option("--fix", "work each damaged account out again from its entries")
    .option("--force", "with --fix, even if some of its entries seem to be missing")
    .option(...DRY_RUN);
}

function addRecovering(program: Command): void {
  const backfill = async (): Promise<Run> => (await import("./run.js")).backfill;
  inBulk(withFilter(add(program, "replay", "run stored events again; no effect repeats", "replay")))
    .argument("[ids...]", "events, unless a filter is given")
    .option("--no-wait", "queue them, and do not wait for the results");
  inBulk(add(program, "redrive", "move the dead-letter queue's messages back", "redrive"), RATES.redrive)
    .option("--outbox", "the outbox's dead-letter queue, not the events'")
    .option("--no-wait", "start the move, and do not wait for its end");
  inBulk(withTimes(add(program, "backfill", "fetch missed events from Stripe", backfill), "created"), RATES.backfill)
    .option("--type <types>", "only these event types, with commas between", joined)
    .option("--undelivered", "only events that Stripe failed to deliver")
    .option("--before-installation", "let --since reach back before this deployment's first use");
  inBulk(add(program, "sync", "read an object from Stripe, and apply it", "sync"), RATES.sync)
    .argument("[id]", "a Session, payment, Charge, refund, dispute, invoice or subscription")
    .option("--force", "with no grantsFrom, even a sale or a trial from before this deployment's first use")
    .option(
      "--subscriptions",
      "adopt every running subscription, with the months that it has paid for beyond grantsFrom",
    );
}

function addCorrecting(program: Command): void {
  add(program, "assign", "give a purchase or a subscription its account or product", "assign")
    .argument(...PURCHASE)
    .option("--account <id>", "whose it is")
    .option("--sku <sku>", "what was bought")
    .option("--quantity <n>", "how many (default: what the purchase says)")
    .option("--force", "even if it has been granted, or the sku is not in the deployed catalog")
    .option(...DRY_RUN);
  add(program, "adjust", "add to a balance or take from it, once for each key", "adjust")
    .argument("<account>", "the account", trimmed)
    .requiredOption("--unit <unit>", "such as points")
    .requiredOption("--amount <n>", "such as 100, or -100")
    .requiredOption("--key <key>", "makes a repeat harmless, such as a ticket's number")
    .requiredOption("--reason <text>", "kept on the entry for good")
    .option("--expires <time>", "when the credits expire, such as 2027-04-01")
    .option("--source <source>", "paid, if the buyer paid for them outside Stripe (default: free)")
    .option("--price <price>", "what they paid for all of them, such as 10.00")
    .option("--currency <code>", "the price's, such as usd")
    .option("--force", "even if the account or the unit is new")
    .option(...DRY_RUN);
  add(program, "entitle", "give an entitlement by hand, or take that gift back", "entitle")
    .argument("<account>", "the account", trimmed)
    .argument("<entitlement>", "such as pro")
    .option("--until <time>", "when it ends: 14d, 3mo, 2030-01-31T09:00Z (default: never)")
    .addOption(new Option("--take-back", "end the gift now; what was bought stays").conflicts("until"))
    .option("--force", "even if the account is new, or no product gives this entitlement")
    .option(...DRY_RUN);
  add(program, "merge", "move all that an account has to another, for good", "merge")
    .argument("<from>", "the account whose id will stand for the other", trimmed)
    .argument("<into>", "the account that stays", trimmed)
    .option("--force", "even if one of them has no history")
    .option(...DRY_RUN);
  add(program, "dismiss", "give up on dead or waiting events that can never finish", "dismiss")
    .argument("<ids...>", "the events")
    .option(...DRY_RUN);
  inBulk(withTimes(add(program, "erase", "remove stored payloads, keeping ids", "erase"), "received"), RATES.erase)
    .argument("[ids...]", "events or outbox rows, unless a flag selects them")
    .addOption(new Option("--object <id>", "all of this object's purchase").conflicts("account"))
    .option("--account <id>", "all of this account's purchases, and its customers' other events", trimmed)
    .addOption(new Option("--email <address>", "all that holds this address").conflicts(["account", "object"]));
}

function addRepairing(program: Command): void {
  inBulk(add(program, "reconcile", "compare the ledger with Stripe, both ways", "reconcile"), RATES.reconcile)
    .requiredOption("--since <time>", "paid, refunded or disputed from then: 7d, 2026-01-01")
    .option("--until <time>", "and before then (default: now)")
    .option("--fix", "sync each difference that Stripe has; no sale is withdrawn")
    .option("--estimate", "say how many reads of Stripe it would take, and stop")
    .option("--max-reads <n>", "stop after this many reads of Stripe (default: 5000)")
    .option("--before-installation", "count sales from before this deployment's first use as its own");
  add(program, "void", "withdraw a purchase or a subscription for good", "void")
    .argument(...PURCHASE)
    .requiredOption("--reason <text>", "kept in the journal for good")
    .option("--undo", "give back what an earlier void withdrew")
    .option(...DRY_RUN);
  inBulk(withTimes(add(program, "reprice", "grant a product's purchases again, as deployed now", "reprice"), "paid"))
    .requiredOption("--sku <sku>", "the product")
    .option("--purchase <id>", "only this purchase")
    .option("--old-prorations", "also invoices that were settled when prorations granted nothing")
    .option("--reason <text>", "kept in the journal for good");
}

function addOutbox(outbox: Command): void {
  const lists = (): Promise<typeof import("./lists.js")> => import("./lists.js");
  const withReceiver = (command: Command): Command =>
    command
      .addOption(new Option("--destination <name>", "a name in `notify`").conflicts("job"))
      .option("--job <name>", "a name in `jobs`");
  const withRowFilter = (command: Command): Command =>
    withReceiver(command.option("--state <states>", ROW_STATES.join(", "), joined));

  const [rows, row] = [async () => (await lists()).rows, async () => (await lists()).row];
  withRowFilter(add(outbox, "list", "list rows; by default, those that are unfinished", rows)).option(...LIMIT);
  add(outbox, "show <id>", "show a row, and each attempt's answer", row);
  inBulk(
    withRowFilter(add(outbox, "resend [ids...]", "send rows again, by id or --state, under their keys", "resend")),
  );
  inBulk(add(outbox, "dismiss <ids...>", "close failed or held rows without sending them", "dismissRows"));
  withReceiver(add(outbox, "disable", "make a destination's or a job's rows wait", "disable")).option(...DRY_RUN);
  withReceiver(add(outbox, "enable", "send its waiting rows, and go on", "enable")).option(...DRY_RUN);
}

function addBooks(program: Command): void {
  const withPeriod = (command: Command): Command =>
    withTimes(command, "dated").addOption(
      new Option("--month <month>", "such as 2027-01, in the shop's time zone").conflicts(["since", "until"]),
    );
  const report = async (): Promise<Run> => (await import("../books/report.js")).showReport;
  const exportCsv = async (): Promise<Run> => (await import("../books/export.js")).exportCsv;
  const importCsv = async (): Promise<Run> => (await import("../books/files.js")).importCsv;
  const repost = async (): Promise<Run> => (await import("../books/files.js")).repost;
  withPeriod(add(program, "report", "sum up a period's credits, their value, and its money", report)).option(
    "--recount",
    "drop the stored closes, and work everything out from the entries",
  );
  withPeriod(add(program, "export", "write entries, money, purchases or balances as CSV", exportCsv))
    .argument("<what>", SHEETS.join(", "))
    .addOption(new Option("--at <time>", "balances as they stood then").conflicts(["month", "since", "until"]))
    .option("--account <id>", "only this account's", trimmed)
    .option("--unit <unit>", "only this unit's")
    .option("--output <file>", "write this file, and not standard output");
  inBulk(add(program, "import", "post opening balances and link customers, from CSV", importCsv), RATES.import)
    .argument("<file>", "with the columns account, unit and amount, or - for standard input")
    .option("--column <column=heading>", 'a heading of your own: account="User ID"; can be repeated', listed)
    .option("--encoding <name>", "if it is not UTF-8: shift_jis, windows-1252, utf-16le")
    .addOption(new Option("--thousands <mark>", "the mark that groups digits, as in 1,000").choices([",", "."]))
    .addOption(new Option("--date-order <order>", "for dates such as 03/04/2027").choices(["dmy", "mdy"]));
  inBulk(add(program, "repost", "after a restore, bring across all that came after the backup", repost), RATES.repost)
    .option("--prepare <table>", "before the deploy: close the restored table to traffic, and show the plan")
    .option("--from-table <table>", "after the deploy: the table that was in use until then")
    .option("--table-is-gone", "after the deploy, if that table no longer exists")
    .option("--force", "even if the two tables do not seem to belong together");
}

import { type Command, Option } from "commander";
import { addBookCommands } from "../books/commands.js";
import { countOption, DRY_RUN, timeOption, withBulkOptions, withDeploymentFlags } from "../flags.js";
import {
  amountOption,
  choicesOption,
  emailOption,
  expiryOption,
  idOption,
  idsArgument,
  nameOption,
  reasonOption,
  textOption,
  typePattern,
  typesOption,
} from "./values.js";

const MAX_LISTED = 10_000;
const STATES = ["received", "processing", "retrying", "waiting", "processed", "unmatched", "dead"] as const;
const ROW_STATES = ["pending", "sending", "retrying", "paused", "sent", "failed", "held", "dismissed"] as const;

function add(parent: Command, usage: string, description: string): Command {
  return withDeploymentFlags(parent.command(usage).description(description));
}

function withTimeFlags(command: Command, verb: string): Command {
  return command
    .option("--since <time>", `${verb} from then: 2h, 7d, 2026-01-31T09:00Z`, timeOption)
    .option("--until <time>", `${verb} before then`, timeOption);
}

function withFilterFlags(command: Command): Command {
  command
    .option("--state <states>", STATES.join(", "), choicesOption(STATES))
    .option("--type <type>", "an event type, or its start: 'charge.*'", typePattern)
    .option("--object <id>", "the Stripe object that the event holds", idOption)
    .option("--error <class>", "has failed with this class of error", idOption);
  return withTimeFlags(command, "received");
}

function withLimit(command: Command, limit: number): Command {
  return command.option("--limit <n>", "show at most this many", countOption(MAX_LISTED), limit);
}

/** Each command loads its code when it runs. */
export function addOperatorCommands(program: Command): void {
  addLooking(program.commandsGroup("Looking:"));
  addRecovering(program.commandsGroup("Recovering:"));
  addCorrecting(program.commandsGroup("Correcting:"));
  addRepairing(program);
  addBookCommands(program.commandsGroup("Keeping the books:"));
  addOutbox(
    program.commandsGroup("Correcting:").command("outbox").description("list, resend and pause notifications and jobs"),
  );
}

function addLooking(program: Command): void {
  add(program, "status", "count events and jobs by state, and say what needs a person")
    .option("--since <time>", "count processed events from then (default: 24h)", timeOption)
    .action(async (flags) => (await import("./health.js")).status(flags));
  withLimit(withFilterFlags(add(program, "events", "search the stored events")), 50)
    .option("--lookalikes", "only events that share their object and type with another")
    .action(async (flags) => (await import("./events.js")).events(flags));
  add(program, "show", "tell what happened to a purchase or an account, and what to run next")
    .argument("<id>", "any Stripe, order, account or outbox id, or a buyer's e-mail address", idOption)
    .action(async (id, flags) => (await import("./show.js")).show(id, flags));
  add(program, "payload", "print an event as Stripe sent it, personal data included")
    .argument("<id>", "the event", idOption)
    .action(async (id, flags) => (await import("./events.js")).payload(id, flags));
  withLimit(withTimeFlags(add(program, "journal", "list operators' changes: who, what and why"), "made"), 50).action(
    async (flags) => (await import("./journal.js")).journal(flags),
  );
  withLimit(add(program, "audit", "check balances against entries, and purchases against their facts"), 100).action(
    async (flags) => (await import("./health.js")).audit(flags),
  );
}

function addRecovering(program: Command): void {
  withBulkOptions(withFilterFlags(add(program, "replay", "run stored events again; no effect repeats")))
    .argument("[ids...]", "events, unless a filter is given", idsArgument)
    .option("--no-wait", "queue them, and do not wait for the results")
    .action(async (ids, flags) => (await import("./events.js")).replay(ids, flags));
  withBulkOptions(add(program, "redrive", "move the dead-letter queue's messages back, as the console does"), 50)
    .option("--outbox", "the outbox's dead-letter queue, not the events'")
    .option("--no-wait", "start the move, and do not wait for its end")
    .action(async (flags) => (await import("./events.js")).redrive(flags));
  withBulkOptions(withTimeFlags(add(program, "backfill", "fetch missed events from Stripe's list"), "created"), 50)
    .option("--type <types>", "only these event types, with commas between", typesOption)
    .option("--undelivered", "only events that Stripe failed to deliver")
    .option("--before-installation", "let --since reach back before this deployment's first use")
    .action(async (flags) => (await import("./from-stripe.js")).backfill(flags));
  withBulkOptions(add(program, "sync", "read an object from Stripe, and apply it"), 5)
    .argument("[id]", "a Session, payment, Charge, refund, dispute, invoice or subscription", idOption)
    .option("--subscriptions", "adopt every running subscription; past invoices grant nothing")
    .action(async (id, flags) => (await import("./from-stripe.js")).sync(id, flags));
}

function addCorrecting(program: Command): void {
  add(program, "assign", "give a purchase or a subscription its account or product")
    .argument("<id>", "the purchase or the subscription, by any of its ids", idOption)
    .option("--account <id>", "whose it is", idOption)
    .option("--sku <sku>", "what was bought", nameOption)
    .option("--quantity <n>", "how many (default: what the purchase says)", countOption(1e9))
    .option("--force", "even if it has been granted, or the sku is not in this machine's catalog")
    .option(...DRY_RUN)
    .action(async (id, flags) => (await import("./corrections.js")).assign(id, flags));
  add(program, "adjust", "add to a balance or take from it, once for each key")
    .argument("<account>", "the account", idOption)
    .requiredOption("--unit <unit>", "such as points", nameOption)
    .requiredOption("--amount <n>", "such as 100, or -100", amountOption)
    .requiredOption("--key <key>", "makes a repeat harmless, such as a ticket's number", textOption(255))
    .requiredOption("--reason <text>", "kept on the entry for good", textOption(500))
    .option("--expires <time>", "when the credits expire, such as 2027-04-01", expiryOption)
    .option("--force", "even if the account or the unit is new")
    .option(...DRY_RUN)
    .action(async (account, flags) => (await import("./corrections.js")).adjust(account, flags));
  add(program, "entitle", "give an entitlement by hand, or take that gift back")
    .argument("<account>", "the account", idOption)
    .argument("<entitlement>", "such as pro", nameOption)
    .option("--until <time>", "when it ends: 14d, 3mo, 2030-01-31T09:00Z (default: never)")
    .addOption(new Option("--take-back", "end the gift now; what was bought stays").conflicts("until"))
    .option("--force", "even if the account is new, or no product gives this entitlement")
    .option(...DRY_RUN)
    .action(async (account, name, flags) => (await import("./entitle.js")).entitle(account, name, flags));
  add(program, "dismiss", "give up on dead or waiting events that can never finish")
    .argument("<ids...>", "the events", idsArgument)
    .action(async (ids, flags) => (await import("./events.js")).dismiss(ids, flags));
  withBulkOptions(withTimeFlags(add(program, "erase", "remove stored payloads, keeping ids and keys"), "received"), 100)
    .argument("[ids...]", "events or outbox rows, unless a flag selects them", idsArgument)
    .addOption(new Option("--object <id>", "all of this object's purchase").argParser(idOption).conflicts("account"))
    .option("--account <id>", "all of this account's purchases, and its customers' other events", idOption)
    .addOption(
      new Option("--email <address>", "all that holds this address")
        .argParser(emailOption)
        .conflicts(["account", "object"]),
    )
    .action(async (ids, flags) => (await import("./corrections.js")).erase(ids, flags));
}

function addRepairing(program: Command): void {
  const load = (): Promise<typeof import("./repair.js")> => import("./repair.js");
  withBulkOptions(add(program, "reconcile", "compare the ledger with Stripe, both ways"), 2)
    .requiredOption("--since <time>", "paid, refunded or disputed from then: 7d, 2026-01-01", timeOption)
    .option("--until <time>", "and before then (default: now)", timeOption)
    .option("--fix", "sync each difference that Stripe has; no sale is withdrawn")
    .option("--estimate", "say how many reads of Stripe it would take, and stop")
    .option("--max-reads <n>", "stop after this many reads of Stripe (default: 5000)", countOption(1e7))
    .option("--before-installation", "count sales from before this deployment's first use as its own")
    .action(async (flags) => (await load()).reconcile(flags));
  add(program, "void", "withdraw a purchase or a subscription for good")
    .argument("<id>", "the purchase or the subscription, by any of its ids", idOption)
    .requiredOption("--reason <text>", "kept in the journal for good", reasonOption)
    .option("--undo", "give back what an earlier void withdrew")
    .option(...DRY_RUN)
    .action(async (id, flags) => (await load()).voidPurchase(id, flags));
  withBulkOptions(withTimeFlags(add(program, "reprice", "grant a product's purchases again, as deployed now"), "paid"))
    .requiredOption("--sku <sku>", "the product", nameOption)
    .option("--purchase <id>", "only this purchase", idOption)
    .option("--old-prorations", "also invoices that were settled when prorations granted nothing")
    .option("--reason <text>", "kept in the journal for good", reasonOption)
    .option("--force", "even if this machine's catalog is not the deployed one")
    .action(async (flags) => (await load()).reprice(flags));
}

function addOutbox(outbox: Command): void {
  const withReceiverFlags = (command: Command): Command =>
    command
      .addOption(new Option("--destination <name>", "a name in `notify`").argParser(nameOption).conflicts("job"))
      .option("--job <name>", "a name in `jobs`", nameOption);
  const withRowFlags = (command: Command): Command =>
    withReceiverFlags(command.option("--state <states>", ROW_STATES.join(", "), choicesOption(ROW_STATES)));

  withLimit(withRowFlags(add(outbox, "list", "list rows; by default, those that are unfinished")), 50).action(
    async (flags) => (await import("./outbox.js")).list(flags),
  );
  add(outbox, "show", "show a row, and each attempt's answer")
    .argument("<id>", "the row", idOption)
    .action(async (id, flags) => (await import("./outbox.js")).showRow(id, flags));
  withBulkOptions(withRowFlags(add(outbox, "resend", "send rows again, under the same keys")))
    .argument("[ids...]", "rows, unless --state is given", idsArgument)
    .action(async (ids, flags) => (await import("./outbox.js")).change("resend", ids, flags));
  withBulkOptions(add(outbox, "dismiss", "close failed or held rows without sending them"))
    .argument("<ids...>", "the rows", idsArgument)
    .action(async (ids, flags) => (await import("./outbox.js")).change("dismiss", ids, flags));
  const switches = { disable: "make a destination's or a job's rows wait", enable: "send its waiting rows, and go on" };
  for (const verb of ["disable", "enable"] as const) {
    withReceiverFlags(add(outbox, verb, switches[verb])).action(async (flags) =>
      (await import("./outbox.js"))[verb](flags),
    );
  }
}

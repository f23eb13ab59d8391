import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { readPurchase } from "../../api/purchases.js";
import { createClient, PaidOnceError } from "../../client/index.js";
import { readEvent } from "../../inbox/event-item.js";
import { readAccount } from "../../ledger/accounts.js";
import { readEntries } from "../../ledger/entries.js";
import type { StripeEvent } from "../../testing/stripe-events.js";
import { onClock } from "../../testing/time.js";
import { type CliContext, connect } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { CliError, type Finding, note, progress, reportFindings } from "../output.js";
import { ok, problem, type Result, skipped, warning } from "../results.js";
import { storedValues } from "../secrets/store.js";
import { deliver, described, post, type Sale, saleFor } from "./sale.js";

const COPIES = 4;
const POLL_MS = 200;
const MAX_ENTRIES = 200;

interface Trial {
  readonly context: CliContext;
  readonly sale: Sale;
  readonly secrets: readonly string[];
  readonly patienceMs: number;
}

/** Sends them all at once. Gives the first refusal, or else how many were new and how many tries were repeated. */
async function send(trial: Trial, events: readonly object[]): Promise<Result | { fresh: number; retries: number }> {
  const { context, secrets, patienceMs } = trial;
  const deadline = Date.now() + patienceMs;
  const answers = await Promise.all(events.map((event) => deliver(context.webhookUrl, secrets, event, deadline)));
  const refused = answers.find(({ status }) => status !== 200);
  if (refused?.status === 403) return problem(described(refused), "allow this machine's address in the test stack");
  if (refused) return problem(described(refused), context.command("doctor"));
  const fresh = answers.filter(({ result }) => result === "accepted").length;
  return { fresh, retries: answers.reduce((sum, { retries }) => sum + retries, 0) };
}

/** Nothing once they are all processed. */
async function unfinished({ context, patienceMs }: Trial, events: readonly StripeEvent[]): Promise<Result | undefined> {
  const deadline = Date.now() + patienceMs;
  for (const { id } of events) {
    let event = await readEvent(context.table, id);
    while (event && !["processed", "waiting", "dead"].includes(event.state) && Date.now() < deadline) {
      await sleep(POLL_MS);
      event = await readEvent(context.table, id);
    }
    if (!event) return problem(`${id} was acknowledged, and is not in this stack's table.`);
    if (event.state === "processed") continue;
    const why = event.state === "waiting" ? `It lacks: ${event.waitingFor}.` : event.failures?.at(-1)?.errorMessage;
    return problem(`${id} is ${event.state}. ${why ?? ""}`.trim(), context.command(`show ${id}`));
  }
  return undefined;
}

async function delivery(trial: Trial): Promise<Result> {
  const sent = await send(trial, [trial.sale.completed]);
  return "status" in sent ? sent : ok("A signed event with Japanese text and an emoji was accepted.");
}

async function signature({ context, sale }: Trial): Promise<Result> {
  const answer = await post(context.webhookUrl, [`whsec_${randomBytes(16).toString("hex")}`], sale.completed);
  return answer.error?.code === "bad_signature"
    ? ok("The same event with a wrong signature was refused.")
    : problem(`A wrong signature must get 400. ${described(answer)}`);
}

async function duplicates(trial: Trial): Promise<Result> {
  const { completed, succeeded } = trial.sale;
  const copies = [completed, succeeded].flatMap((event) => Array.from({ length: COPIES }, () => event));
  const sent = await send(trial, copies);
  if ("status" in sent) return sent;
  if (sent.fresh > 1) return problem(`${sent.fresh} of ${copies.length} copies were taken as new, and only one was.`);
  const detail = `${copies.length} copies of the sale's 2 events were sent at once, and each event was stored once.`;
  if (sent.retries === 0) return ok(detail);
  return warning(`${detail} It took ${sent.retries} more tries.`, "check the account's Lambda concurrency quota");
}

/** Checks the sale's own grant, and that the balances are their entries: handlers may add entries of their own. */
async function ledgerProblem({ context, sale }: Trial, status: "paid" | "refunded"): Promise<Result | undefined> {
  const { account, paymentId, product } = sale;
  const { table } = context;
  const settings = context.settings();
  const purchase = await readPurchase({ table, settings }, paymentId);
  const beforeCutOver = (settings.grantsFromSeconds ?? 0) > sale.succeeded.created;
  const worth = Object.fromEntries(beforeCutOver ? [] : product.credits.map(({ unit, amount }) => [unit, amount]));
  const nothing = Object.fromEntries(Object.keys(worth).map((unit) => [unit, 0]));
  const { balances, entitlements } = await readAccount(table, account, context.inbox.now());
  const { entries } = await readEntries(table, account, MAX_ENTRIES);
  const sums = new Map<string, number>();
  for (const { unit, amount } of entries) sums.set(unit, (sums.get(unit) ?? 0) + amount);
  const grants = entries.filter(({ reason }) => reason === "purchase");

  const comparisons: Record<string, readonly [found: unknown, expected: unknown]> = {
    status: [purchase?.status, status],
    account: [purchase?.account, account],
    grant: [grants.map(({ unit, amount }) => [unit, amount]).sort(), Object.entries(worth).sort()],
    "amount taken back": [purchase?.takenBack, status === "paid" ? nothing : worth],
    "list of entitlements": [entitlements, status === "paid" ? product.entitlements.toSorted() : []],
    balance: [balances, Object.fromEntries(sums)],
  };
  const wrong = Object.entries(comparisons).find(([, [found, expected]]) => !isDeepStrictEqual(found, expected));
  if (!wrong) return undefined;
  const [what, [found = null, expected]] = wrong;
  const fix = `deploy the configuration if it has changed, or else ${context.command(`show ${paymentId}`)}`;
  return problem(`The ${what} is ${JSON.stringify(found)}, and should be ${JSON.stringify(expected)}.`, fix);
}

async function grant(trial: Trial): Promise<Result> {
  const { completed, succeeded, product } = trial.sale;
  const fault = (await unfinished(trial, [completed, succeeded])) ?? (await ledgerProblem(trial, "paid"));
  return fault ?? ok(`${product.sku} was granted once.`);
}

async function api({ context, sale }: Trial): Promise<Result> {
  // The oldest, which the functions are surest to have.
  const token = (await storedValues(context, "api-token")).at(-1);
  try {
    const { id, balances } = await createClient({ url: context.apiUrl, token }).account(sale.account);
    const stored = await readAccount(context.table, sale.account, context.inbox.now());
    if (id === stored.id && isDeepStrictEqual(balances, stored.balances)) return ok("/v1 shows the same balances.");
    return problem(`/v1 answered with ${JSON.stringify(balances)} for the account ${id}.`);
  } catch (error) {
    if (!(error instanceof PaidOnceError)) throw error;
    if (error.code === "bad_reply" && error.status === 403)
      return skipped("The gateway refused the token, as it does under IAM authorization.");
    return problem(`/v1 failed: ${error.message}`, context.command("doctor"));
  }
}

async function refund(trial: Trial): Promise<Result> {
  const { refunded: event } = trial.sale;
  const sent = await send(trial, [event, event]);
  if ("status" in sent) return sent;
  const fault = (await unfinished(trial, [event])) ?? (await ledgerProblem(trial, "refunded"));
  return fault ?? ok("A refund that was sent twice took the grant back once.");
}

const STEPS = { delivery, signature, duplicates, grant, api, refund };

export interface SmokeOptions extends DeploymentFlags {
  readonly sku?: string;
  /** In seconds, for each step. */
  readonly timeout: number;
}

export async function smoke(options: SmokeOptions): Promise<void> {
  const context = await connect(options);
  if (context.mode !== "test" || context.deployment?.mode === "live") {
    throw new CliError("usage", `smoke makes up a payment, so it runs only in test mode, and ${context.name} is live.`);
  }
  const secrets = await storedValues(context, "webhook");
  if (secrets.length === 0)
    throw new CliError("failed", `No signing secret is stored. Run: ${context.command("setup")}`);
  const settings = context.settings();
  const sale = onClock(context.inbox.now, () => saleFor(settings, options.sku));
  if (settings.handlers.size + settings.notify.size > 0) {
    note("Your handlers, jobs and notifications will run for a made-up account.");
  }

  const trial = { context, sale, secrets, patienceMs: options.timeout * 1000 };
  const findings: Finding[] = [];
  for (const [check, step] of Object.entries(STEPS)) {
    progress(`Checking: ${check}`);
    const result = await step(trial);
    findings.push({ check, ...result });
    // Once the sale is in, it goes on whatever fails, so that the refund undoes it.
    if (check === "delivery" && result.status === "problem") break;
  }
  const { account, paymentId, product } = sale;
  const title = `Tried a sale on ${context.name}, for the account ${account}`;
  reportFindings(options, title, findings, { account, paymentId, sku: product.sku });
}

import { existsSync, readFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import type { SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { dynamoClient, secretsClient, sqsClient } from "../aws/clients.js";
import { clockAhead } from "../aws/clock.js";
import { type Deployment, readDeployment } from "../aws/deployment.js";
import { FORMAT } from "../aws/formats.js";
import { readSecret, secretValues } from "../aws/secrets.js";
import type { Telemetry } from "../aws/telemetry.js";
import { MAX_NAME_LENGTH } from "../config/limits.js";
import { settingsOf } from "../config/settings.js";
import type { Mode, Settings } from "../config/types.js";
import { WEBHOOK_PATH } from "../deployment/functions.js";
import { loadSettings } from "../deployment/load-config.js";
import { stackName } from "../deployment/outputs.js";
import { savedAheadMs } from "../local/clock.js";
import { LOOPBACK } from "../local/loopback.js";
import type { QueuePair } from "../local/resources.js";
import { RUNNER_FILE_PATH, readRunnerFile } from "../local/runner-file.js";
import type { OperatorContext } from "../operations/context.js";
import type { CallStripe } from "../stripe/client.js";
import { readRules } from "../sweeper/deployed-rules.js";
import { DEFAULT_CONFIG, DEFAULT_PORT, type DeploymentFlags } from "./flags.js";
import { invocation, type Words, withShell } from "./hints.js";
import { CliError, note, type OutputOptions } from "./output.js";
import type { Place } from "./stack.js";

/** The deployment that a command works on, a stack or the local runner, and how the command prints. */
export interface CliContext extends OperatorContext, OutputOptions, Pick<Place, "webhookUrl" | "apiUrl"> {
  /** For people: "paidonce-test in eu-west-1", or "the local runner at http://127.0.0.1:4242". */
  readonly name: string;
  readonly local: boolean;
  readonly mode: Mode;
  /** Nothing on AWS until a function has used the table. */
  readonly deployment: Deployment | undefined;
  readonly secrets: SecretsManagerClient;
  /** What the stack or the runner says of itself. */
  readonly place: Place;
  /** Where Stripe's API is, if not at Stripe: this shell's STRIPE_API_BASE, or else the runner's. */
  readonly stripeBase: string | undefined;
  /** The configuration on this machine, which `setup`, `doctor` and `smoke` read, and no operation does. */
  settings(): Settings;
  /** Whether there is a file for `settings` to load. */
  readonly hasConfig: boolean;
  /** A command for the user to run next, with the flags that find this deployment: `command(["show", id])`. */
  command(words: Words): string;
}

const PATIENCE_MS = 10_000;
const SILENT: Telemetry = { log: () => undefined, measure: () => undefined };

/** Leaves most of Stripe's 25 calls a second in test mode to the functions and the app. */
const STRIPE_CALLS_PER_SECOND = 10;

async function findRunner({ port = DEFAULT_PORT, config }: DeploymentFlags): Promise<Place> {
  const url = `http://${LOOPBACK}:${port}`;
  const answer = await fetch(url + RUNNER_FILE_PATH, { redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json() as Promise<{ file?: unknown } | null>)
    .catch(() => undefined);
  if (typeof answer?.file !== "string") {
    const dev = invocation("dev", { port: port === DEFAULT_PORT ? undefined : port, config });
    throw new CliError("not_found", `No runner answers at ${url}. Give its --port, or start one: ${dev}`);
  }
  const found = await readRunnerFile(answer.file);
  if (!found?.outputs) {
    throw new CliError("failed", `The runner at ${url} is another user's, or in a container. Run this where it runs.`);
  }
  const configFile = config ?? found.configFile;
  return { ...found, configFile, name: `the local runner at ${url}`, apiUrl: url, webhookUrl: url + WEBHOOK_PATH };
}

export async function stripeWith(key: string, { mode, stripeBase }: CliContext): Promise<CallStripe> {
  const { connectStripe } = await import("../stripe/client.js");
  return connectStripe(key, { mode, callsPerSecond: STRIPE_CALLS_PER_SECOND, base: stripeBase });
}

const moveLocally: OperatorContext["moveMessages"] = async (from, to) =>
  (await import("../local/event-source.js")).redrive(from, to);

/** The file that `cdk deploy` takes. Another CDK app's `config` may mean something else, so it must name a module. */
function deployedConfig(): string {
  if (!existsSync("cdk.json")) return DEFAULT_CONFIG;
  try {
    const config: unknown = JSON.parse(readFileSync("cdk.json", "utf8")).context?.config;
    return typeof config === "string" && /\.[cm]?[jt]s$/.test(config) ? config : DEFAULT_CONFIG;
  } catch (error) {
    throw new CliError("usage", `cdk.json cannot be read: ${(error as Error).message}. Mend it, or give --config.`);
  }
}

/** With `earlier`, the same stack as it is now. */
export async function findPlace(options: DeploymentFlags, earlier?: Place): Promise<Place> {
  if (options.local) return findRunner(options);
  const file = options.config ?? deployedConfig();
  // As `cdk deploy` does. With --mode or --stack, a broken configuration does not stand in an operator's way.
  const mode = (): Mode => options.mode ?? (options.config || existsSync(file) ? loadSettings(file).mode : "test");
  const name = options.stack ?? stackName((earlier?.outputs.Mode as Mode) ?? mode());
  return (await import("./stack.js")).findStack(options, name, file, earlier);
}

/** A container's user may have no name. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return "unknown";
  }
}

/** As the person says, or else as this machine knows them. */
function operatorName({ profile = process.env.AWS_PROFILE, local }: DeploymentFlags): string {
  const { PAIDONCE_OPERATOR } = process.env;
  const byMachine = `${userName()}@${hostname()}${profile && !local ? ` (${profile})` : ""}`;
  return (PAIDONCE_OPERATOR?.trim() || byMachine).slice(0, MAX_NAME_LENGTH);
}

export async function connect(options: DeploymentFlags, found?: Place): Promise<CliContext> {
  const place = found ?? (await findPlace(options));
  const { name, outputs, connections, configFile, webhookUrl, apiUrl } = place;
  // What this wrote would be refused by older functions, and would lack what newer ones need.
  if (outputs.StoredFormat !== String(FORMAT)) {
    const fix = "Use the command line of the release that it runs, or move both to the newer release.";
    throw new CliError("failed", `This command line is of another release than ${name}. ${fix}`);
  }
  const mode = outputs.Mode as Mode;
  if (options.mode && options.mode !== mode) {
    throw new CliError("usage", `--mode is ${options.mode}, but ${name} is in ${mode} mode.`);
  }
  const table = { client: dynamoClient(connections.dynamo), name: outputs.TableName };
  const sqs = sqsClient(connections.sqs);
  const pair = (url: string, deadLetterUrl: string): QueuePair => ({
    queue: { client: sqs, url },
    deadLetters: { client: sqs, url: deadLetterUrl },
  });
  const queues = {
    events: pair(outputs.EventQueueUrl, outputs.EventDeadLetterQueueUrl),
    outbox: pair(outputs.OutboxQueueUrl, outputs.OutboxDeadLetterQueueUrl),
  };
  const secrets = secretsClient(connections.secrets);

  const [deployment, rules] = await Promise.all([readDeployment(table), readRules(table)]);
  const hasConfig = options.config !== undefined || existsSync(configFile);
  let loaded: Settings | undefined;
  const settings = (): Settings => (loaded ??= loadSettings(configFile, mode, { local: options.local }));
  const shared = {
    mode,
    get indexShards() {
      if (deployment) return deployment.indexShards;
      throw new CliError("failed", `No function of ${name} has run yet. The sweeper does within a minute of a deploy.`);
    },
    // They only choose an event's group in the queue, on which no result depends.
    metadataKeys: (rules ?? settingsOf({ catalog: {} })).metadataKeys,
  };
  // Read each time, since the runner's clock may move while a command runs.
  const clock = clockAhead(() => (place.clockFile ? savedAheadMs(place.clockFile) : 0));
  const stripeBase = process.env.STRIPE_API_BASE || place.stripeBase;
  const command = (words: Words): string => invocation(words, withShell(options));
  const stripe = async (): Promise<CallStripe> => {
    const [stored] = await readSecret(secrets, outputs.StripeKeyArn);
    const key = stored ?? secretValues(process.env.STRIPE_API_KEY ?? "")[0];
    if (key === undefined) {
      const fix = command("secret set stripe-key");
      throw new CliError("failed", `This reads from Stripe, and ${name} has no API key. Run: ${fix}`);
    }
    // The shell's key may be another Stripe account's.
    if (key !== stored) note("No key is stored, so this uses the one in STRIPE_API_KEY.");
    return stripeWith(key, context);
  };
  const context: CliContext = {
    ...{ name, mode, deployment, table, queues, secrets, place, webhookUrl, apiUrl },
    ...{ stripe, stripeBase, settings, hasConfig, command },
    remark: note,
    stripeNow: place.hasFakeStripe ? clock.now : undefined,
    timeZone: options.timeZone ?? rules?.timeZone,
    operator: operatorName(options),
    json: options.json,
    local: options.local === true,
    moveMessages: options.local ? moveLocally : undefined,
    inbox: { table, queue: queues.events.queue, telemetry: SILENT, settings: shared, ...clock },
    outbox: { table, outboxQueue: queues.outbox.queue, settings: shared, ...clock },
  };
  return context;
}

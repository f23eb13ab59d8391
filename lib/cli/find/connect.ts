import { existsSync } from "node:fs";
import { dynamoClient, secretsClient, sqsClient } from "../../aws/clients.js";
import { readDeployment } from "../../aws/deployment.js";
import { readSecret, secretValues } from "../../aws/secrets.js";
import type { Telemetry } from "../../aws/telemetry.js";
import { settingsOf } from "../../config/settings.js";
import type { Mode, Settings } from "../../config/types.js";
import { loadSettings } from "../../deployment/load-config.js";
import { stackName } from "../../deployment/outputs.js";
import type { QueuePair } from "../../local/resources.js";
import type { CallStripe } from "../../stripe/client.js";
import { CliError } from "../exit.js";
import { invocation } from "../invocation.js";
import { DEFAULT_CONFIG } from "../options.js";
import { note } from "../output.js";
import type { Target, TargetOptions } from "../target.js";
import type { Place } from "./place.js";

const SILENT: Telemetry = { log: () => undefined, measure: () => undefined };

/** Leaves most of Stripe's 25 calls a second in test mode to the functions and the app. */
const STRIPE_CALLS_PER_SECOND = 10;

function once<Value>(make: () => Value): () => Value {
  let made: { readonly value: Value } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

export async function stripeWith(
  key: string,
  { mode, stripeBase }: Pick<Target, "mode" | "stripeBase">,
): Promise<CallStripe> {
  const { connectStripe } = await import("../../stripe/client.js");
  return connectStripe(key, { mode, callsPerSecond: STRIPE_CALLS_PER_SECOND, base: stripeBase });
}

async function findPlace(options: TargetOptions): Promise<Place> {
  if (options.local) return (await import("./runner.js")).findRunner(options);
  const file = options.config ?? DEFAULT_CONFIG;
  // As `cdk deploy` does. With --mode or --stack, a broken configuration does not stand in an operator's way.
  const mode = (): Mode => options.mode ?? (options.config || existsSync(file) ? loadSettings(file).mode : "test");
  return (await import("./stack.js")).findStack(options, options.stack ?? stackName(mode()), file);
}

export async function connect(options: TargetOptions): Promise<Target> {
  const place = await findPlace(options);
  const { name, outputs, connections, configFile, webhookUrl, apiUrl } = place;
  const mode = outputs.Mode as Mode;
  if (options.mode && options.mode !== mode) {
    throw new CliError("usage", `--mode is ${options.mode}, but ${name} is in ${mode} mode.`);
  }
  const table = { client: dynamoClient(connections.dynamo), name: outputs.TableName };
  const sqs = sqsClient(connections.sqs);
  const pair = (url: string, deadUrl: string): QueuePair => ({
    queue: { client: sqs, url },
    deadLetters: { client: sqs, url: deadUrl },
  });
  const events = pair(outputs.EventQueueUrl, outputs.EventDeadLetterQueueUrl);
  const outboxQueues = pair(outputs.OutboxQueueUrl, outputs.OutboxDeadLetterQueueUrl);
  const secrets = { client: secretsClient(connections.secrets), ids: secretIds(outputs) };

  const deployment = await readDeployment(table);
  const hasConfig = options.config !== undefined || existsSync(configFile);
  const settings = once(() => loadSettings(configFile, mode));
  const orDefaults = once((): Settings => (hasConfig ? settings() : settingsOf({ catalog: {} }, mode)));
  const shared = {
    mode,
    get indexShards() {
      return deployment?.indexShards ?? orDefaults().indexShards;
    },
    get metadataKeys() {
      return orDefaults().metadataKeys;
    },
  };
  const stripeBase = process.env.STRIPE_API_BASE || place.stripeBase;
  const command = (words: string): string => invocation(words, options);
  const stripe = async (): Promise<CallStripe> => {
    const [stored] = await readSecret(secrets.client, secrets.ids["stripe-key"]);
    const key = stored ?? secretValues(process.env.STRIPE_API_KEY ?? "")[0];
    if (key === undefined) {
      const fix = command("secret set stripe-key");
      throw new CliError("failed", `This reads from Stripe, and ${name} has no API key. Run: ${fix}`);
    }
    // The shell's key may be another Stripe account's.
    if (key !== stored) note("No key is stored, so this uses the one in STRIPE_API_KEY.");
    return stripeWith(key, { mode, stripeBase });
  };
  return {
    ...{ name, mode, deployment, table, events, outboxQueues, secrets, webhookUrl, apiUrl },
    ...{ stripe, stripeBase, settings, hasConfig, command },
    local: options.local === true,
    inbox: { table, queue: events.queue, telemetry: SILENT, settings: shared, now: Date.now },
    outbox: { table, outboxQueue: outboxQueues.queue, settings: shared, now: Date.now },
  };
}

function secretIds(outputs: Place["outputs"]): Target["secrets"]["ids"] {
  return {
    webhook: outputs.WebhookSecretArn,
    "stripe-key": outputs.StripeKeyArn,
    "api-token": outputs.ApiTokenArn,
    notify: outputs.NotifySecretArn,
  };
}

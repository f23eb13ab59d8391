import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { HttpResponse } from "../api/http.js";
import { pinDeployment, WrongModeError } from "../aws/deployment.js";
import type { Variable } from "../aws/environment.js";
import { FORMAT } from "../aws/formats.js";
import { eventQueue, OUTBOX_QUEUE } from "../aws/schema.js";
import { secretValues } from "../aws/secrets.js";
import type { Settings } from "../config/types.js";
import { bundleFunctions } from "../deployment/bundle.js";
import { FUNCTIONS, type FunctionName, ingestSettings, stripeCallsPerSecond } from "../deployment/functions.js";
import { SECRET_NAMES, SECRETS, type SecretName, secretsBy } from "../deployment/secrets.js";
import { storeRules } from "../sweeper/deployed-rules.js";
import { openClock } from "./clock.js";
import { type Connections, loopbackEnvironment, startEngines } from "./engines.js";
import { poll } from "./event-source.js";
import { type FunctionHost, hostFunction } from "./function-host.js";
import { type Invoke, startGateway } from "./gateway.js";
import { generateSecrets } from "./local-secrets.js";
import { clockLine, printable, readableLine } from "./log-lines.js";
import { pausable } from "./pause.js";
import { recoverEvents, recoverOutbox } from "./recover.js";
import { createUserTables } from "./resources.js";
import { FAKE_KEY, saveRunnerFile } from "./runner-file.js";

const NAME = "paidonce-local";
const SWEEP_INTERVAL_MS = 10_000;

export interface RunnerOptions {
  readonly port: number;
  readonly configFile: string;
  readonly settings: Settings;
  readonly dataDir: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly print: (line: string) => void;
  /** Awaited after each move of the clock, before the sweep. */
  readonly onClockMoved?: () => Promise<void>;
}

export interface Runner {
  readonly url: string;
  readonly generatedSecrets: Record<string, string>;
  /** What a client needs, with the secrets as they are now. */
  access(): { url: string; webhookSecret: string; apiToken: string };
  /** The clock at the start, if an earlier run on this data folder moved it. */
  readonly movedNow: number | undefined;
  now(): number;
  close(): Promise<void>;
}

type OnClose = (step: () => unknown) => void;

/** The whole pipeline. Its port opens last, so whatever answers is ready. */
export async function startRunner(options: RunnerOptions): Promise<Runner> {
  const steps: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const step of steps.splice(0).reverse()) await step();
  };
  try {
    return { ...(await assemble(options, (step) => steps.push(step))), close };
  } catch (error) {
    await close();
    if (!(error instanceof WrongModeError)) throw error;
    throw new Error(`Cannot use the data folder ${options.dataDir}. ${error.message}`);
  }
}

async function assemble(options: RunnerOptions, onClose: OnClose): Promise<Omit<Runner, "close">> {
  const { settings, dataDir, env, print } = options;
  const engines = await startEngines({ dataDir });
  onClose(() => engines.close());
  const outDir = await mkdtemp(join(tmpdir(), "paidonce-bundles-"));
  onClose(() => rm(outDir, { recursive: true, force: true }));
  const clock = openClock(resolve(dataDir ?? outDir));
  const generatedSecrets = generateSecrets(env, dataDir);
  const table = await engines.createTable(NAME);
  await pinDeployment(table, settings, Date.now());
  await storeRules(table, settings);
  const events = await engines.createQueue(`${NAME}-events`, eventQueue(settings));
  await recoverEvents(table, events);
  const outbox = await engines.createQueue(`${NAME}-outbox`, OUTBOX_QUEUE);
  await recoverOutbox({ table, outboxQueue: outbox.queue, settings, now: clock.now });
  const tableNames = await createUserTables(table.client, settings.tables, NAME);

  // Random, so that another user of this machine cannot ask the loopback port for a key.
  const prefix = randomUUID();
  const idOf = (name: SecretName): string => `${prefix}/${name}`;
  const secret = (name: SecretName): string[] => secretValues(`${engines.secretStrings.get(idOf(name))}`);
  for (const name of SECRET_NAMES) {
    const { local } = SECRETS[name];
    engines.secretStrings.set(idOf(name), generatedSecrets[local] ?? env[local] ?? "");
  }
  const variables: Record<Variable, string> = {
    PAIDONCE_NAME: NAME,
    PAIDONCE_MODE: settings.mode,
    PAIDONCE_STAGE: "local",
    PAIDONCE_TABLE: table.name,
    PAIDONCE_QUEUE_URL: events.queue.url,
    PAIDONCE_OUTBOX_QUEUE_URL: outbox.queue.url,
    PAIDONCE_USER_TABLES: JSON.stringify(Object.fromEntries(tableNames)),
    PAIDONCE_INGEST_SETTINGS: ingestSettings(settings),
    PAIDONCE_ADDRESS_LIST_URL: "off",
    PAIDONCE_STRIPE_CALLS_PER_SECOND: String(stripeCallsPerSecond(1)),
    ...secretsBy("variable", idOf),
    PAIDONCE_API_AUTHORIZATION: "token",
  };
  const hosts = await hostAll(options, outDir, clock.aheadMs, engines.connections, variables, onClose);
  const runnerFile = await saveRunnerFile(outDir, {
    outputs: {
      Mode: settings.mode,
      TableName: table.name,
      StoredFormat: String(FORMAT),
      EventQueueUrl: events.queue.url,
      EventDeadLetterQueueUrl: events.deadLetters.url,
      OutboxQueueUrl: outbox.queue.url,
      OutboxDeadLetterQueueUrl: outbox.deadLetters.url,
      ...secretsBy("output", idOf),
    },
    connections: engines.connections,
    configFile: resolve(options.configFile),
    clockFile: clock.file,
    stripeBase: env.STRIPE_API_BASE,
    hasFakeStripe: env.STRIPE_API_KEY === FAKE_KEY,
  });

  const stopping = new AbortController();
  onClose(() => stopping.abort());
  const report = (error: unknown): void => {
    if (!stopping.signal.aborted) print(printable(String(error)));
  };
  const invoke: Invoke = (name, event) => {
    const answer = hosts[name].invoke<HttpResponse>(event);
    answer.catch(report);
    return answer;
  };
  // Requests go on during a move, since a job or a receiver that is being waited for may make one.
  const workers = pausable();
  const work =
    (name: FunctionName): FunctionHost["invoke"] =>
    (event) =>
      workers.run(() => hosts[name].invoke(event));
  const sweep = (): Promise<unknown> => work("sweeper")({}).catch(report);
  const moveTo = async (ms: number): Promise<void> => {
    await workers.pauseFor(() => clock.reach(ms));
    print(clockLine(ms));
    await options.onClockMoved?.();
    await sweep();
  };
  const tokens = async (): Promise<string[]> => secret("api-token");
  const gateway = await startGateway(options.port, invoke, { runnerFile, clock, tokens, moveTo });
  onClose(() => gateway.close());
  poll(events.queue, work("consumer"), report, stopping.signal).catch(report);
  poll(outbox.queue, work("dispatcher"), report, stopping.signal).catch(report);
  const sweeps = setInterval(sweep, SWEEP_INTERVAL_MS);
  onClose(() => clearInterval(sweeps));
  return {
    url: gateway.url,
    generatedSecrets,
    access: () => ({
      url: gateway.url,
      webhookSecret: `${secret("webhook")[0]}`,
      apiToken: `${secret("api-token")[0]}`,
    }),
    movedNow: clock.aheadMs[0] ? clock.now() : undefined,
    now: clock.now,
  };
}

async function hostAll(
  { configFile, env, print }: RunnerOptions,
  outDir: string,
  aheadMs: BigInt64Array,
  connections: Connections,
  variables: Record<Variable, string>,
  onClose: OnClose,
): Promise<Record<FunctionName, FunctionHost>> {
  const files = bundleFunctions({ configFile, outDir });
  const onLine = (line: string): void => {
    const readable = readableLine(line);
    if (readable !== undefined) print(readable);
  };
  const { STRIPE_API_BASE } = env;
  const shared = { ...loopbackEnvironment(connections), ...(STRIPE_API_BASE && { STRIPE_API_BASE }) };
  const starting = (Object.keys(files) as FunctionName[]).map(async (name) => {
    const { timeoutSeconds, variables: names } = FUNCTIONS[name];
    const own = Object.fromEntries(names.map((variable) => [variable, variables[variable]]));
    const all = { ...(name === "dispatcher" && jobEnvironment(env)), ...shared, ...own };
    const host = await hostFunction({ name, file: files[name], timeoutSeconds, env: all, aheadMs, onLine });
    onClose(() => host.close());
    return [name, host];
  });
  // If one fails to load, the others must still be there to be closed.
  await Promise.allSettled(starting);
  return Object.fromEntries(await Promise.all(starting));
}

/** The user's own variables, for their jobs. A thread refuses to start with some of what NODE_OPTIONS may hold. */
function jobEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  const passed = Object.entries(env).filter(([name]) => !/^(AWS_|NODE_OPTIONS$)/i.test(name));
  return Object.fromEntries(passed.map(([name, value]) => [name, value ?? ""]));
}

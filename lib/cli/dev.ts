import { once } from "node:events";
import type { Mode } from "../config/types.js";
import { variablesError } from "../deployment/config-variables.js";
import { CONFIGURED_FUNCTIONS, WEBHOOK_PATH } from "../deployment/functions.js";
import { loadDependences, loadSettings } from "../deployment/load-config.js";
import { checkSecrets } from "../local/local-secrets.js";
import { type Runner, startRunner } from "../local/runner.js";
import { styled } from "../local/terminal.js";
import { EVENT_TYPES } from "../stripe/event-list.js";
import { interruption } from "./child.js";
import { serveRunnerConsole } from "./console.js";
import { printable } from "./output.js";
import { linesOf } from "./text.js";
import { startWithFakeStripe } from "./with-fake-stripe.js";

export interface Started extends Pick<Runner, "url" | "generatedSecrets" | "movedNow"> {
  readonly mode: Mode;
  readonly dataDir: string | undefined;
  readonly consoleLink: string;
  readonly fakeStripeUrl?: string;
}

const command = (text: string): string => `  ${styled("cyan", text)}`;

function forwarding({ url, mode, generatedSecrets }: Started): string[] {
  const listen = mode === "live" ? "stripe listen --live" : "stripe listen";
  return linesOf(
    generatedSecrets.STRIPE_WEBHOOK_SECRET && [
      "Stripe's CLI signs with its own secret. For its events, start again after:",
      command(`export STRIPE_WEBHOOK_SECRET=$(${listen} --print-secret)`),
    ],
    "Forward Stripe's events, in another terminal:",
    command(`${listen} --forward-to ${url}${WEBHOOK_PATH} \\`),
    `    ${styled("dim", `--events ${EVENT_TYPES.join()}`)}`,
  );
}

/** What `paidonce dev` prints once it is ready. It never holds a secret that the user gave. */
export function banner(started: Started): string {
  const { url, generatedSecrets, movedNow, mode, dataDir, fakeStripeUrl: fake } = started;
  const secrets = Object.entries(generatedSecrets).map(([name, value]) => `  ${name}=${value}`);
  const token = generatedSecrets.PAIDONCE_API_TOKEN ?? "$PAIDONCE_API_TOKEN";
  const thrownAway = `The table is thrown away at exit.${fake ? "" : " --data DIR keeps it."}`;
  const lines = linesOf(
    `${styled("bold", `paidonce is ready at ${url}`)}, in ${mode} mode. Ctrl-C stops it.`,
    dataDir ? `The table is kept in ${printable(dataDir)}.` : thrownAway,
    movedNow !== undefined && `Its clock was moved ahead, and shows ${new Date(movedNow).toISOString()}.`,
    secrets.length > 0 && ["", "Generated, since they were not set:", ...secrets],
    ["", "Open the console:", command(started.consoleLink)],
    ["", "Read an account:", command(`curl "${url}/v1/accounts/-?id=user_1" \\`)],
    [command(`  -H "Authorization: Bearer ${token}"`), ""],
    fake ? `A fake Stripe is at ${fake}. If your app calls Stripe, point it there, with any key.` : forwarding(started),
  );
  return `${lines.join("\n")}\n`;
}

export interface DevFlags {
  readonly port: number;
  readonly consolePort: number;
  readonly config: string;
  readonly data?: string;
  readonly mode?: string;
  readonly fakeStripe?: boolean;
}

/** Only the dispatcher gets this shell's variables. One that is not set is the same to all, so it waits for the synth. */
function checkVariables(configFile: string): void {
  const inShell = loadDependences(configFile).filter(({ variable }) => variable in process.env);
  const error = variablesError(inShell, () => CONFIGURED_FUNCTIONS.filter((name) => name !== "dispatcher"));
  if (error) throw error;
}

export async function dev({ port, consolePort, config, data, mode, fakeStripe }: DevFlags): Promise<void> {
  const { env } = process;
  const settings = loadSettings(config, mode, { local: true });
  checkVariables(config);
  checkSecrets(fakeStripe ? { ...env, STRIPE_API_KEY: undefined } : env, settings.mode);
  // Before the start, so that Ctrl-C during it leaves no bundles behind.
  const stop = interruption();
  const options = { port, configFile: config, settings, dataDir: data, env, print: console.log };
  const runner = await (fakeStripe ? startWithFakeStripe : startRunner)(options).catch((error) => {
    // Ctrl-C reaches the bundler's process too, and its end is no fault to report.
    if (!stop.aborted) throw error;
  });
  if (!runner) return;
  try {
    const { link, close } = await serveRunnerConsole(Number(new URL(runner.url).port || 80), consolePort, port > 0);
    if (!stop.aborted) {
      console.log(banner({ ...runner, mode: settings.mode, dataDir: data, consoleLink: link }));
      await once(stop, "abort");
    }
    await close();
  } finally {
    await runner.close();
  }
}

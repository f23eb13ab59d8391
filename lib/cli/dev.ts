import { once } from "node:events";
import type { Settings } from "../config/types.js";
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
import { startWithFakeStripe } from "./with-fake-stripe.js";

export interface Started extends Pick<Runner, "url" | "generatedSecrets" | "movedNow"> {
  readonly settings: Pick<Settings, "mode">;
  readonly dataDir: string | undefined;
  readonly consoleLink: string;
  readonly fakeStripeUrl?: string;
}

const command = (text: string): string => `  ${styled("cyan", text)}`;

/** What `paidonce dev` prints once it is ready. It never holds a secret that the user gave. */
export function banner({
  url,
  generatedSecrets,
  movedNow,
  settings: { mode },
  dataDir,
  consoleLink,
  fakeStripeUrl,
}: Started): string {
  const secrets = Object.entries(generatedSecrets).map(([name, value]) => `  ${name}=${value}`);
  const token = generatedSecrets.PAIDONCE_API_TOKEN ?? "$PAIDONCE_API_TOKEN";
  const live = mode === "live" ? " --live" : "";
  const paragraphs = [
    [
      `${styled("bold", `paidonce is ready at ${url}`)}, in ${mode} mode. Ctrl-C stops it.`,
      fakeStripeUrl
        ? "The table is thrown away at exit."
        : dataDir
          ? `The table is kept in ${printable(dataDir)}.`
          : "The table is thrown away at exit. --data DIR keeps it.",
      ...(movedNow ? [`Its clock was moved ahead, and shows ${new Date(movedNow).toISOString()}.`] : []),
    ],
    secrets.length > 0 ? ["Generated, since they were not set:", ...secrets] : [],
    ["Open the console:", command(consoleLink)],
    [
      "Read an account:",
      command(`curl "${url}/v1/accounts/-?id=user_1" \\`),
      command(`  -H "Authorization: Bearer ${token}"`),
    ],
    fakeStripeUrl
      ? [`A fake Stripe is at ${fakeStripeUrl}. If your app calls Stripe, point it there, with any key.`]
      : [
          ...(generatedSecrets.STRIPE_WEBHOOK_SECRET
            ? [
                "Stripe's CLI signs with its own secret. For its events, start again after:",
                command(`export STRIPE_WEBHOOK_SECRET=$(stripe listen${live} --print-secret)`),
                "Then, in another terminal:",
              ]
            : ["Forward Stripe's events, in another terminal:"]),
          command(`stripe listen${live} --forward-to ${url}${WEBHOOK_PATH} \\`),
          `    ${styled("dim", `--events ${EVENT_TYPES.join()}`)}`,
        ],
  ];
  return paragraphs.flatMap((lines) => (lines.length > 0 ? [...lines, ""] : [])).join("\n");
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
  const inShell = loadDependences(configFile).filter(({ isSet }) => isSet);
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
      console.log(banner({ ...runner, settings, dataDir: data, consoleLink: link }));
      await once(stop, "abort");
    }
    await close();
  } finally {
    await runner.close();
  }
}

import { secretValues } from "../aws/secrets.js";
import { type Runner, type RunnerOptions, startRunner } from "../local/runner.js";
import type { RunningDeployment } from "../testing/deployment.js";
import { FAKE_KEY, startFakeStripe } from "../testing/fake-stripe/server.js";
import { runnerClient } from "../testing/runner-client.js";
import { CliError, printable } from "./output.js";

const RENEWAL_INTERVAL_MS = 10_000;
const LAST_PORT = 65_535;

/** A runner whose Stripe is a fake on the next port. The shell's own Stripe key is not used. */
export async function startWithFakeStripe(
  options: RunnerOptions,
): Promise<Runner & { readonly fakeStripeUrl: string }> {
  const { settings, port, print } = options;
  if (settings.mode === "live") throw new CliError("usage", "--fake-stripe sends test events. Add --mode test.");
  if (port === LAST_PORT) throw new CliError("usage", "--fake-stripe takes the next port too. Give a lower --port.");

  let runner: Runner | undefined;
  const secret = (name: string): string =>
    runner?.generatedSecrets[name] ?? secretValues(options.env[name] ?? "")[0] ?? "";
  const deployment: Pick<RunningDeployment, "now" | "deliver"> = {
    now: () => new Date(runner?.now() ?? Date.now()),
    async deliver(...events) {
      const [webhookSecret, apiToken] = [secret("STRIPE_WEBHOOK_SECRET"), secret("PAIDONCE_API_TOKEN")];
      const client = runnerClient({ url: runner?.url ?? "", webhookSecret, apiToken });
      for (const event of events) await client.deliver(event).then(() => client.settled(event.id));
    },
  };
  const report = (error: unknown): void => print(printable(String(error)));
  const fakePort = port === 0 ? 0 : port + 1;
  const stripe = await startFakeStripe(settings.catalog, deployment, fakePort, report).catch(
    (error: NodeJS.ErrnoException) => {
      if (error.code !== "EADDRINUSE") throw error;
      throw new CliError("failed", `The fake Stripe needs port ${fakePort}, which is in use. Give another --port.`);
    },
  );
  const { catchUp } = stripe;
  const env = { ...options.env, STRIPE_API_KEY: FAKE_KEY, STRIPE_API_BASE: stripe.url };
  const started = await startRunner({ ...options, env, onClockMoved: catchUp }).catch(async (error) => {
    await stripe.close();
    throw error;
  });
  runner = started;
  const renewals = setInterval(catchUp, RENEWAL_INTERVAL_MS);
  return {
    ...started,
    fakeStripeUrl: stripe.url,
    async close() {
      clearInterval(renewals);
      await started.close();
      await stripe.close();
    },
  };
}

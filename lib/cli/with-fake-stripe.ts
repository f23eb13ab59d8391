import { type Runner, type RunnerOptions, startRunner } from "../local/runner.js";
import { FAKE_KEY, type Listening, startFakeStripe } from "../testing/fake-stripe/server.js";
import { runnerClient } from "../testing/runner-client.js";
import { CliError, printable } from "./output.js";

const RENEWAL_INTERVAL_MS = 10_000;
const LAST_PORT = 65_535;

/** A runner whose Stripe is a fake on the next port. The shell's own Stripe key is not used. */
export async function startWithFakeStripe(options: RunnerOptions): Promise<Runner & { fakeStripeUrl: string }> {
  const { settings, port, print } = options;
  if (settings.mode === "live") throw new CliError("usage", "--fake-stripe sends test events. Add --mode test.");
  if (port === LAST_PORT) throw new CliError("usage", "--fake-stripe takes the next port too. Give a lower --port.");

  // Each needs the other's address, so the fake has no runner at first.
  let runner: Runner | undefined;
  const deployment: Listening = {
    now: () => new Date(runner?.now() ?? Date.now()),
    deliver: async (event) => runner && (await runnerClient(runner.access())).deliver(event),
  };
  const report = (error: unknown): void => print(printable(String(error)));
  const fakePort = port === 0 ? 0 : port + 1;
  const stripe = await startFakeStripe(settings.catalog, deployment, fakePort, report).catch((error) => {
    if (error.code !== "EADDRINUSE") throw error;
    throw new CliError("failed", `The fake Stripe needs port ${fakePort}, which is in use. Give another --port.`);
  });
  const renewals = setInterval(stripe.catchUp, RENEWAL_INTERVAL_MS);
  const close = async (): Promise<void> => {
    clearInterval(renewals);
    await runner?.close();
    await stripe.close();
  };
  const env = { ...options.env, STRIPE_API_KEY: FAKE_KEY, STRIPE_API_BASE: stripe.url };
  runner = await startRunner({ ...options, env, onClockMoved: stripe.catchUp }).catch(async (error) => {
    await close();
    throw error;
  });
  return { ...runner, fakeStripeUrl: stripe.url, close };
}

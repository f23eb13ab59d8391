import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type RunnerClient, runnerClient } from "../../testing/runner-client.js";
import { type Child, readyUrl, spawnCli } from "../child.js";

export interface Running extends RunnerClient {
  readonly child: Child;
  readonly port: number;
}

/** Starts a runner, always on the same data folder. */
export type Start = (variables?: Readonly<Record<string, string>>) => Promise<Running>;

/** Lends `play` a way to start runners. However it ends, they are gone afterwards, and so is their folder. */
export async function withStage(
  /** The text of the configuration module. */
  config: string,
  signal: AbortSignal,
  play: (start: Start) => Promise<void>,
): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "paidonce-demo-"));
  const configFile = join(folder, "config.mjs");
  const [webhookSecret, apiToken] = [`whsec_${randomBytes(24).toString("hex")}`, randomBytes(24).toString("hex")];
  const flags = ["--port", "0", "--config", configFile, "--data", join(folder, "data")];
  const argv = [...process.execArgv, ...process.argv.slice(1, 2), "dev", ...flags];
  // A killed runner cannot remove its bundles, so its temporary folder is ours. Windows reads TEMP.
  const env = { STRIPE_WEBHOOK_SECRET: webhookSecret, PAIDONCE_API_TOKEN: apiToken, TMPDIR: folder, TEMP: folder };
  const children: Child[] = [];
  try {
    await writeFile(configFile, config);
    await play(async (variables) => {
      const child = spawnCli({ argv, env: { ...env, ...variables }, signal });
      children.push(child);
      const url = await readyUrl(child);
      return { ...(await runnerClient({ url, webhookSecret, apiToken })), child, port: Number(new URL(url).port) };
    });
  } finally {
    await Promise.all(children.map((child) => child.kill("SIGKILL")));
    await rm(folder, { recursive: true, force: true });
  }
}

import { once } from "node:events";
import { loadSettings } from "../deployment/load-config.js";
import { checkSecrets } from "../local/local-secrets.js";
import { startRunner } from "../local/runner.js";
import { banner } from "./banner.js";
import { interruption } from "./interruption.js";

export interface DevFlags {
  readonly port: number;
  readonly config: string;
  readonly data?: string;
  readonly mode?: string;
}

export async function dev({ port, config, data, mode }: DevFlags): Promise<void> {
  const { env } = process;
  const settings = loadSettings(config, mode);
  checkSecrets(env, settings.mode);
  // Before the start, so that Ctrl-C during it leaves no bundles behind.
  const stop = interruption();
  const options = { port, configFile: config, settings, dataDir: data, env, print: console.log };
  const runner = await startRunner(options).catch((error) => {
    // Ctrl-C reaches the bundler's process too, and its end is no fault to report.
    if (!stop.aborted) throw error;
  });
  if (runner && !stop.aborted) {
    console.log(banner({ ...runner, settings, dataDir: data }));
    await once(stop, "abort");
  }
  await runner?.close();
}

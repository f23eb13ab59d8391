import { open, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Connection } from "../aws/clients.js";
import { FORMAT } from "../aws/formats.js";
import type { Outputs } from "../deployment/outputs.js";

// The secrets' ids open the secrets, and anything on this machine can reach the runner's port. So the port answers
// only with the name of a file, and the operating system decides who may read that.

export const RUNNER_FILE_PATH = "/local/whereabouts";

/** The functions call Stripe only if they have a key. The fake takes any, and is known by this one. */
export const FAKE_KEY = "sk_test_fake";

/** How the command line reaches a runner's engines. */
export interface RunnerFile {
  readonly outputs: Outputs;
  readonly connections: Readonly<Record<"dynamo" | "sqs" | "secrets", Connection>>;
  readonly configFile: string;
  /** Holds how far the runner's clock is ahead. */
  readonly clockFile?: string;
  /** Where the runner sends its Stripe key, if not to Stripe. */
  readonly stripeBase?: string;
  readonly hasFakeStripe?: boolean;
}

/** Gives the file's name. */
export async function saveRunnerFile(folder: string, contents: RunnerFile): Promise<string> {
  const file = resolve(folder, "runner.json");
  await writeFile(file, JSON.stringify({ v: FORMAT, ...contents }), { mode: 0o600, flag: "wx" });
  return file;
}

/** Nothing if the file is not this user's: whoever holds the port must not choose where our secrets are sent. */
export async function readRunnerFile(file: string): Promise<RunnerFile | undefined> {
  const handle = await open(file).catch(() => undefined);
  if (!handle) return undefined;
  try {
    const { uid } = await handle.stat();
    // Windows has no such id, and a temporary folder for each user.
    return uid === (process.getuid?.() ?? uid) ? JSON.parse(await handle.readFile("utf8")) : undefined;
  } finally {
    await handle.close();
  }
}

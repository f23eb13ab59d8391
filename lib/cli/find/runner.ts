import { WEBHOOK_PATH } from "../../deployment/functions.js";
import { LOOPBACK } from "../../local/loopback.js";
import { RUNNER_FILE_PATH, readRunnerFile } from "../../local/runner-file.js";
import { CliError } from "../exit.js";
import { DEFAULT_PORT } from "../options.js";
import type { TargetOptions } from "../target.js";
import type { Place } from "./place.js";

const PATIENCE_MS = 10_000;

export async function findRunner({ port = DEFAULT_PORT, config }: TargetOptions): Promise<Place> {
  const url = `http://${LOOPBACK}:${port}`;
  const answer = await fetch(url + RUNNER_FILE_PATH, { redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json() as Promise<{ file?: unknown } | null>)
    .catch(() => undefined);
  if (typeof answer?.file !== "string") {
    throw new CliError(
      "not_found",
      `No runner answers at ${url}. Start one with paidonce dev (npm start, in a checkout), or give its --port.`,
    );
  }
  const found = await readRunnerFile(answer.file);
  if (!found?.outputs) {
    throw new CliError("failed", `The runner at ${url} is another user's, or in a container. Run this where it runs.`);
  }
  const configFile = config ?? found.configFile;
  return { ...found, configFile, name: `the local runner at ${url}`, apiUrl: url, webhookUrl: url + WEBHOOK_PATH };
}

import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { PutSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import { secretsClient } from "../../../lib/aws/clients.js";
import { buildWithConfig, bundleFunctions, FUNCTION_FORMAT, INGEST_FORMAT } from "../../../lib/deployment/bundle.js";
import { startStripe } from "./stripe-stand-in.js";

export const LATENCY_MS = 5;
export const SECRETS = { webhook: "whsec_bench", key: "rk_live_bench", token: "token-of-the-benchmark" };

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const CONFIG_FILE = here("shop.config.ts");

/** The rivals are built with the options that the stack builds ours with. */
function bundles(outDir) {
  const rival = (source, format) => {
    const [entryPoints, outdir] = [{ index: here(`../rivals/${source}.ts`) }, join(outDir, source)];
    buildWithConfig(CONFIG_FILE, { ...format, entryPoints, outdir });
    return join(outdir, "index.mjs");
  };
  return {
    ours: bundleFunctions({ configFile: CONFIG_FILE, outDir }),
    floor: { ingest: rival("floor", INGEST_FORMAT) },
    recipe: { ingest: rival("recipe-ingest", INGEST_FORMAT), consumer: rival("recipe-consumer", FUNCTION_FORMAT) },
  };
}

/** What all measurements share: the engines, Stripe's stand-in and the three pipelines' bundles. */
export async function startRig() {
  const outDir = await mkdtemp(join(tmpdir(), "paidonce-bench-"));
  const engines = fork(here("engine-process.ts"), [`${LATENCY_MS}`], { execArgv: ["--import", "tsx"] });
  const files = bundles(outDir);
  const [{ connections, slow }] = await once(engines, "message");
  const secrets = secretsClient(connections.secrets);
  for (const [SecretId, SecretString] of Object.entries(SECRETS)) {
    await secrets.send(new PutSecretValueCommand({ SecretId, SecretString }));
  }
  const stripe = await startStripe();
  const started = [];
  const clear = () => Promise.all(started.splice(0).map((stop) => stop()));
  return {
    connections,
    slow,
    files,
    stripe,
    outDir,
    /** `stop` runs when the measurement ends. */
    onClear: (stop) => started.push(stop),
    clear,
    async close() {
      await clear();
      if (engines.connected) engines.disconnect();
      await Promise.all([stripe.close(), rm(outDir, { recursive: true })]);
    },
  };
}

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { afterAll, vi } from "vitest";
import { readyUrl, spawnCli } from "../lib/cli/child.js";
import { run } from "../lib/cli/program.js";
import { runnerClient } from "../lib/testing/runner-client.js";

const ROOT = join(import.meta.dirname, "..");
const NODE_ARGS = ["--import", "tsx", join(ROOT, "bin", "paidonce.ts")];

export const SECRETS = {
  STRIPE_WEBHOOK_SECRET: "whsec_givenToTheRunner",
  PAIDONCE_API_TOKEN: "token-given-to-the-runner",
  PAIDONCE_READ_TOKEN: "read-token-given-to-the-runner",
  PAIDONCE_SPEND_TOKEN: "spend-token-given-to-the-runner",
  PAIDONCE_NOTIFY_SECRET: `whsec_${Buffer.from("a notify key given to the runner").toString("base64")}`,
};

/**
 * One command of the real command line, in this process: quick, but one at a time. Stripe's and AWS's variables are only
 * those of `env`. With `--json`, `json` is the parsed output.
 */
export async function paidonce(args, { env = {}, stdin = "" } = {}) {
  const printed = { stdout: "", stderr: "" };
  const spies = [
    vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(stdin)])),
    ...Object.keys(printed).map((name) =>
      vi.spyOn(process[name], "write").mockImplementation((text) => {
        printed[name] += stripVTControlCharacters(String(text));
        return true;
      }),
    ),
  ];
  const before = { ...process.env };
  for (const name of Object.keys(before))
    if (/^(STRIPE_|AWS_(?!SDK_)|npm_lifecycle_event$)/.test(name)) delete process.env[name];
  // Nothing listens on port 0, so a test that names no stand-in cannot reach Stripe.
  const added = { STRIPE_API_BASE: "http://127.0.0.1:0", AWS_EC2_METADATA_DISABLED: "true", ...env };
  for (const [name, value] of Object.entries(added)) if (value !== undefined) process.env[name] = value;
  try {
    await run(args);
    const json = args.includes("--json") ? JSON.parse(printed.stdout) : undefined;
    return { code: process.exitCode ?? 0, ...printed, json };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
    for (const name of Object.keys(added)) delete process.env[name];
    Object.assign(process.env, before);
  }
}

/**
 * The real command line, in processes of its own. Call it once, at the top of a file: its processes are killed after
 * the file's tests. A start takes seconds, so prefer world.ts, and share a runner between tests.
 */
export function commandLine() {
  const temp = mkdtempSync(join(tmpdir(), "paidonce cli-"));
  const children = [];
  afterAll(async () => {
    await Promise.all(children.map((child) => child.kill("SIGKILL")));
    rmSync(temp, { recursive: true, force: true });
  });

  const spawn = (args, env = {}) => {
    const child = spawnCli({ argv: [...NODE_ARGS, ...args], env: { TMPDIR: temp, TEMP: temp, ...env } });
    children.push(child);
    return child;
  };

  return {
    /** The processes' temporary folder. */
    temp,
    spawn,
    /** Runs a command to its end. */
    async run(args, env = {}) {
      const child = spawn(args, env);
      return { ...(await child.exited), output: child.output() };
    },
    /** `paidonce dev` on a free port, with a client. A secret that `env` sets to "" is generated. */
    async startRunner(flags = [], env = {}) {
      const all = { ...SECRETS, ...env };
      const child = spawn(["dev", "--port", "0", ...flags], all);
      const url = await readyUrl(child);
      const secret = async (name) => all[name].trim() || (await child.printed(new RegExp(`${name}=(\\S+)\\n`)))[1];
      const [webhookSecret, apiToken] = [await secret("STRIPE_WEBHOOK_SECRET"), await secret("PAIDONCE_API_TOKEN")];
      const client = await runnerClient({ url, webhookSecret, apiToken });
      const local = ["--local", "--port", new URL(url).port];
      return {
        ...{ ...child, url, webhookSecret, apiToken, local, ...client },
        /** It does not wait for the consumer. */
        deliver: client.post,
        /** A command on this runner, in this process. */
        paidonce: (args, options) => paidonce([...args, ...local], options),
      };
    },
  };
}

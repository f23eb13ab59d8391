import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { DEFAULT_PORT } from "../../lib/cli/flags.js";
import { scratchFolder } from "../infra/scratch.js";

// The local commands are taken from the pages' text, and run in a shell. Only the port is changed, to a free one.

const ROOT = join(import.meta.dirname, "../..");
const DEFAULT_URL = `http://127.0.0.1:${DEFAULT_PORT}`;
const PATIENCE_MS = 90_000;
const { folder, write } = scratchFolder();
const inherited = Object.entries(process.env).filter(([name]) => !/^(STRIPE|PAIDONCE)_/.test(name));
const env = { ...Object.fromEntries(inherited), TMPDIR: folder, NO_COLOR: "1", no_proxy: "127.0.0.1" };
const hasTools = ["curl --version", "openssl version"].every((line) => spawnSync("sh", ["-c", line]).status === 0);

/** The page's first block of code in that language that holds `text`. */
function block(page, language, text) {
  const blocks = [...readFileSync(join(ROOT, page), "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms)];
  const found = blocks.find(([, each, code]) => each === language && code.includes(text));
  if (!found) throw new Error(`${page} has no ${language} block with ${text}.`);
  return found[2];
}

/** A line of the README's first commands, as the command and its comment. */
function quickStart(word) {
  const lines = block("README.md", "sh", "npm ci").split("\n");
  return lines.map((line) => line.split(/ +# /)).find(([command]) => command.includes(word));
}

async function sh(script, variables = {}) {
  return (await promisify(execFile)("sh", ["-ec", script], { cwd: ROOT, env: { ...env, ...variables } })).stdout;
}

/** Runs the README's `npm start` until the test ends. `run` runs a script with the address and secrets that it printed. */
async function start(flags = "") {
  // In a process group of its own, so that Ctrl-C can be sent as a terminal sends it.
  const runner = spawn("sh", ["-c", `${quickStart("start")[0]} -- --port 0 ${flags}`], {
    cwd: ROOT,
    env,
    detached: true,
  });
  const closed = once(runner, "close");
  onTestFinished(async () => {
    if (runner.exitCode === null) process.kill(-runner.pid, "SIGINT");
    await closed;
  });
  let output = "";
  for (const stream of [runner.stdout, runner.stderr]) stream.on("data", (text) => (output += text));
  const printed = (pattern) => expect.poll(() => output, { timeout: PATIENCE_MS }).toMatch(pattern);
  await printed(/--forward-to/);
  const secrets = [...output.matchAll(/^ +([A-Z_]+)=(\S+)$/gm)].map(([, name, value]) => [name, value]);
  const PAIDONCE_URL = /is ready at (\S+),/.exec(output)[1];
  const run = (script) =>
    sh(script.replaceAll(DEFAULT_URL, PAIDONCE_URL), { ...Object.fromEntries(secrets), PAIDONCE_URL });
  return { printed, run };
}

async function expectSaleThenAnswer({ printed, run }, page) {
  expect(await run(block("docs/setup.md", "sh", "Stripe-Signature"))).toContain("accepted");
  await printed(/applied .* evt_1 /);
  const question = block(page, "sh", "/v1/accounts/");
  const onAnyDay = (answer) => answer.replace(/\d{4}-\d\d-\d\d(?=T)/, "DAY");
  expect(onAnyDay(await run(question))).toBe(onAnyDay(/^# (.*)$/m.exec(question)[1]));
}

describe("the manual's local commands", { timeout: 2 * PATIENCE_MS }, () => {
  it("play the demo to its ledger", async () => {
    expect(await sh(quickStart("demo")[0])).toMatch(/user_1 +purchase +\+100 +100 /);
  });

  it("name the address that the runner has by default", () => {
    expect(quickStart("start")[1]).toContain(DEFAULT_URL);
  });

  it.skipIf(!hasTools)("get the README's answer from the README's configuration", async () => {
    const config = write("readme.config.ts", block("README.md", "ts", "defineConfig"));
    await expectSaleThenAnswer(await start(`--config '${config}'`), "README.md");
  });

  it.skipIf(!hasTools)("get the answer in docs/setup.md from the checkout's configuration", async () => {
    await expectSaleThenAnswer(await start(), "docs/setup.md");
  });
});

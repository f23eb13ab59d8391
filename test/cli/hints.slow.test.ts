import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { awsInvocation, invocation, withShell } from "../../lib/cli/hints.js";
import { checkoutSession, stripeEvent } from "../../lib/testing/stripe-events.js";
import { commandLine } from "../runner.js";

const ROOT = join(import.meta.dirname, "..", "..");
const cli = commandLine();
const app = join(cli.temp, "app");
const bin = join(app, "node_modules", ".bin");

/** In a new terminal, which has nothing of npm's. */
function paste(line, cwd, path = []) {
  const folders = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const env = { HOME: process.env.HOME, PATH: [...path, ...folders].join(delimiter), npm_config_offline: "true" };
  return new Promise((resolve) =>
    execFile("bash", ["-c", line], { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

describe("a printed hint, pasted where it was printed", { timeout: 120_000 }, () => {
  let runner;
  beforeAll(async () => {
    runner = await cli.startRunner(["--config", "test/console/live.config.ts"]);
    // Stands in for the built package: the same command, under the name and the link that npm gives it.
    mkdirSync(bin, { recursive: true });
    const source = `#!/usr/bin/env node
(await import(${JSON.stringify(join(ROOT, "node_modules/tsx/dist/esm/api/index.mjs"))})).register();
await import(${JSON.stringify(join(ROOT, "bin/paidonce.ts"))});`;
    writeFileSync(join(app, "package.json"), '{ "type": "module" }');
    writeFileSync(join(app, "paidonce.js"), source, { mode: 0o755 });
    symlinkSync(join(app, "paidonce.js"), join(bin, "paidonce"));
  }, 120_000);

  it.each([
    ["a checkout", "npm run -s paidonce --", ROOT, [], /^npm run -s paidonce -- /],
    ["an app, with npx", "npx paidonce", app, [], /^npx paidonce /],
    ["any folder, from the PATH", "paidonce", cli.temp, [bin], /^paidonce /],
    ["an app, by its file", "node_modules/.bin/paidonce", app, [], /^node /],
  ])("gives a buyer their credits in %s", async (account, program, cwd, path, spelling) => {
    const session = checkoutSession({ metadata: { sku: "pack" } });
    const sale = stripeEvent("checkout.session.completed", session);
    await runner.deliver(sale);
    await runner.settled(sale.id);

    const { stdout } = await paste(`${program} show ${sale.id} ${runner.local.join(" ")}`, cwd, path);
    const [, hint] = /^ +(.* assign .*)$/m.exec(stdout);
    expect(hint).toMatch(spelling);
    expect(await paste(hint.replace("ACCOUNT", `'${account}'`), cwd, path)).toMatchObject({ code: 0 });
    expect((await runner.account(account)).balances).toEqual({ points: 100 });
  });

  it("reaches an account whose id begins with a dash, through npm", async () => {
    const account = "-it's $HOME `id` *";
    const sale = stripeEvent(
      "checkout.session.completed",
      checkoutSession({ metadata: { sku: "pack", account_id: account } }),
    );
    await runner.deliver(sale);
    await runner.settled(sale.id);
    const argv = vi.spyOn(process, "argv", "get").mockReturnValue(["node", join(ROOT, "bin", "paidonce.ts")]);
    const hint = invocation(["show", account], { local: true, port: Number(new URL(runner.url).port) });
    expect([invocation("dev"), invocation("demo --console")]).toEqual(["npm start", "npm run demo -- --console"]);
    argv.mockRestore();

    expect((await paste(hint, ROOT)).stdout).toContain(`${account} has 100 points`);
  });

  it("writes the configuration that a runner lacks", async () => {
    const { stderr } = await paste("paidonce dev --port 0 --config 'my shop.ts'", app, [bin]);
    const { stdout } = await paste(/first one: (.*)/.exec(stderr)[1], app, [bin]);
    expect(stdout).toContain(`Wrote ${join(app, "my shop.ts")}.`);
  });
});

describe("a hint's words", () => {
  it("reach the command as they were, and send no control character to the terminal", async () => {
    const ids = ["a b", "it's", '"$(id)"', "a\nb\n", "\u001b[31m", "user\u202e1", "~", "=ls", "a\\b", "顧客", "#1", ""];
    const hint = invocation(["show", ...ids]);
    expect(hint).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    const { stdout } = await paste(`paidonce() { printf '%s\\0' "$@"; }; ${hint}`, app);
    expect(stdout.split("\0")).toEqual(["show", ...ids, ""]);
  });

  it("name the account and the Region that this shell's variables chose", () => {
    onTestFinished(() => vi.unstubAllEnvs());
    vi.stubEnv("AWS_PROFILE", "my shop");
    vi.stubEnv("AWS_REGION", "eu-west-1");
    const flags = withShell({ mode: "live", json: true, mfaCode: "123456" });
    expect(invocation("status", flags)).toBe("paidonce status --mode live --profile 'my shop' --region eu-west-1");
    expect(awsInvocation("sqs list-queues", flags)).toBe("aws sqs list-queues --profile 'my shop' --region eu-west-1");
    expect(invocation("status", withShell({ local: true }))).toBe("paidonce status --local");
  });
});

import { statSync } from "node:fs";
import { createServer, get } from "node:http";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { listen } from "../../lib/local/loopback.js";
import { RUNNER_FILE_PATH } from "../../lib/local/runner-file.js";
import { checkoutSession, stripeEvent } from "../../lib/testing/stripe-events.js";
import { scratchFolder } from "../infra/scratch.js";
import { commandLine, paidonce } from "../runner.js";
import { stacks } from "./stack.js";
import { ADMIN_KEY, READ_KEY, startStripeAccount } from "./stripe-account.js";

const cli = commandLine();
const deploy = stacks();
const { write } = scratchFolder();
let runner;

beforeAll(async () => {
  // With a key, and no Stripe behind it: a question about smoke's made-up objects would fail its event.
  runner = await cli.startRunner([], { STRIPE_API_KEY: READ_KEY, STRIPE_API_BASE: "http://127.0.0.1:0" });
});

async function serving(status, body) {
  const server = await listen(createServer((_, response) => response.writeHead(status).end(JSON.stringify(body))));
  onTestFinished(() => server.close());
  return server.url;
}

describe("finding the runner", () => {
  const statusWith = (headers) =>
    new Promise((resolve) =>
      get(runner.url + RUNNER_FILE_PATH, { headers }, (answer) => resolve(answer.resume().statusCode)),
    );

  it("reaches its secrets", async () => {
    expect((await runner.paidonce(["secret", "show", "api-token"])).stdout).toBe(`${runner.apiToken}\n`);
  });

  it("is told only the name of a file, which nobody else may read", async () => {
    const answer = await (await fetch(runner.url + RUNNER_FILE_PATH)).json();
    expect(Object.keys(answer)).toEqual(["file"]);
    if (process.platform !== "win32") expect(statSync(answer.file).mode & 0o077).toBe(0);
  });

  it("is not told even that from a web page", async () => {
    const headers = [{}, { origin: "https://example.com" }, { host: `example.com:${new URL(runner.url).port}` }];
    expect(await Promise.all(headers.map(statusWith))).toEqual([200, 403, 403]);
  });

  it.each([
    [{ hello: "world" }, 3, "No runner answers"],
    [{ file: "absent.json" }, 1, "is another user's, or in a container"],
  ])("explains a port that answers %j", async (body, code, message) => {
    const { port } = new URL(await serving(200, body));
    const result = await paidonce(["secret", "list", "--port", port]);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });
});

describe("paidonce smoke", () => {
  it("passes on the runner, and leaves its own account with nothing", async () => {
    const { code, json } = await runner.paidonce(["smoke", "--json"]);
    const steps = ["delivery", "signature", "duplicates", "grant", "api", "refund"];
    expect(json.checks).toMatchObject(steps.map((check) => ({ check, status: "ok" })));
    expect([code, json.account]).toEqual([0, expect.stringMatching(/^paidonce-smoke\/\w+\/山田\?100%🎉$/)]);
    expect((await runner.account(json.account)).balances).toEqual({ points: 0 });
    expect(await runner.purchase(json.paymentId)).toMatchObject({ status: "refunded", granted: { points: 100 } });
  });

  it("sells a product that is only an entitlement", async () => {
    expect(await runner.paidonce(["smoke", "--sku", "ebook"])).toMatchObject({ code: 0 });
    expect((await runner.paidonce(["smoke", "--sku", "nope"])).stderr).toContain("It has pack-100, ebook, pro.");
  });

  it("fails when the deployment grants another amount, and still undoes the sale", async () => {
    const config = write("more.ts", 'export default { catalog: { "pack-100": { credits: { points: 200 } } } };');
    const { code, json } = await runner.paidonce(["smoke", "--json", "--config", config]);
    const { detail } = json.checks.find(({ check }) => check === "grant");
    expect([code, detail]).toEqual([4, 'The grant is [["points",100]], and should be [["points",200]].']);
    expect((await runner.purchase(json.paymentId)).status).toBe("refunded");
  });

  it("passes where the customer is the account, under other metadata keys", async () => {
    const config = { accounts: "customer", metadataKeys: { sku: "item" }, catalog: { gems: { credits: { gems: 7 } } } };
    const other = await cli.startRunner([
      "--config",
      write("customer.ts", `export default ${JSON.stringify(config)};`),
    ]);
    const { json } = await other.paidonce(["smoke", "--json"]);
    expect(json).toMatchObject({ ok: true, sku: "gems", account: expect.stringMatching(/^cus_paidonce_smoke_/) });
  });

  it("refuses a live stack, and one with no secret", async () => {
    const [live, test] = await Promise.all([deploy("live"), deploy()]);
    for (const { outputs } of [live, test]) outputs.WebhookUrl = await serving(200, {});
    await live.put("webhook", "whsec_ofTheLiveStack");
    expect(await live.run(["smoke", "--mode", "live"])).toMatchObject({ code: 2, stdout: "" });
    expect((await test.run(["smoke"])).stderr).toContain("Run: paidonce setup");
  });

  it("fails an endpoint that says 200 to everything and stores nothing", async () => {
    const { run, put, outputs } = await deploy();
    await put("webhook", "whsec_ofTheTestStack");
    outputs.WebhookUrl = await serving(200, { result: "accepted" });
    outputs.ApiUrl = await serving(403, { message: "Forbidden" });
    const { json } = await run(["smoke", "--json"]);
    expect(json.checks.map(({ status }) => status)).toEqual([
      "ok",
      "problem",
      "problem",
      "problem",
      "skipped",
      "problem",
    ]);
  });
});

describe("paidonce setup --local", () => {
  it("needs a tunnel's address, and then stores a secret that the runner comes to accept", async () => {
    const stripe = await startStripeAccount();
    const fresh = await cli.startRunner();
    const options = { env: { STRIPE_API_BASE: stripe.url }, stdin: ADMIN_KEY };
    expect((await fresh.paidonce(["setup"], options)).stderr).toContain("stripe listen --forward-to");
    await fresh.paidonce(["setup", "--url", "https://tunnel.example.com"], options);
    await fresh.paidonce(["secret", "revoke", "webhook"]);
    expect((await fresh.paidonce(["smoke"])).code).toBe(0);
    await expect(fresh.deliver(stripeEvent("checkout.session.completed", checkoutSession()))).rejects.toThrow("400");
  });
});

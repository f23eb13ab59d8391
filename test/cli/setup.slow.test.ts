import Stripe from "stripe";
import { describe, expect, it } from "vitest";
import { readDeployment } from "../../lib/aws/deployment.js";
import { EVENT_TYPES } from "../../lib/stripe/event-list.js";
import { scratchFolder } from "../infra/scratch.js";
import { stacks } from "./stack.js";
import { ADMIN_KEY, READ_KEY } from "./stripe-account.js";

const deployStack = stacks();
const { write } = scratchFolder();
const URL = "https://hooks.example.com/webhook";

async function deploy() {
  const stack = await deployStack();
  return { ...stack, setup: (...flags) => stack.run(["setup", ...flags], { stdin: `${ADMIN_KEY}\n` }) };
}

/** One endpoint, which works, and no secret but its own. */
async function expectConnected({ stripe, secret }) {
  expect(stripe.endpoints).toMatchObject([{ url: URL, status: "enabled" }]);
  expect(Object.keys(stripe.endpoints[0].metadata)).toEqual(["paidonce_secret"]);
  expect(await secret("webhook")).toEqual([stripe.endpoints[0].secret]);
}

describe("paidonce setup", () => {
  it("creates the endpoint and stores its secret, the key and its account, and then has nothing to do", async () => {
    const stack = await deploy();
    const { code, stdout, stderr } = await stack.setup();
    expect(code).toBe(0);
    await expectConnected(stack);
    expect(stack.stripe.endpoints[0]).toMatchObject({ enabled_events: EVENT_TYPES, api_version: Stripe.API_VERSION });
    expect(await stack.secret("stripe-key")).toEqual([ADMIN_KEY]);
    expect(await readDeployment(stack.table)).toMatchObject({ mode: "test", stripeAccount: "acct_shop" });
    expect(stdout).toContain("  paidonce smoke --region eu-west-1\n");
    expect(stdout + stderr).not.toMatch(/whsec_|sk_test/);
    stack.stripe.writes.length = 0;
    expect((await stack.setup("--json")).json).toMatchObject({ action: "unchanged", deleted: [] });
    expect(stack.stripe.writes).toEqual([]);
  });

  it("keeps a stored key unless told to replace it, and refuses a key of another account", async () => {
    const { setup, put, secret, stripe, table } = await deploy();
    await put("stripe-key", READ_KEY);
    stripe.owners[ADMIN_KEY] = "acct_sister";
    expect(await setup()).toMatchObject({ code: 2, stderr: expect.stringMatching(/acct_sister.*acct_shop/) });
    expect(stripe.endpoints).toEqual([]);
    stripe.owners[ADMIN_KEY] = "acct_shop";
    expect((await setup("--json")).json).toMatchObject({ keyStored: false, stripeAccount: "acct_shop" });
    expect(await secret("stripe-key")).toEqual([READ_KEY]);
    stripe.owners[ADMIN_KEY] = "acct_sister";
    expect((await setup("--store-key")).stdout).toContain("acct_sister, and the last one was of acct_shop");
    expect([await secret("stripe-key"), (await readDeployment(table)).stripeAccount]).toEqual([
      [ADMIN_KEY],
      "acct_sister",
    ]);
  });

  it("stores no key that the functions could not work with, or when told not to, and still learns the account", async () => {
    const { run, setup, secret, stripe, table } = await deploy();
    for (const each of ["webhook_read", "webhook_write"]) stripe.permissions.add(each);
    stripe.permissions.delete("invoice_read");
    const { stdout } = await run(["setup"], { stdin: READ_KEY });
    expect(stdout).toMatch(/is not stored.*\nThe key lacks Invoices: Read[\s\S]*secret set stripe-key/);
    expect((await readDeployment(table)).stripeAccount).toBe("acct_shop");
    await setup("--no-store-key");
    expect(await secret("stripe-key")).toEqual([]);
  });

  it("offers the account's API version when Stripe will pin no more, and then pins none", async () => {
    const stack = await deploy();
    stack.stripe.intercept = (method) => method === "POST" && { status: 400, message: "Too many API versions." };
    expect((await stack.setup()).stderr).toMatch(/Too many API versions\.\n.*add --account-api-version/);
    stack.stripe.intercept = () => undefined;
    await stack.setup("--account-api-version");
    await expectConnected(stack);
    expect(stack.stripe.endpoints[0]).not.toHaveProperty("api_version");
    expect((await stack.setup("--account-api-version", "--json")).json.action).toBe("unchanged");
  });

  it("unpins an endpoint only by replacing it", async () => {
    const stack = await deploy();
    await stack.setup();
    expect(await stack.setup("--account-api-version")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Add --replace"),
    });
    await stack.setup("--account-api-version", "--replace");
    await expectConnected(stack);
    expect(stack.stripe.endpoints[0]).not.toHaveProperty("api_version");
  });

  it("gives the first release's endpoint the types that it lacks, which doctor reports until then", async () => {
    const { setup, run, stripe } = await deploy();
    await setup();
    const [endpoint] = stripe.endpoints;
    const isNew = (type) => /^credit_note|invoice.voided|payment_intent.payment_failed|refund.failed/.test(type);
    endpoint.enabled_events = [...EVENT_TYPES.filter((type) => !isNew(type)), "customer.created"];
    const doctor = async () => (await run(["doctor"], { env: { STRIPE_API_KEY: ADMIN_KEY } })).stdout;
    expect(await doctor()).toContain(`does not send ${EVENT_TYPES.filter(isNew).join(", ")}.`);
    expect((await setup("--json")).json).toMatchObject({ action: "updated", addedTypes: EVENT_TYPES.filter(isNew) });
    expect(new Set(endpoint.enabled_events)).toEqual(new Set([...EVENT_TYPES, "customer.created"]));
    expect(await doctor()).not.toContain("does not send");
  });

  it("takes the key from the environment, stores it when asked, and then needs none", async () => {
    const { run, secret } = await deploy();
    expect(await run(["setup"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Webhook Endpoints: Write"),
    });
    await run(["setup", "--store-key"], { env: { STRIPE_API_KEY: ADMIN_KEY } });
    expect(await secret("stripe-key")).toEqual([ADMIN_KEY]);
    expect((await run(["setup", "--json"])).json.action).toBe("unchanged");
  });

  it.each([
    ["sk_live_abcdefgh", "it is a live key, and this deployment is in test mode"],
    ["sk_test_mistyped", "Stripe does not accept the API key"],
    [READ_KEY, "lacks the permission webhook_read"],
  ])("stores nothing with the key %s", async (stdin, reason) => {
    const { run, secret, stripe } = await deploy();
    const { stderr } = await run(["setup", "--store-key"], { stdin });
    expect(stderr).toContain(reason);
    expect(stderr).not.toContain(stdin);
    expect([await secret("stripe-key"), stripe.endpoints]).toEqual([[], []]);
  });

  it("enables the endpoint, and adds handlers' Stripe types while it keeps the others", async () => {
    const stack = await deploy();
    await stack.setup();
    Object.assign(stack.stripe.endpoints[0], { status: "disabled", enabled_events: ["payout.paid", "invoice.paid"] });
    const handlers = '{ "customer.created": () => [], "purchase.paid": () => [] }';
    const config = write("handlers.ts", `export default { catalog: {}, handlers: ${handlers} };`);
    expect((await stack.setup("--config", config)).stdout).toMatch(/Enabled we_[\s\S]*backfill/);
    await expectConnected(stack);
    expect(stack.stripe.endpoints[0].enabled_events.sort()).toEqual(
      [...EVENT_TYPES, "payout.paid", "customer.created"].sort(),
    );
  });

  it("follows the stack to a new address, and leaves other endpoints alone", async () => {
    const stack = await deploy();
    await stack.setup("--url", "https://before.example.com");
    const [ours] = stack.stripe.endpoints;
    expect(ours.url).toBe("https://before.example.com/webhook");
    stack.stripe.addEndpoint({ url: URL, application: "ca_connect", enabled_events: ["account.updated"] });
    for (let n = 0; n < 120; n++) stack.stripe.addEndpoint({ url: `https://example.com/${n}`, enabled_events: ["*"] });
    stack.stripe.writes.length = 0;
    await stack.setup();
    expect([ours.url, stack.stripe.writes]).toEqual([URL, [`POST /v1/webhook_endpoints/${ours.id}`]]);
  });

  it.each([
    ["a first run", [], 2],
    ["a first run", [], 3],
    ["--replace", ["--replace"], 2],
    ["--replace", ["--replace"], 3],
    ["--replace", ["--replace"], 4],
  ])("recovers when %s %j stops at its write number %i", async (_, flags, failing) => {
    const stack = await deploy();
    if (flags.length > 0) await stack.setup();
    let writes = 0;
    stack.stripe.intercept = (method) => method !== "GET" && ++writes >= failing && { status: 500 };
    expect((await stack.setup(...flags)).code).toBe(1);
    stack.stripe.intercept = () => undefined;
    expect((await stack.setup()).code).toBe(0);
    await expectConnected(stack);
  });

  it("recovers when the secret did not reach the store", async () => {
    const stack = await deploy();
    const lost = { paidonce_pending: "true", paidonce_secret: "0badf00d" };
    const { id } = stack.stripe.addEndpoint({ url: URL, enabled_events: [...EVENT_TYPES], metadata: lost });
    await stack.put("webhook", "whsec_fromStripeListen");
    const { json } = await stack.setup("--json");
    expect(json).toMatchObject({ action: "created", deleted: [id] });
    expect(await stack.secret("webhook")).toEqual([stack.stripe.endpoints[0].secret, "whsec_fromStripeListen"]);
  });

  it("keeps an endpoint whose secret was rolled in the Dashboard", async () => {
    const { setup, put, stripe } = await deploy();
    await setup();
    const [{ id }] = stripe.endpoints;
    await put("webhook", "whsec_rolledInTheDashboard");
    expect((await setup()).stdout).toContain("Unless you rolled it");
    expect(stripe.endpoints).toMatchObject([{ id }]);
  });

  it("adopts an endpoint that was made by hand, and deletes it only with --replace", async () => {
    const { setup, put, stripe } = await deploy();
    const { id, secret } = stripe.addEndpoint({ url: URL, enabled_events: ["*"] });
    expect(await setup()).toMatchObject({ code: 1, stderr: expect.stringContaining("secret set webhook") });
    await put("webhook", secret);
    expect((await setup("--json")).json).toMatchObject({ action: "unchanged", endpoint: { id } });
    expect(stripe.writes).toEqual([]);
    expect((await setup("--replace")).stdout).toMatch(new RegExp(`Deleted ${id}[^]*secret revoke webhook`));
    expect(stripe.endpoints).toMatchObject([{ enabled_events: ["*"] }]);
  });

  it("changes nothing in a dry run", async () => {
    const { setup, stripe, secret, table } = await deploy();
    expect((await setup("--dry-run", "--store-key")).stdout).toContain(`Would create an endpoint for ${URL}`);
    expect((await setup("--dry-run")).stdout).toContain("Would store the API key");
    expect([stripe.writes, await secret("webhook"), await secret("stripe-key")]).toEqual([[], [], []]);
    expect(await readDeployment(table)).toBeUndefined();
  });

  it("passes on why Stripe refuses an endpoint", async () => {
    const { setup, stripe } = await deploy();
    stripe.intercept = (method) => method === "POST" && { status: 400, message: "There are 16 endpoints already." };
    expect((await setup()).stderr).toContain("There are 16 endpoints already.");
  });
});

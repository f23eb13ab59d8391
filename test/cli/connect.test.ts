import { describe, expect, it, onTestFinished, vi } from "vitest";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { connect } from "../../lib/cli/connect.js";
import { settingsOf } from "../../lib/config/settings.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { scratchFolder } from "../infra/scratch.js";
import { stacks } from "./stack.js";
import { ADMIN_KEY, READ_KEY } from "./stripe-account.js";

const deploy = stacks();
const { folder, write } = scratchFolder();
const LIST = ["secret", "list"];

const prefixed = (id, outputs) =>
  Object.fromEntries(Object.entries(outputs).map(([key, value]) => [`${id}${key}1A2B3C4D`, value]));

describe("finding a stack", () => {
  it("goes by --stack, then --mode, then the configuration's mode", async () => {
    const { run, cloud } = await deploy("live");
    const live = write("live.ts", 'export default { mode: "live", catalog: {} };');
    const codes = [];
    for (const flags of [[], ["--mode", "LIVE"], ["--config", live], ["--stack", "shop"]]) {
      codes.push((await run([...LIST, ...flags])).code);
    }
    expect(cloud.asked.map(({ name }) => name)).toEqual(["paidonce-test", "paidonce-live", "paidonce-live", "shop"]);
    expect(codes).toEqual([3, 0, 0, 3]);
  });

  it("takes the configuration that cdk.json deploys, unless --config names another", async () => {
    const { run, cloud } = await deploy();
    write("paidonce.config.ts", 'export default { mode: "live" };');
    write("deployed.ts", 'export default { mode: "test" };');
    const before = process.cwd();
    process.chdir(folder);
    onTestFinished(() => process.chdir(before));
    const runWith = (config, ...flags) => {
      write("cdk.json", JSON.stringify({ context: { config } }));
      return run([...LIST, ...flags]);
    };

    await runWith("deployed.ts");
    await runWith("deployed.ts", "--config", "paidonce.config.ts");
    await runWith("production");
    expect(cloud.asked.map(({ name }) => name)).toEqual(["paidonce-test", "paidonce-live", "paidonce-live"]);

    write("cdk.json", "{");
    expect(await run(LIST)).toMatchObject({ code: 2, stderr: expect.stringContaining("cdk.json cannot be read") });
  });

  it("is not stopped by a broken configuration that it has no need of", async () => {
    const { run } = await deploy();
    expect((await run([...LIST, "--mode", "test", "--config", write("broken.ts", "export {")])).code).toBe(0);
  });

  it("refuses a stack of the other mode", async () => {
    const { run } = await deploy("live");
    const { code, stderr } = await run([...LIST, "--stack", "paidonce-live", "--mode", "test"]);
    expect([code, stderr]).toEqual([2, "--mode is test, but paidonce-live in eu-west-1 is in live mode.\n"]);
  });

  it("takes the region from the flag, the variables and the profile, in that order", async () => {
    const { run, cloud } = await deploy();
    const profile =
      "[profile shop]\nregion = ap-northeast-1\naws_access_key_id = shopKey\naws_secret_access_key = dummy\n";
    const env = { AWS_CONFIG_FILE: write("aws-config", profile), AWS_REGION: undefined };
    await run([...LIST, "--region", "us-west-2"]);
    await run(LIST, { env: { ...env, AWS_DEFAULT_REGION: "sa-east-1" } });
    await run([...LIST, "--profile", "shop"], { env: { ...env, AWS_ACCESS_KEY_ID: undefined } });
    expect(cloud.asked.map(({ region, keyId }) => `${region} ${keyId}`)).toEqual([
      "us-west-2 dummy",
      "sa-east-1 dummy",
      "ap-northeast-1 shopKey",
    ]);
  });

  it.each([
    ["no region", { env: { AWS_REGION: undefined } }, 2, /No AWS region is set. Give --region/],
    ["a region that is none", { flags: ["--region", "eu west"] }, 2, /eu west is not an AWS region/],
    [
      "no credentials",
      { env: { AWS_ACCESS_KEY_ID: undefined } },
      1,
      /Found no usable AWS credentials. Choose a profile/,
    ],
    [
      "a profile that is not there",
      { flags: ["--profile", "absent"], env: { AWS_ACCESS_KEY_ID: undefined } },
      1,
      /no usable AWS credentials/,
    ],
    ["no such stack", { flags: ["--stack", "shop"] }, 3, /There is no stack shop in eu-west-1/],
    ["denied access", { refusal: ["AccessDenied", "may not DescribeStacks"] }, 1, /denied access.*\n.*DescribeStacks/],
    ["an expired session", { refusal: ["ExpiredToken", "expired"] }, 1, /does not accept the credentials.*sign in/],
    ["both AWS and the runner", { flags: ["--local", "--region", "eu-west-1"] }, 2, /cannot be used with/],
  ])("explains %s", async (_, { env, flags = [], refusal }, code, message) => {
    const { run, cloud } = await deploy();
    cloud.refusal = refusal;
    const result = await run([...LIST, "--json", ...flags], { env });
    expect(result.json.error.message).toMatch(message);
    expect(result.code).toBe(code);
  });

  it("gives a profile with mfa_serial its code, once for all of a command's clients", async () => {
    const { run, cloud } = await deploy();
    const profiles = [
      "[profile base]\naws_access_key_id = base\naws_secret_access_key = dummy",
      "[profile admin]\nsource_profile = base\nrole_arn = arn:aws:iam::1:role/admin\nmfa_serial = phone",
    ];
    const env = { AWS_CONFIG_FILE: write("mfa-config", profiles.join("\n")), AWS_ACCESS_KEY_ID: undefined };
    const list = (...flags) => run([...LIST, "--profile", "admin", ...flags], { env });
    expect(await list()).toMatchObject({ code: 2, stderr: expect.stringMatching(/from phone.* Give --mfa-code/) });
    expect(await list("--mfa-code", "12345")).toMatchObject({ code: 2, stderr: expect.stringContaining("six digits") });
    expect((await list("--mfa-code", "012 345")).code).toBe(0);
    expect([cloud.assumed, cloud.asked.map(({ keyId }) => keyId)]).toEqual([["phone 012345"], ["assumed"]]);
  });

  it("asks which of two deployments is meant, and uses that one", async () => {
    const { run, cloud, outputs, put } = await deploy();
    const other = { ...outputs, WebhookUrl: "https://other.example.com/webhook", WebhookSecretArn: "other" };
    cloud.stacks.shop = { DarkMode: "on", ...prefixed("BillingEu", outputs), ...prefixed("BillingUs", other) };
    await put("webhook", "whsec_ofTheEuDeployment");
    const list = (...flags) => run([...LIST, "--stack", "shop", ...flags]);
    expect(await list()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--deployment BillingEu or BillingUs"),
    });
    expect((await list("--deployment", "Billing/eu")).stdout).toMatch(/webhook +[\da-f]{8}/);
    expect((await list("--deployment", "BillingUs")).stdout).toMatch(/webhook +not set/);
    expect((await list("--deployment", "Asia")).code).toBe(3);
  });

  it.each([
    ["an earlier", {}, /lacks some\. Deploy this release/],
    ["a later", { StoredFormat: "99" }, /is of another release than shop in eu-west-1/],
  ])("refuses the stack of %s release", async (_, told, advice) => {
    const { run, cloud, outputs } = await deploy();
    const { StoredFormat, ...others } = outputs;
    cloud.stacks.shop = { ...others, ...told };
    expect((await run([...LIST, "--stack", "shop"])).stderr).toMatch(advice);
  });

  it("says when a stack is not paidonce's", async () => {
    const { run, cloud } = await deploy();
    cloud.stacks.shop = { TableName: "orders" };
    expect((await run([...LIST, "--stack", "shop"])).stderr).toMatch(/does not have paidonce's outputs/);
  });
});

describe("a connected deployment", () => {
  async function find(env) {
    for (const [name, value] of Object.entries({ ...env, AWS_PROFILE: undefined })) vi.stubEnv(name, value);
    onTestFinished(() => vi.unstubAllEnvs());
    return connect({ mode: "test" });
  }

  it("has the table's number of shards, and not this machine's", async () => {
    const { env, table, outputs } = await deploy();
    await pinDeployment(table, { mode: "test", indexShards: 31 }, 0);
    const { inbox, outbox, queues } = await find(env);
    expect([inbox.settings.indexShards, outbox.settings.indexShards]).toEqual([31, 31]);
    expect([inbox.queue.url, queues.events.deadLetters.url, outbox.outboxQueue.url]).toEqual([
      outputs.EventQueueUrl,
      outputs.EventDeadLetterQueueUrl,
      outputs.OutboxQueueUrl,
    ]);
  });

  it("reads a bare date in the zone of --time-zone, else of the deployment, and never of --config", async () => {
    const { run, table } = await deploy();
    const search = (until, flags) =>
      run(["events", "--mode", "test", "--since", "2026-03-01", "--until", until, ...flags]);
    // A range must not be empty, so these two codes show the very instant at which it begins.
    const beginsAt = async (time, ...flags) =>
      expect([(await search(`${time}:00Z`, flags)).code, (await search(`${time}:01Z`, flags)).code]).toEqual([2, 0]);
    expect((await search("now", [])).stderr).toContain("it has no time zone");
    await storeRules(table, settingsOf({ timeZone: "Asia/Tokyo", catalog: {} }));
    const config = write("paris.ts", 'export default { timeZone: "Europe/Paris", catalog: {} };');
    await beginsAt("2026-02-28T15:00");
    await beginsAt("2026-02-28T15:00", "--config", config);
    await beginsAt("2026-03-01T00:00", "--config", config, "--time-zone", "utc");
  });

  it("calls Stripe with the stored key, else with STRIPE_API_KEY, else not at all", async () => {
    const { env, put } = await deploy();
    const readPrices = async (key) =>
      (await (await find({ ...env, STRIPE_API_KEY: key })).stripe())("list", (stripe) => stripe.prices.list());
    await expect(readPrices("")).rejects.toThrow(/has no API key\. Run: .*secret set stripe-key/);
    expect(await readPrices(`${ADMIN_KEY}\n`)).toMatchObject({ data: [] });
    await put("stripe-key", READ_KEY);
    await expect(readPrices(ADMIN_KEY)).rejects.toThrow("plan_read");
  });
});

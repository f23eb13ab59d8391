import { expect, it, onTestFinished, vi } from "vitest";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { postRequest } from "../../lib/ledger/requests.js";
import { loopbackEnvironment, startEngines } from "../../lib/local/engines.js";
import { ensureTable } from "../../lib/local/resources.js";
import { readRules } from "../../lib/sweeper/deployed-rules.js";
import { allItems } from "../../lib/testing/sandbox.js";
import { scratchFolder } from "../infra/scratch.js";
import { overwrite } from "../operations/incident.js";
import { putItems } from "../releases/frozen.js";
import { commandLine } from "../runner.js";
import { configText, openShop } from "./operate-shop.js";

const [cli, { write }] = [commandLine(), scratchFolder()];

it("the functions and the commands wait for repost, and audit --fix mends an account", async () => {
  const shop = await openShop(cli, ["--config", write("shop.ts", configText())]);
  const { context } = shop;
  // Not through the API, whose process looks at the table only before its first request.
  const job = { kind: "spend", account: "ann", unit: "points", amount: -30, reason: "job", idempotencyKey: "job" };
  await postRequest(context.table, { ...job, kind: "adjust", amount: 100, idempotencyKey: "opening" }, Date.now());
  const old = await ensureTable({ ...context.table, name: "old" });
  await overwrite(context, "deployment", { tableName: "old" });
  await putItems(
    { table: old },
    (await allItems(context.table)).filter(({ pk }) => !pk.startsWith("sweeper#")),
  );
  await postRequest(old, job, Date.now());

  await expect(shop.account("ann")).rejects.toMatchObject({ status: 503 });
  await shop.refuses(1, "paidonce repost --from-table old --local --port", "entitle", "ann", "pro");
  expect(await shop.run("audit")).toMatchObject({ code: 4, stdout: expect.stringContaining("restored copy") });
  expect((await shop.run("repost", "--from-table", "old", "--dry-run")).stdout).toMatch(/ann +1 +-30 points/);
  expect(await shop.run("repost", "--from-table", "old")).toMatchObject({ code: 0 });
  expect(await shop.points("ann")).toBe(70);

  await overwrite(context, "account#ann", { "balance:points": 5 });
  expect(await shop.run("audit")).toMatchObject({ code: 4, stderr: expect.stringContaining("audit --fix --dry-run") });
  expect((await shop.run("audit", "--fix")).stdout).toMatch(/ann +5 points +70 points/);
  expect(await shop.points("ann")).toBe(70);
});

vi.mock("paidonce-user-config", () => ({ default: { catalog: { ebook: { entitlements: ["ebook"] } } } }));

it("the sweeper gives a closed table the deployed rules, and nothing else", async () => {
  const engines = await startEngines();
  onTestFinished(() => engines.close().finally(vi.unstubAllEnvs));
  const table = await engines.createTable("restored");
  await pinDeployment(table, { mode: "test", indexShards: 1 }, 0);
  await overwrite({ table }, "deployment", { tableName: "old" });
  const own = { TABLE: table.name, NAME: "shop", MODE: "test", STAGE: "local", ADDRESS_LIST_URL: "off" };
  const unused = { QUEUE_URL: "-", OUTBOX_QUEUE_URL: "-", STRIPE_KEY_ID: "-", STRIPE_CALLS_PER_SECOND: "1" };
  for (const [name, value] of Object.entries({ ...own, ...unused })) vi.stubEnv(`PAIDONCE_${name}`, value);
  for (const [name, value] of Object.entries(loopbackEnvironment(engines.connections))) vi.stubEnv(name, value);
  const { handler } = await import("../../functions/sweeper.js");
  await expect(handler({}, { getRemainingTimeInMillis: () => 50_000 })).rejects.toThrow("restored copy");
  expect((await allItems(table)).map(({ pk }) => pk).sort()).toEqual(["deployment", "sweeper#rules"]);
  expect([...(await readRules(table)).catalog.bySku.keys()]).toEqual(["ebook"]);
});

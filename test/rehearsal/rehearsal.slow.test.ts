import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { FUNCTION_NAMES } from "../../lib/deployment/functions.js";
import { postAdjustment } from "../../lib/operations/correct/adjust.js";
import { searchEvents } from "../../lib/operations/inspect/search.js";
import { readCounts, readStatus } from "../../lib/operations/inspect/status.js";
import { trailOf } from "../../lib/operations/inspect/trail/trail.js";
import { allItems } from "../../lib/testing/sandbox.js";
import { browse } from "../console/browse.js";
import { scratchFolder } from "../infra/scratch.js";
import { configFor } from "./config.js";
import { deploy, hostCode } from "./deployment.js";
import { startOutside } from "./outside.js";
import { denied, grantedIn, needlessWrites } from "./permissions.js";
import { deniedUnder } from "./staff.js";
import { openStage, SCENES } from "./story.js";
import { arnOf, synthesize } from "./template.js";

// One story on one deployment, so run the whole file: the checks at its end are of the calls that the scenes made.

const { folder, write } = scratchFolder();
let outside;
let deployment;
let stage;

beforeAll(async () => {
  outside = await startOutside();
  deployment = await deploy(await synthesize(folder, write("config.ts", configFor(outside.url))), folder, outside);
  stage = await openStage(deployment, outside);
}, 300_000);
afterAll(() => Promise.all([deployment?.close(), outside.close()]));

describe("on the synthesized stack", () => {
  for (const [name, scene] of Object.entries(SCENES)) it(name, () => scene(stage));

  it("the functions wrote only JSON to their logs, and tried to reach no other host", () => {
    expect(deployment.lines.length).toBeGreaterThan(50);
    expect(deployment.lines.filter((line) => !line.startsWith("{"))).toEqual([]);
  });
});

describe("the functions' roles", () => {
  it("are one for each function, and each was used", () => {
    expect(new Set([...deployment.needed].map((need) => need.split(" ")[0])).size).toBe(FUNCTION_NAMES.length);
  });

  it("allow every call that was made", () => {
    expect(denied(grantedIn(deployment.stack), deployment.needed)).toEqual([]);
  });

  it("allow no write that was not needed", () => {
    expect(needlessWrites(grantedIn(deployment.stack), deployment.needed)).toEqual([]);
  });
});

describe("the policies for people", () => {
  async function look(context) {
    await readStatus(context);
    await readCounts(context);
    for (const id of ["ann", "order_1", "dee"]) await trailOf(context.table, id);
    for await (const event of searchEvents(context.table)) await trailOf(context.table, event.id);
    await allItems(context.table);
  }

  it.each(["Support", "Operator"])("let %s see the status, search, follow a trail and scan", async (policy) => {
    expect(await deniedUnder(policy, deployment, look)).toEqual([]);
  });

  /** The books try to store a month's close, and must do without. The recorder denies nothing, so this does. */
  function denyingCloses(context) {
    const deny = (next) => (call) => {
      if (!call.input.UpdateExpression || !call.input.Key.pk.startsWith("closes")) return next(call);
      throw Object.assign(new Error("Denied."), { name: "AccessDeniedException" });
    };
    context.table.client.middlewareStack.add(deny, { step: "initialize" });
    return context;
  }

  it("let Support open every page of the console, and preview a change", async () => {
    expect(await deniedUnder("Support", deployment, (context) => browse(denyingCloses(context), "ann"))).toEqual([]);
  });

  it("let only an operator change a balance", async () => {
    const gift = (context) =>
      postAdjustment(context, {
        account: "ann",
        unit: "points",
        amount: 1,
        reason: "a gift",
        key: crypto.randomUUID(),
      });
    expect(await deniedUnder("Operator", deployment, gift)).toEqual([]);
    expect(await deniedUnder("Support", deployment, gift)).toContain("dynamodb:PutItem");
  });
});

describe("the check of the roles", () => {
  /** What a role would be granted if the template had `after` in the place of `before` in its policy. */
  function grantedWith(role, before, after) {
    const edited = (resource) =>
      resource.id.startsWith(`PaidOnce${role}Role`)
        ? JSON.parse(JSON.stringify(resource).replaceAll(before, after))
        : resource;
    return grantedIn({ all: (type) => deployment.stack.all(type).map(edited) });
  }

  it.each([
    [
      "an action that only transactions use",
      "Consumer",
      "ConditionCheckItem",
      "GetItem",
      /ConditionCheckItem \S+PaidOnceTable/,
    ],
    ["the index", "Sweeper", "/index/", "/index/other-", /dynamodb:Query \S+\/index\/\w+$/],
    ["the user's table", "Api", "table/shop", "table/other", /dynamodb:\w+Item \S+table\/shop$/],
    ["a queue that another role may send to", "Ingest", "EventsQueue", "OutboxQueue", /sqs:SendMessage \S+EventsQueue/],
    ["a secret", "Dispatcher", "NotifySecret", "ApiToken", /GetSecretValue \S+NotifySecret/],
  ])("fails if a policy lacks %s", (_, role, before, after, permission) => {
    const missing = denied(grantedWith(role, before, after), deployment.needed);
    expect(missing).not.toEqual([]);
    for (const each of missing) expect(each).toMatch(new RegExp(`^PaidOnce${role}Role.*${permission.source}`));
  });

  it.each(["dynamodb:DeleteItem", "dynamodb:*"])("fails if ingest is given %s", (action) => {
    const granted = grantedWith("Ingest", '"dynamodb:PutItem"', `"dynamodb:PutItem","${action}"`);
    const table = arnOf("dynamodb", `table/${deployment.output("TableName")}`);
    expect(needlessWrites(granted, deployment.needed)).toEqual([expect.stringContaining(` ${action} ${table}`)]);
  });
});

it("a function in the rehearsal cannot reach even a loopback server that it was not given", async () => {
  write("probe.mjs", "export const handler = (url) => fetch(url).then(({ status }) => status, () => 'blocked');");
  const [other, lines] = [await startOutside(), []];
  const code = { name: "probe", folder, handler: "probe.handler", timeoutSeconds: 30 };
  const host = await hostCode({ ...code, urls: [outside.url], onLine: (line) => lines.push(line) });
  onTestFinished(() => Promise.all([host.close(), other.close()]));
  const reach = ({ url }) => host.invoke({ event: `${url}/addresses`, aheadMs: 0 });
  expect([await reach(outside), await reach(other)]).toEqual([200, "blocked"]);
  await vi.waitFor(() => expect(lines).toEqual([`Blocked a connection to ${new URL(other.url).host}.`]), 30_000);
});

import { expect, it, vi } from "vitest";
import { connect } from "../../lib/cli/connect.js";
import { useOperatedWorlds } from "../operations/context.js";
import { paidonce } from "../runner.js";
import { plan, START } from "../stories/cast.js";

vi.mock("../../lib/cli/connect.js", async (original) => ({ ...(await original()), connect: vi.fn() }));

const newWorld = useOperatedWorlds();

it("shows what expires, what is held and what was given by hand, and status counts the account once it is due", async () => {
  const world = await newWorld();
  const pair = { queue: world.queue, deadLetters: world.deadLetters };
  const more = { timeZone: "Asia/Tokyo", name: "a shop", queues: { events: pair, outbox: pair }, command: String };
  connect.mockImplementation(async ({ json }) => ({ ...world.context, ...more, json }));
  const pro = plan();
  await world.play(pro.is(0, "created", "active", { cancel_at: START + 86_400 }), pro.month(0).paid);
  const adjust = [
    "adjust",
    "ann",
    "--unit",
    "points",
    "--amount",
    "50",
    "--key",
    "t1",
    "--reason",
    "Sorry",
    "--expires",
  ];
  expect((await paidonce([...adjust, "2099-04-01"])).stdout).toContain("until 2099-04-01T00:00:00+09:00");
  expect((await paidonce([...adjust, "2099-04-01"])).stdout).toContain("nothing changed");
  expect(await paidonce([...adjust, "90d"])).toMatchObject({ code: 2, stderr: expect.stringContaining("Give a date") });
  const headers = { "idempotency-key": "job" };
  const hold = await world.api("POST", "/v1/accounts/-/holds?id=ann", {
    body: { unit: "points", amount: 20 },
    headers,
  });
  await world.api("PUT", "/v1/accounts/-/entitlements/beta?id=ann", { body: { until: "2099-01-01T00:00:00Z" } });

  const { stdout } = await paidonce(["show", "ann"]);
  expect(stdout.split("\n")[0]).toContain(
    "ann has 530 points, and access to beta, pro. Another 20 points are on hold.",
  );
  for (const line of [
    /Paid and free +points: 500 paid, 30 free/,
    /Amount +\$10\.00/,
    /sub_1 .* 1 × pro +active +pro +Ends 2025-06-02T09:00:00\+09:00/,
    /30 points +Expire +2099-04-01T00:00:00\+09:00/,
    new RegExp(`20 points +Return from ${hold.body.id} +20`),
    /beta +Given by hand.*, until 2099-01-01T09:00:00\+09:00/,
    /\+50 points for ann \(adjusted: Sorry\)/,
  ]) {
    expect(stdout).toMatch(line);
  }
  expect((await paidonce(["journal", "--json"])).json.changes).toMatchObject([{ operator: "kim", action: "adjust" }]);

  const bought = [...adjust.slice(0, -1), "--key", "t2", "--source", "paid", "--price", "500", "--currency", "JPY"];
  expect((await paidonce(bought)).stdout).toContain("Posted +50 paid points at ¥500 for ann.");
  expect((await world.account("ann")).sources.points).toEqual({ paid: 550, free: 30 });

  const due = async () => (await paidonce(["status", "--json"])).json.dueAccounts;
  expect(await due()).toBe(0);
  world.advance(2 * 3_600_000);
  expect([await due(), (await paidonce(["show", "ann", "--json"])).json.holds]).toEqual([1, []]);
});

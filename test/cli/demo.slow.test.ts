import { readdirSync } from "node:fs";
import { afterEach, describe, expect, it, vi } from "vitest";
import { showLedger } from "../../lib/cli/demo/narration.js";
import { commandLine } from "../runner.js";

const cli = commandLine();
const leftBehind = () => readdirSync(cli.temp).filter((name) => name.startsWith("paidonce-"));

describe("paidonce demo", () => {
  it("plays its story on a runner that it kills, whatever the user's variables are", async () => {
    const variables = { STRIPE_API_KEY: "not a key", STRIPE_WEBHOOK_SECRET: "no", PAIDONCE_NOTIFY_SECRET: "no" };
    const { code, output } = await cli.run(["demo"], variables);

    expect(code, output).toBe(0);
    expect(output).toContain("After 6 deliveries of one event and a second event, user_1 has 100 points.");
    expect(output).toMatch(/user_2 +refund +-50 +50 +pi_/);
    expect(output).toMatch(/ended by SIGKILL\n.* [1-9]\d* unfinished/);
    expect(output).toMatch(/user_3 +purchase +\+100 +1000 +pi_/);
    expect(output).toMatch(/user_5 +\w+ +-300 /);
    expect(output).toContain("user_5 has 500 again");
    expect(output).toContain("user_4 has 0, and not -50");
    expect(leftBehind()).toEqual([]);
  }, 180_000);

  it("leaves nothing behind when it is interrupted", async () => {
    const demo = cli.spawn(["demo"]);
    await demo.printed(/1\. A purchase/);
    expect(leftBehind()).toHaveLength(1);

    expect(await demo.kill("SIGINT")).toEqual({ code: 130, signal: null });
    expect(demo.output()).not.toContain("failed");
    expect(leftBehind()).toEqual([]);
  });
});

describe("the demo's check of the ledger", () => {
  afterEach(() => vi.restoreAllMocks());
  const owed = ["pi_1", "pi_2"].map((purchaseId) => ({ account: "user_1", purchaseId, amounts: [100] }));
  const check = (purchaseIds, points) => {
    vi.spyOn(console, "log").mockImplementation(() => undefined);
    const entries = purchaseIds.map((purchaseId) => ({ purchaseId, amount: 100, reason: "purchase" }));
    return showLedger({ entries: async () => entries, account: async () => ({ balances: { points } }) }, owed);
  };

  it("passes the entries that are owed, in any order", async () => {
    await expect(check(["pi_2", "pi_1"], 200)).resolves.toBeUndefined();
  });

  it.each([
    ["a lost payment", ["pi_1"], 100],
    ["a payment granted twice", ["pi_1", "pi_2", "pi_2"], 300],
    ["one lost and one doubled, which add up", ["pi_1", "pi_1"], 200],
    ["a balance that is not the sum", ["pi_1", "pi_2"], 300],
  ])("fails on %s", async (_, purchaseIds, points) => {
    await expect(check(purchaseIds, points)).rejects.toThrow("not what should have happened");
  });
});

import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { listen } from "../../lib/local/loopback.js";
import { paymentIntent, stripeEvent, withRunner } from "../../lib/testing/index.js";
import { commandLine, paidonce } from "../runner.js";

const DAY_MS = 86_400_000;
const cli = commandLine();
const daysAhead = (time) => Math.round((new Date(time).getTime() - Date.now()) / DAY_MS) + 0;

it("lives through a jump of 400 days and a restart, with signatures on the real time", {
  timeout: 180_000,
}, async () => {
  const signedAt = [];
  const receiver = await listen(
    createServer((request, response) => {
      signedAt.push(Number(request.headers["webhook-timestamp"]) * 1000);
      response.end();
    }),
  );
  onTestFinished(() => receiver.close());
  const config = join(cli.temp, "config.mjs");
  const shop = {
    catalog: { pack: { credits: { points: 100 }, expires: { days: 180 } } },
    notify: { app: { url: receiver.url } },
  };
  writeFileSync(config, `export default ${JSON.stringify(shop)}`);
  const flags = ["--config", config, "--data", join(cli.temp, "data")];
  const sell = async (runner) => {
    const event = stripeEvent(
      "payment_intent.succeeded",
      paymentIntent({ metadata: { sku: "pack", account_id: "ann" } }),
    );
    await runner.deliver(event);
    return (await runner.settled(event.id)).id;
  };

  const runner = await cli.startRunner(flags);
  await sell(runner);
  expect(daysAhead((await runner.paidonce(["advance", "400d", "--json"])).json.now)).toBe(400);
  const status = await runner.paidonce(["status", "--json"]);
  expect([status.code, daysAhead(status.json.lastSweep.at)]).toEqual([0, 400]);

  expect((await runner.entries("ann")).map(({ amount }) => amount)).toEqual([100, -100]);

  const later = await sell(runner);
  await expect.poll(() => signedAt.map(daysAhead), { timeout: 20_000 }).toEqual([0, 0]);
  const recent = await runner.paidonce(["events", "--since", "1h", "--json"]);
  expect(recent.json.events.map(({ id }) => id)).toEqual([later]);
  await runner.paidonce(["adjust", "ann", "--unit", "points", "--amount", "5", "--key", "k", "--reason", "goodwill"]);
  const gift = await runner.paidonce(["entitle", "ann", "beta", "--until", "5d", "--force", "--json"]);
  expect([daysAhead(gift.json.until), (await runner.account("ann")).entitlements]).toEqual([405, ["beta"]]);
  expect((await runner.paidonce(["smoke"])).code).toBe(0);
  expect(await runner.paidonce(["advance", new Date().toISOString()])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("never goes back"),
  });

  await runner.kill("SIGKILL");
  const again = await cli.startRunner(flags);
  await sell(again);
  const entries = (await again.entries("ann")).filter(({ kind }) => kind !== "expiry");
  expect(entries.map(({ createdAt }) => daysAhead(createdAt))).toEqual([0, 400, 400, 400]);
  expect(again.output()).toContain("Its clock was moved ahead");
  await withRunner(again, async (kit) => {
    await kit.advance({ days: 10 });
    expect((await kit.account("ann")).entitlements).toEqual([]);
    const intent = paymentIntent({ metadata: { sku: "pack", account_id: "bo" } });
    await kit.deliver(stripeEvent("payment_intent.succeeded", intent));
    expect((await kit.client.spend("bo", { unit: "points", amount: 1, idempotencyKey: "k" })).ok).toBe(true);
    const times = [intent.created * 1000, ...(await kit.entries("bo")).map(({ createdAt }) => createdAt)];
    expect(times.map(daysAhead)).toEqual([410, 410, 410]);
  });
});

it("refuses to move the clock of a stack", async () => {
  const { code, stderr } = await paidonce(["advance", "31d"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("Only the local runner's clock")]);
});

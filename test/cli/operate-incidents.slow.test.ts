import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { scratchFolder } from "../infra/scratch.js";
import { commandLine, paidonce } from "../runner.js";
import { START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { configText, openShop, until } from "./operate-shop.js";

const cli = commandLine();
const { folder, write } = scratchFolder();
const time = Math.floor(Date.now() / 1000) - START - 3600;
const yen = (n, account_id, more, amount) =>
  sale({ n, time, amount, currency: "jpy", metadata: { sku: "pack-100", account_id, ...more } });

const CONFIG = `timeZone: "Asia/Tokyo",
  handlers: { "purchase.paid"({ data }) {
    if (data.account === "crash") JSON.parse("{");
  } }`;

it("a leaked secret, a catalog mistake and a handler's error are each worked out from the command line", async () => {
  const stripe = await startStripeApi();
  const start = (points) => {
    const file = write("shop.ts", configText(CONFIG, { "pack-100": { credits: { points } } }));
    const env = { STRIPE_API_KEY: "rk_test_operator", STRIPE_API_BASE: stripe.url };
    return openShop(cli, ["--config", file, "--data", `${folder}/data`], env);
  };
  let shop = await start(10);
  const [honest, forged, missed] = [yen(1, "ann"), yen(2, "eve", { quantity: "50" }, 1), yen(3, "bob")];
  stripe.holds([honest, missed].flatMap(({ session, intent, charge }) => [session, intent, charge]));
  await shop.play(honest.completed, honest.refund(9, 1000), forged.completed);

  const found = await shop.run("reconcile", "--since", "30d");
  expect(found).toMatchObject({ code: 4, stderr: expect.stringMatching(/about \d+ reads/) });
  expect(found.stdout).toMatch(/pi_1 +ann +¥1,000 +refunded: ¥1,000 here, ¥0 at Stripe/);
  expect(found.stdout).toMatch(/pi_2 +eve +¥1 +Stripe does not know it/);
  const [fix, withdraw] = (await shop.json("reconcile", "--since", "30d")).next;
  expect((await shop.follow(fix)).stdout).toContain("2 fixed, 1 differ");
  expect((await shop.follow(withdraw)).stderr).toContain("Put the real reason");
  expect((await shop.follow(withdraw, { REASON: "Forged" })).stdout).toMatch(/eve +-500 points +0/);
  expect((await shop.run("reconcile", "--since", "30d")).code).toBe(0);
  expect((await shop.run("show", "pi_2")).stdout).toMatch(/^Void.*\+09:00 +operator .*void pi_2 by .*: Forged/s);

  write("shop.ts", configText(CONFIG, { "pack-100": { credits: { points: 100 } } }));
  expect((await shop.run("reprice", "--sku", "pack-100")).stdout).toMatch(/none to change.*gives 10 points/s);
  await shop.kill("SIGINT");
  shop = await start(100);
  const preview = await shop.run("reprice", "--sku", "pack-100", "--since", "2d", "--dry-run");
  expect(preview.stdout).toMatch(/Would reprice 3 of 3 purchases: \+180 points.*1 purchase is void.*ann +\+90 points/s);
  expect((await shop.run("reprice", "--sku", "pack-100")).code).toBe(0);
  expect(await Promise.all(["ann", "bob", "eve"].map(shop.points))).toEqual([100, 100, 0]);
  expect((await shop.run("audit")).code).toBe(0);
  const actions = (await shop.json("journal")).changes.map(({ action }) => action);
  expect(actions).toEqual(["reprice", "reprice", "reprice", "void", "reconcile", "reconcile"]);

  const { completed } = yen(4, "crash");
  await shop.deliver(completed);
  await until(async () => expect((await shop.run("show", completed.id)).stdout).toContain("SyntaxError at shop.ts:3."));
  expect((await shop.run("payload", completed.id)).stdout).toBe(`${JSON.stringify(completed, undefined, 2)}\n`);
  await shop.kill("SIGINT");
}, 400_000);

it("prints its version", async () => {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  expect(await paidonce(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { listRows } from "../../lib/outbox/list.js";
import { move } from "../../lib/outbox/transitions.js";
import { pack } from "../operations/context.js";
import { DAY, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { CATALOG } from "../world.js";
import { loaded } from "./chromium.js";
import { useShops } from "./shop.js";
import { useBrowser } from "./visitor.js";

const newShop = useShops();
const visit = useBrowser();
// No dispatcher runs, so nothing is sent.
const NOTIFYING = { config: { notify: { shop: { url: "http://127.0.0.1:1/" } } } };

/** Opens a page, with the consumer at work until the test ends. */
function open({ url, headers, drain }, path) {
  let isOver = false;
  const consumer = (async () => {
    while (!isOver) await drain().then(() => sleep(50));
  })();
  onTestFinished(() => {
    isOver = true;
    return consumer;
  });
  return visit(`${url}/#token=${headers.authorization.replace("Bearer ", "")}`, path);
}

async function rowsIn({ app }, state) {
  const rows = [];
  for await (const row of listRows(app, { states: [state] })) rows.push(row);
  return rows;
}

/** Sells so many more packs, and lets every notification so far fail. */
async function failAfter(shop, first, count) {
  await shop.play(Array.from({ length: count }, (_, n) => pack(first + n, `user_${first + n}`).completed));
  for (const row of await rowsIn(shop, "pending")) await move(shop.table, row, { state: "failed", dueAt: Date.now() });
}

describe("a preview in the browser", () => {
  it("resends none of six rows that another tab has dealt with, and shows how they stand now", async () => {
    const shop = await newShop(NOTIFYING);
    await failAfter(shop, 2, 5);
    const [dismissed, ...resent] = (await rowsIn(shop, "failed")).map(({ id }) => id);
    const { page, dialog, button, sees, checkLooks } = await open(shop, "/outbox?state=failed");
    await page.getByLabel("Choose all").check();
    await button("Resend 6").click();
    await sees("Would queue 6 rows (before: 6 failed).", dialog);
    await shop.change("dismissRows", { ids: [dismissed] });
    await shop.change("resend", { ids: resent });
    const before = await shop.items("outbox");

    await button("Resend 6 rows").click();
    await sees("has changed since its preview", dialog);
    expect([await button("Resend 6 rows").count(), await shop.items("outbox")]).toEqual([0, before]);
    await checkLooks();
    await button("Preview again").click();
    await sees("(before: 5 pending, 1 dismissed)", dialog);
  });

  it("resends the rows that it counted, and none that failed since", async () => {
    const shop = await newShop(NOTIFYING);
    await failAfter(shop, 2, 2);
    const { dialog, button, sees, confirm } = await open(shop, "/outbox?state=failed");
    await button("Resend all that match").click();
    await sees("Would queue 3 rows", dialog);
    await failAfter(shop, 4, 2);
    await confirm("Resend 3 rows", "Queued 3 rows (before: 3 failed).");
    expect(await rowsIn(shop, "failed")).toHaveLength(2);
  });

  it("reprices from a time of day, lists every buyer, and does not act on a catalog that it did not show", async () => {
    const shop = await newShop();
    const metadata = (n) => ({ sku: "pack-100", account_id: `user_${n}` });
    for (let n = 100; n < 205; n++) await shop.deliver(sale({ n, time: 10 * 3600, metadata: metadata(n) }).completed);
    await shop.drain();
    const giving = (points) => shop.deploy({ catalog: { ...CATALOG, "pack-100": { credits: { points } } } });
    await giving(120);
    const { dialog, button, sees } = await open(shop, "/books");
    await button("Reprice").click();
    await dialog.getByLabel("Product").fill("pack-100");
    await dialog.getByLabel("Paid from").fill("2025-06-01T09:30");
    await button("Preview").click();
    await sees("Would reprice 105 of 105 purchases: +2,100 points.", dialog);
    expect(await dialog.getByRole("row").last().innerText()).toMatch(/user_204\s+\+20 points\s+100\s+120/);
    await giving(10);
    await button("Reprice 105 purchases").click();
    await button("Preview again").click();
    await sees("-9,450 points", dialog);
    expect(await shop.points("user_100")).toBe(100);
  });

  it("offers each period of a product that was sold on several terms", async () => {
    const shop = await newShop();
    const giving = (points) => shop.deploy({ catalog: { ...CATALOG, "pack-100": { credits: { points } } } });
    await giving(10);
    await shop.play(sale({ n: 2, time: DAY, metadata: { sku: "pack-100", account_id: "bo" } }).completed);
    await giving(120);
    const { dialog, button, sees, confirm } = await open(shop, "/books");
    await button("Reprice").click();
    await dialog.getByLabel("Product").fill("pack-100");
    await button("Preview").click();
    await sees("Say from when to reprice it.", dialog);
    await dialog.getByText("1 purchase that gave 10 points:").locator("+ button").click({ timeout: 5000 });
    await button("Preview").click();
    await confirm("Reprice 1 purchase", "Repriced 1 of 1 purchase");
    expect([await shop.points("ann"), await shop.points("bo")]).toEqual([100, 120]);
  });

  it("voids the payment that was looked up, and not the real one of its order", async () => {
    const shop = await newShop();
    await shop.play([2, 3].map((n) => pack(n, "di", { order_id: "o-2" }).completed));
    const { dialog, button, confirm } = await open(shop, "/purchase?id=pi_3");
    await button("Void").click();
    await dialog.getByLabel("Reason").fill("Forged");
    await button("Preview").click();
    await confirm("Void", "Voided the payment pi_3. The order o-2 stays paid, by pi_2.");
    await button("Restore").waitFor();
    expect(await shop.points("di")).toBe(100);
  });

  it("says of expired credits that nothing changes, before and after", async () => {
    const shop = await newShop({
      config: { catalog: { ...CATALOG, short: { credits: { points: 500 }, expires: { days: 1 } } } },
    });
    await shop.play(sale({ n: 2, metadata: { sku: "short" } }).completed);
    const { dialog, button, sees } = await open(shop, "/purchase?id=pi_2");
    await button("Assign").first().click();
    await dialog.getByLabel("Account").fill("ann");
    await button("Preview").click();
    await sees("no change in points", dialog);
    expect(await dialog.innerText()).not.toContain("500");
    await button("Assign", dialog).click();
    await sees("Gave the payment pi_2", dialog);
    expect(await dialog.getByRole("row").last().innerText()).toMatch(/ann\s+no change in points\s+100/);
  });
});

it("Differences gives each row its own button, drops what is voided, and is still there after Back", async () => {
  const stripe = await startStripeApi();
  const shop = await newShop({ stripeBase: stripe.url, installedAt: (START - DAY) * 1000 });
  const real = pack(5, "di", { order_id: "o-5" });
  for (const { session, intent, charge } of [shop.bought, real, pack(4, "cy")]) stripe.holds([session, intent, charge]);
  await shop.play(real.completed, pack(2, "eve").completed, pack(3, "di", { order_id: "o-5" }).completed);
  const { page, dialog, button, sees, follow, confirm, checkLooks } = await open(
    shop,
    "/books/differences?month=2025-06",
  );
  const row = (id) => page.getByRole("main").getByRole("row").filter({ hasText: id });
  const voidRow = async (id) => {
    await button("Void", row(id)).click();
    await dialog.getByLabel("Reason").fill("Forged");
    await button("Preview").click();
    await confirm("Void", `Voided the payment ${id}.`);
    await row(id).waitFor({ state: "detached" });
  };
  await button("Compare").click();
  await sees(/^From 1 Jun 2025 to 1 Jul 2025: 2 agree, 3 differ\./);
  await checkLooks();
  await voidRow("pi_3");
  await sees("2 agree, 2 differ.");

  await follow("pi_2");
  await page.getByRole("heading", { name: "pi_2" }).waitFor();
  await loaded(page);
  const reads = stripe.calls.length;
  await page.goBack();
  await sees("2 agree, 2 differ.");
  expect(stripe.calls.slice(reads)).toEqual([]);

  await button("Sync 1 from Stripe").click();
  await sees("2 agree, 1 fixed, 1 differ.");
  await voidRow("pi_2");
  await sees("Left out: 2 void.");
  expect(await Promise.all(["eve", "di", "cy"].map(shop.points))).toEqual([0, 100, 100]);
});

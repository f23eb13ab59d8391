import { exec } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { parse } from "csv-parse/sync";
import { beforeAll, describe, expect, it } from "vitest";
import { consoleLink } from "../../lib/cli/child.js";
import { checkoutSession, stripeEvent } from "../../lib/testing/stripe-events.js";
import { commandLine } from "../runner.js";
import { useBrowser } from "./visitor.js";

const cli = commandLine();
const visit = useBrowser();
const MARKUP = '<img src=x onerror="alert(1)">';

// One story on the demo's shop: first a look at what its outage left, and then the fixes.
describe("the console of the demo's shop", { timeout: 120_000 }, () => {
  let demo;
  let link;
  beforeAll(async () => {
    demo = cli.spawn(["demo", "--console"]);
    link = await consoleLink(demo);
  }, 240_000);

  it("shows nothing without the token, and keeps the token out of the address", async () => {
    const stranger = await visit(new URL(link).origin, "/account?id=user_1");
    await stranger.sees("Open the link that the command printed");
    expect(await stranger.page.textContent("body")).not.toContain("points");
    const { page, sees } = await visit(link);
    expect(page.url()).not.toContain("token");
    await page.reload();
    await sees("Test mode");
  });

  it("leads from the overview to an event, its attempts and its payload, and Back returns", async () => {
    const { page, sees, follow, button, checkLooks } = await visit(link);
    await sees("4 things need a person");
    await expect.poll(() => page.locator("canvas").count()).toBe(2);
    await checkLooks();
    await follow("Events");
    await page.getByLabel("State").selectOption("dead");
    await page.getByRole("heading", { name: "1 event" }).waitFor();
    await checkLooks();
    await follow("checkout.session.completed");
    await sees("Failed attempts");
    expect(await page.textContent("main")).not.toContain("user_8@example.com");
    await button("Show the payload").click();
    await sees("user_8@example.com");
    await checkLooks();
    await page.goBack();
    await page.getByRole("heading", { name: "1 event" }).waitFor();
    expect(await page.getByLabel("State").inputValue()).toBe("dead");
  });

  it("leads from an order to its timeline and its account, and Back skips the search", async () => {
    const { page, sees, search, follow, checkLooks } = await visit(link);
    await search("1210");
    await sees("$20.00 was refunded, which took back 250 points");
    const folded = page.getByRole("link", { name: "payment_intent.succeeded" });
    expect(await folded.isVisible()).toBe(false);
    await page.getByText("changed no balance or access").first().click();
    expect(await folded.isVisible()).toBe(true);
    await checkLooks();
    await follow("user_1");
    await sees(/user_1 has [\d,]+ points, and access to .*pro\. Another 40 points are on hold\./);
    await checkLooks();
    await page.goBack();
    await page.goBack();
    await sees("Events by outcome");
  });

  it("goes Back to the place in a list where it was left", async () => {
    const { page, sees } = await visit(link, "/events");
    const last = page.getByRole("row").last().getByRole("link").first();
    await last.scrollIntoViewIfNeeded();
    const place = await page.evaluate("scrollY");
    expect(place).toBeGreaterThan(0);
    await last.click();
    await sees("Follow it to its purchase");
    await page.goBack();
    await sees("The latest 50");
    await page.waitForFunction((top) => scrollY === top, place);
  });

  it("finds a buyer by e-mail address, and says so when it finds nothing", async () => {
    const { search, sees, checkLooks } = await visit(link);
    await search("User_3@example.com");
    await sees(/user_3 has \d+ points/);
    await checkLooks();
    await search(MARKUP);
    await sees(`Nothing is stored about ${MARKUP}`);
    await search("user\u202e_25");
    await sees("Nothing is stored about user\\u202e_25.");
  });

  it("gives credits by keyboard alone, once for a double click, and keeps the reason as text", async () => {
    const { page, dialog, sees, button, follow, checkLooks } = await visit(link);
    const { keyboard } = page;
    const focused = () => page.evaluate("document.activeElement.name || document.activeElement.textContent");
    await keyboard.press("/");
    await keyboard.type("user_4\n");
    await sees("Nothing recent is stuck.");
    for (let presses = 0; presses < 3 && (await focused()) !== "Give credits"; presses++) await keyboard.press("Tab");
    await keyboard.press("Enter");
    await dialog.waitFor();
    await keyboard.type("25\n");
    await sees("Fill this in.", dialog);
    await expect.poll(focused).toBe("reason");
    await checkLooks();
    await keyboard.type(`${MARKUP}\n`);
    await sees("Would post +25 points for user_4.", dialog);
    await checkLooks();
    await button("Give 25 points").dblclick();
    await sees("Posted +25 points", dialog);
    await keyboard.press("Escape");
    await expect.poll(focused).toBe("Give credits");
    await sees(`Adjusted: ${MARKUP}`);
    expect([await page.getByText(`Adjusted: ${MARKUP}`).count(), await page.locator("main img").count()]).toEqual([
      1, 0,
    ]);
    await follow("Journal");
    await sees(MARKUP);
    await checkLooks();
  });

  it("does not take half a date for no date", async () => {
    const { page, dialog, button, sees } = await visit(link, "/account?id=user_4");
    await button("Give credits").click();
    await dialog.getByLabel("Amount").fill("5");
    await dialog.getByLabel("Reason").fill("A trial");
    await dialog.getByLabel("Expires").pressSequentially("0301");
    await button("Preview").click();
    expect(await page.evaluate("document.activeElement.name")).toBe("expires");
    await dialog.getByLabel("Expires").fill("2099-03-01");
    await button("Preview").click();
    await sees("until 1 Mar 2099, 00:00", dialog);
    await button("Back").click();
    await dialog.getByLabel("Source").selectOption("paid");
    await dialog.getByLabel("Price paid").fill("2.50");
    await dialog.getByLabel("Currency").fill("usd");
    await button("Preview").click();
    await sees(/5 paid points until .* at \$2\.50/, dialog);
  });

  it("shows a month's books and saves its CSV", async () => {
    const { page, sees, button, checkLooks } = await visit(link, "/books");
    await page.getByRole("navigation", { name: "Month" }).getByRole("link").nth(1).click();
    for (const text of ["Closing balance", "Closing value", "Paid and free make up"]) await sees(text);
    await page
      .getByRole("img", { name: /value of unused paid credits/ })
      .first()
      .locator("canvas")
      .waitFor();
    await checkLooks();
    const [file] = await Promise.all([page.waitForEvent("download"), button("Purchases").click()]);
    expect(file.suggestedFilename()).toMatch(/^paidonce-test-purchases-\d{4}-\d\d\.csv$/);
    // An earlier month's sale has a row too, if it was refunded in this one.
    const rows = parse(readFileSync(await file.path()), { columns: true, bom: true });
    await sees(`in ${rows.filter(({ taken }) => Number(taken) > 0).length} payments`);
  });

  it("has a sale that was refunded in a later month, and free credits beside paid ones", async () => {
    const { page, sees, search } = await visit(link, "/purchase?id=1020");
    await sees(/refunded/);
    const times = await page.locator("main time").evaluateAll((all) => all.map(({ dateTime }) => dateTime));
    expect(new Set(times.map((time) => time.slice(0, 7))).size).toBeGreaterThan(1);
    await search("user_5");
    await sees("Referred a friend");
  });

  it("prints a command that works in another terminal", async () => {
    const [, hint] = await demo.printed(/^ +(npm run .* show user_9 .*)\n/m);
    expect((await promisify(exec)(hint)).stdout).toContain("user_9 has");
  });

  it("fixes all that the outage left, with the remedies that it offers", async () => {
    const { page, dialog, sees, button, follow, confirm, checkLooks } = await visit(link, "/outbox");
    await follow("purchase.paid");
    await sees("Every attempt has failed.");
    await checkLooks();
    await follow("Outbox");
    await page.getByLabel("Choose all").check();
    await checkLooks();
    await button("Resend 1").click();
    await confirm("Resend 1 row", "Queued 1 row (before: 1 failed).");

    await follow("Overview");
    await button("Replay").click();
    await confirm("Replay 1 event", "Replayed 1 event (1 dead). Now: 1 applied.");
    await page
      .getByRole("listitem")
      .filter({ hasText: "1 purchase waits" })
      .getByRole("link", { name: "Open" })
      .click();
    await button("Assign").first().click();
    await dialog.getByLabel("Account").fill("user_5");
    await button("Preview").click();
    await confirm("Assign", "+500 points");
    await sees("granted 500 points to user_5");

    await follow("Books");
    await follow("Compare with Stripe");
    await page.getByLabel("Paid from").fill(new Date().toISOString().slice(0, 10));
    await button("Compare").click();
    for (const text of ["2 differ", "user_6", "user_9"]) await sees(text);
    await checkLooks();
    await button("Sync 2 from Stripe").click();
    await sees(/Synced|fixed/);
    await page.goto(new URL("/account?id=user_9", link).href);
    await sees("user_9 has 500 points");
    await follow("Overview");
    await sees("All is well");
  });

  it("says what to do once the demo has ended, which leaves nothing behind", async () => {
    const { follow, sees } = await visit(link);
    expect(await demo.kill("SIGINT")).toEqual({ code: 0, signal: null });
    await follow("Journal");
    await sees("The console does not answer.");
    expect(readdirSync(cli.temp).filter((name) => name.startsWith("paidonce-"))).toEqual([]);
  });
});

describe("the console of a live deployment", () => {
  it("is marked, and changes nothing unless it was started with the flag", { timeout: 180_000 }, async () => {
    const runner = await cli.startRunner(["--mode", "live", "--config", "test/console/live.config.ts"]);
    const flags = [[], ["--allow-changes"]];
    const [locked, unlocked] = await Promise.all(
      flags.map(
        async (more) => (await cli.spawn(["console", ...runner.local, ...more]).printed(/http\S+#token=\S+(?=\n)/))[0],
      ),
    );
    const empty = await visit(await consoleLink(runner));
    for (const text of ["Live: real money", "Read-only", "No event in this time"]) await empty.sees(text);
    await empty.checkLooks();
    await empty.follow("Events");
    await empty.sees(`npm run -s paidonce -- doctor ${runner.local.join(" ")}`);
    await empty.follow("Books");
    await empty.follow("Compare with Stripe");
    await empty.button("Compare").click();
    await empty.sees("has no API key. Run: npm run -s paidonce -- secret set stripe-key --local");

    const account = `a/../${MARKUP}?&#`;
    const session = checkoutSession({ livemode: true, metadata: { sku: "pack", account_id: account } });
    const sale = stripeEvent("checkout.session.completed", session, { livemode: true });
    await runner.deliver(sale);
    await runner.settled(sale.id);
    const previewVoid = async (link) => {
      const visitor = await visit(link, `/purchase?id=${session.payment_intent}`);
      await visitor.button("Void").click();
      await visitor.dialog.getByLabel("Reason").fill("Forged");
      await visitor.button("Preview").click();
      await visitor.sees("-100 points", visitor.dialog);
      return visitor;
    };
    const reader = await previewVoid(locked);
    await reader.sees("--allow-changes", reader.dialog);
    expect(await reader.button("Void", reader.dialog).isDisabled()).toBe(true);

    const writer = await previewVoid(unlocked);
    await writer.confirm("Void", "Voided the payment");
    await writer.follow(account);
    await writer.sees(`${account} has 0 points.`);
    expect((await runner.account(account)).balances).toEqual({ points: 0 });
  });
});

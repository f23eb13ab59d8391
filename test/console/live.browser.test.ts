import { existsSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { consoleLink } from "../../lib/cli/child.js";
import { listen } from "../../lib/local/loopback.js";
import { checkoutSession, stripeEvent } from "../../lib/testing/stripe-events.js";
import { pack } from "../operations/context.js";
import { commandLine } from "../runner.js";
import { startStripeApi } from "../stripe-api.js";
import { loaded } from "./chromium.js";
import { useShops } from "./shop.js";
import { useBrowser } from "./visitor.js";

const cli = commandLine();
const newShop = useShops();
const visit = useBrowser();
const NOT_LIVE = "This page is not live";

/** A visitor whose page runs on a clock that the test moves. `reads` counts the requests for a view. */
async function watch(link, path) {
  const visitor = await visit(link, path);
  const { page } = visitor;
  await page.clock.install();
  const asked = [];
  const underWay = new Set();
  page.on("request", (request) => asked.push(new URL(request.url()).pathname) && underWay.add(request));
  for (const end of ["requestfinished", "requestfailed"]) page.on(end, (request) => underWay.delete(request));
  await page.reload();
  await loaded(page);
  const quiet = () => page.waitForTimeout(150);
  return {
    ...visitor,
    reads: (view) => asked.filter((path) => path === `/api/view/${view}`).length,
    pass: (seconds) => page.clock.fastForward(seconds * 1000).then(quiet),
    /** Lets time pass until the text shows. It waits for answers, or on a busy machine every request would time out. */
    async comesToSee(text, { isUnanswered = false } = {}) {
      const look = async () => {
        if (isUnanswered || underWay.size === 0) await page.clock.fastForward(2000);
        return page.getByText(text).first().isVisible();
      };
      await expect.poll(look, { timeout: 30_000, interval: 150 }).toBe(true);
    },
  };
}

async function open(path, options) {
  const shop = await newShop(options);
  const link = `${shop.url}/#token=${shop.headers.authorization.split(" ")[1]}`;
  return { shop, link, ...(await watch(link, path)) };
}

describe("an open page", () => {
  it("shows what has happened since, and keeps its ticks, focus, scroll and typed text", async () => {
    const { shop, page, sees, comesToSee } = await open("/events");
    for (let n = 2; n <= 9; n++) await shop.play(pack(n, "ann").completed);
    await comesToSee("9 events");
    await page.setViewportSize({ width: 1280, height: 400 });
    await page.getByLabel("Type").fill("charge.*");
    await page.getByRole("searchbox").fill("half an id");
    const tick = page.getByLabel(`Choose ${shop.bought.completed.id}`);
    await tick.check();
    const place = await page.evaluate("scrollY");

    await shop.play(pack(10, "ann").completed);
    await comesToSee("10 events");
    expect(await tick.evaluate((box) => [box.checked, box === document.activeElement])).toEqual([true, true]);
    expect(await page.evaluate("scrollY")).toBeGreaterThanOrEqual(Math.max(1, place));
    expect(await page.getByLabel("Type").inputValue()).toBe("charge.*");
    expect(await page.getByRole("searchbox").inputValue()).toBe("half an id");
    await sees("Up to date");
  });

  it("holds a list still, and says so, when newer rows would push a ticked one out", async () => {
    const { shop, page, button, comesToSee } = await open("/events?limit=1");
    await page.getByLabel(`Choose ${shop.bought.completed.id}`).check();
    const { completed } = pack(2, "ann");
    await shop.play(completed);
    await comesToSee("A ticked row would leave the list");
    expect(await button("Replay 1").isVisible()).toBe(true);
    await button("Refresh").click();
    await page.getByLabel(`Choose ${completed.id}`).waitFor();
    await page.getByText(NOT_LIVE).waitFor({ state: "detached" });
  });

  it("keeps an open dialog through a refresh and an outage, in which it says that it is not live", async () => {
    const { shop, page, dialog, button, sees, comesToSee, checkLooks } = await open("/account?id=ann");
    await button("Give credits").click();
    await dialog.getByLabel("Amount").fill("25");
    await shop.play(pack(2, "ann").completed);
    await comesToSee("ann has 200 points");

    await page.route("**/api/**", (route) => route.abort());
    await comesToSee(/When last read: ann has 200 points/);
    await sees(NOT_LIVE);
    await comesToSee("read 1 minute ago");
    await page.unroute("**/api/**");
    await comesToSee("Up to date");
    expect(await dialog.getByLabel("Amount").evaluate((box) => [box.value, box === document.activeElement])).toEqual([
      "25",
      true,
    ]);
    await page.keyboard.press("Escape");
    await page.route("**/api/**", (route) => route.abort());
    await comesToSee("When last read");
    await checkLooks();
  });

  it("gives up on a request that gets no answer, and no longer says just now", async () => {
    const { page, sees, pass, comesToSee } = await open("/");
    await sees("just now");
    await page.route("**/api/**", () => {});
    await comesToSee("The console does not answer", { isUnanswered: true });
    await comesToSee("When last read: ", { isUnanswered: true });
    await pass(600);
    await page.getByText("just now").first().waitFor({ state: "detached" });
  });

  it("reads nothing while it is hidden, and catches up when it is shown", async () => {
    const { page, reads, pass } = await open("/journal");
    const hide = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    await hide(true);
    const before = [reads("journal"), reads("session")];
    await pass(3600);
    expect([reads("journal"), reads("session")]).toEqual(before);
    await hide(false);
    await expect.poll(() => reads("journal")).toBe(before[0] + 1);
  });

  it.each([
    ["the books", "/books", "report"],
    ["a charge's purchase, which may ask Stripe,", "/purchase?id=ch_1", "trail"],
  ])("reads %s once, and shows the age", async (_, path, view) => {
    const { reads, pass, sees, button, comesToSee } = await open(path);
    await pass(600);
    await sees("read 10 minutes ago");
    await comesToSee("Snapshot");
    expect(reads(view)).toBe(1);
    await button("Refresh").click();
    await sees(/read \d+ s ago/);
    expect(reads(view)).toBe(2);
  });

  it("compares with Stripe once, and shows the comparison's age, after a reload too", async () => {
    const stripe = await startStripeApi();
    const { page, button, sees, pass, comesToSee } = await open("/books/differences", { stripeBase: stripe.url });
    await button("Compare").click();
    await sees(/\d+ agree, \d+ differ\./);
    const calls = stripe.calls.length;
    await pass(600);
    await sees("read 10 minutes ago");
    await comesToSee("Snapshot");
    const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 1_200_000);
    onTestFinished(() => later.mockRestore());
    await page.reload();
    await sees("read 20 minutes ago");
    expect(stripe.calls).toHaveLength(calls);
  });

  it("searches again for the same text", async () => {
    const { shop, search, sees } = await open("/");
    await search("bob");
    await sees("Nothing is stored about bob");
    await shop.play(pack(2, "bob").completed);
    await search("bob");
    await sees("bob has 100 points");
  });

  it("stays signed in when a link that was cut off is opened beside it", async () => {
    const { page, link, sees } = await open("/");
    const [other] = await Promise.all([
      page.waitForEvent("popup"),
      page.evaluate((cut) => void window.open(cut), link.slice(0, -9)),
    ]);
    await sees("Test mode", other);
    await page.reload();
    await sees("Test mode");
    await (await visit(link.slice(0, -9))).sees("Open the link that the command printed, all of it");
  });
});

describe("a change whose answer never comes", () => {
  it("says that its outcome is unknown, and is made once when it is confirmed again", async () => {
    const { shop, page, dialog, button, comesToSee, confirm } = await open("/account?id=ann");
    await button("Give credits").click();
    await dialog.getByLabel("Amount").fill("25");
    await dialog.getByLabel("Reason").fill("An outage");
    await button("Preview").click();
    await page.route("**/api/apply", (route) => shop.send("apply", route.request().postDataJSON()), { times: 1 });
    await button("Give 25 points").click();
    await expect.poll(() => shop.points("ann"), { timeout: 10_000 }).toBe(125);
    await comesToSee("It is not known whether the change was made", { isUnanswered: true });
    await confirm("Give 25 points", "Posted +25 points");
    expect(await shop.points("ann")).toBe(125);
  });
});

describe("when the runner restarts", () => {
  it("its own console's pages and a separate console's recover, and the old link ends", {
    timeout: 180_000,
  }, async () => {
    const free = await listen(createServer());
    await free.close();
    const { port } = new URL(free.url);
    const start = () =>
      cli.startRunner(["--port", port, "--config", "test/console/live.config.ts"], { XDG_CACHE_HOME: cli.temp });
    const first = await start();
    const [separate] = await cli.spawn(["console", ...first.local]).printed(/http\S+#token=\S+(?=\n)/);
    const oldLink = await consoleLink(first);
    expect(existsSync(join(cli.temp, "paidonce"))).toBe(false);
    const visitors = [await watch(oldLink, "/events"), await watch(separate, "/events")];
    expect(statSync(join(cli.temp, "paidonce", `console-${port}.json`)).mode & 0o077).toBe(0);

    await first.kill("SIGKILL");
    await visitors[1].comesToSee("No runner answers");
    // Whatever holds the console's port meanwhile learns nothing that opens the next run.
    const heard = new Set();
    const stranger = await listen(
      createServer(({ headers }, response) => {
        heard.add(headers.authorization);
        response.writeHead(401, { "paidonce-run": "made-up" }).end();
      }),
      Number(new URL(oldLink).port),
    );
    onTestFinished(() => stranger.close());
    await visitors[0].comesToSee(NOT_LIVE);
    await expect.poll(() => visitors[0].pass(3).then(() => heard.size), { timeout: 10_000 }).toBe(2);
    await stranger.close();

    const second = await start();
    await consoleLink(second);
    await second.deliver(stripeEvent("checkout.session.completed", checkoutSession()));
    for (const { comesToSee } of visitors) for (const text of ["1 event", "Up to date"]) await comesToSee(text);
    for (const authorization of heard) {
      const answer = await fetch(`${new URL(oldLink).origin}/api/view/session`, { headers: { authorization } });
      expect([answer.status, answer.headers.get("paidonce-key")]).toEqual([401, null]);
    }
  });
});

import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { updateOf } from "../../lib/aws/expression.js";
import { itemKey } from "../../lib/aws/keys.js";
import { updateItem } from "../../lib/aws/table.js";
import { NO_COUNTS, readBackfillPosition, savePosition } from "../../lib/sweeper/backfill-position.js";
import { scratchFolder } from "../infra/scratch.js";
import { sale as packFor } from "../outbox/receiver.js";
import { commandLine } from "../runner.js";
import { PACK, plan, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { startEventList } from "../sweeper/backfill-stripe.js";
import { CATALOG } from "../world.js";
import { configText, inTurns, openShop, until } from "./operate-shop.js";

const cli = commandLine();
const { folder, write } = scratchFolder();
const DAY_MS = 86_400_000;
const plain = write("plain.ts", configText());
const withStripe = ({ url }) => ({ STRIPE_API_KEY: "rk_test_operator", STRIPE_API_BASE: url });

describe("after a bad deploy", () => {
  it("a redrive grants each of 200 dead events once, and a replay takes up what the catalog lacked", async () => {
    const start = (name, text) => openShop(cli, ["--config", write(name, text), "--data", join(folder, "data")]);
    const events = Array.from({ length: 200 }, (_, n) => packFor(`user_${n % 20}`));
    // An invoice, since the sweeper brings a subscription up to a new catalog by itself.
    const newPlan = plan("price_new").month(0).paid;
    let shop = await start("bad.ts", configText(`handlers: { "purchase.paid"() { throw new Error("A typo."); } }`));
    await inTurns([...events, newPlan], shop.deliver);
    await until(async () => expect((await shop.json("redrive", "--dry-run")).found).toBe(200));
    const { code, json: status } = await shop.run("status", "--json");
    expect(code).toBe(4);
    expect(status).toMatchObject({
      unfinished: { states: { dead: 200 }, errors: { HandlerError: 200 } },
      unmatched: 1,
    });
    expect((await shop.run("events", "--error", "HandlerError", "--limit", "1")).stdout).toMatch(/dead .*A typo\./);
    // The Session holds the only mention of the payment and of the account.
    const shown = await shop.run("show", events[0].data.object.payment_intent);
    expect(shown.stdout).toContain(`paidonce replay ${events[0].id}`);
    expect((await shop.json("show", "user_0")).events).toHaveLength(10);

    await shop.kill("SIGINT");
    shop = await start(
      "fixed.ts",
      configText("", { ...CATALOG, new: { prices: ["price_new"], credits: { points: 7 } } }),
    );
    expect(await shop.json("replay", events[0].id)).toMatchObject({ before: { dead: 1 }, after: { applied: 1 } });
    expect((await shop.run("redrive")).stdout).toContain("Moved 200 messages");
    expect((await shop.json("replay", "--state", "unmatched")).after).toEqual({ applied: 1 });
    await inTurns(events, ({ id }) => until(async () => expect((await shop.settled(id)).outcome).toBe("applied")));

    const accounts = Array.from({ length: 20 }, (_, n) => `user_${n}`);
    const causes = (await Promise.all(accounts.map(shop.entries))).flat().map(({ eventId }) => eventId);
    expect(causes.sort()).toEqual(events.map(({ id }) => id).sort());
    expect(await Promise.all(accounts.map(shop.points))).toEqual(accounts.map(() => 1000));
    expect(await shop.points("ann")).toBe(7);
    expect(await shop.run("status", "--json")).toMatchObject({
      code: 0,
      json: { processed: { outcomes: { applied: 201 } }, unmatched: 0, next: [] },
    });
    expect(await shop.run("audit")).toMatchObject({ code: 0 });
    await shop.kill("SIGINT");
  }, 400_000);
});

describe("after an outage", () => {
  it("a day of missed events is backfilled while Stripe's retries arrive, and each grants once", async () => {
    const stripe = await startEventList();
    const shop = await openShop(cli, ["--config", plain], withStripe(stripe));
    const { table } = shop.context;
    const now = Date.now();
    await updateItem(table, updateOf(itemKey("deployment"), { set: { installedAt: now - 2 * DAY_MS } }));
    // The hourly backfill has just had its turn, so that the counts below are the command's alone.
    await until(async () => {
      const { revision = 0 } = (await readBackfillPosition(table)) ?? {};
      const last = { ...NO_COUNTS, at: now, result: "finished" };
      expect(
        await savePosition(table, { revision, throughMs: now, nextAt: now + DAY_MS, failures: 0, last }),
      ).toBeDefined();
    });
    const createdAgo = (ms) => ({ ...packFor("ann"), created: Math.floor((now - ms) / 1000) });
    const missed = Array.from({ length: 60 }, (_, n) => createdAgo(((n + 1) * DAY_MS) / 60));
    stripe.events.push(...missed, createdAgo(3 * DAY_MS));
    await shop.play(...missed.slice(0, 5));

    const newEvents = missed.slice(5).map(({ id, type }) => ({ id, type }));
    expect(await shop.json("backfill", "--dry-run")).toMatchObject({ found: 60, new: 55, known: 5, newEvents });
    expect((await shop.json("status")).lastManualBackfill).toBeNull();
    expect(await shop.points("ann")).toBe(500);
    const retries = inTurns(missed.slice(0, 50), shop.deliver, 2);
    const { code, stderr, json } = await shop.run("backfill", "--since", "40d", "--rate", "200", "--json");
    await retries;
    expect([code, json.found, json.new + json.known]).toEqual([0, 60, 60]);
    expect(json.new).toBeGreaterThanOrEqual(10);
    expect(stderr).toMatch(/30 days[\s\S]*--before-installation/);

    await inTurns(missed, ({ id }) => shop.settled(id));
    expect((await shop.entries("ann")).map(({ eventId }) => eventId).sort()).toEqual(missed.map(({ id }) => id).sort());
    expect((await shop.run("backfill", "--since", "25h", "--rate", "1000")).stdout).toContain(
      "60 found, 0 new, 60 known",
    );
    expect((await shop.run("status")).stdout).toMatch(/by an operator .* 60 found, 0 new/);
    expect((await shop.run("show", missed[59].id)).stdout).toMatch(/backfilled +evt_/);
    expect(await shop.points("ann")).toBe(6000);

    await shop.refuses(2, "needs --since", "backfill", "--before-installation");
    stripe.status = 403;
    await shop.refuses(1, "lacks the permission event_read", "backfill");
    await shop.kill("SIGINT");
  }, 120_000);

  it("sync applies a payment whose events never came, and adopts subscribers without their past invoices", async () => {
    const stripe = await startStripeApi();
    const shop = await openShop(cli, ["--config", plain], withStripe(stripe));
    const lost = sale({ session: { metadata: PACK } });
    const [ann, guest] = [plan(), plan("price_pro", { n: 2, metadata: {} })];
    const bill = ann.month(0).invoice;
    stripe.holds(lost.session, lost.intent, lost.charge, sale({ n: 2, session: { status: "open" } }).session);
    stripe.holds({ ...ann.object, latest_invoice: bill.id }, bill, guest.object);

    await shop.refuses(3, "paidonce sync pi_1", "show", "pi_1");
    await shop.refuses(2, "If nothing has served this one, add --force.", "sync", "pi_1");
    expect((await shop.run("sync", "pi_1", "--force", "--dry-run")).stdout).toMatch(
      /^Would sync the checkout.session cs_1\..*ann +\+100 points +0 +100/s,
    );
    await shop.refuses(3, "Stripe has no such object", "sync", "pi_typo");
    await shop.refuses(4, "has not completed cs_2", "sync", "cs_2");
    await shop.refuses(2, "must start with cs_", "sync", "order_1");
    await shop.refuses(2, "Give either", "sync");
    expect((await shop.json("sync", "--subscriptions", "--dry-run")).statuses).toEqual({ active: 2 });
    expect((await shop.json("events")).events).toEqual([]);

    expect(await shop.run("sync", " pi_1\n", "--force")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/ann +\+100 points +100/),
    });
    expect(await shop.json("sync", "ch_1")).toMatchObject({ entries: [] });
    await shop.play(lost.completed);
    expect(await shop.run("sync", "--subscriptions", "--json")).toMatchObject({
      code: 4,
      json: { found: 2, results: { applied: 1, waiting: 1 } },
    });
    expect(await shop.account("ann")).toMatchObject({ balances: { points: 100 }, entitlements: ["pro"] });
    await shop.follow((await shop.json("show", "sub_2")).next[0], { ACCOUNT: "bob" });
    expect(await shop.account("bob")).toMatchObject({ balances: {}, entitlements: ["pro"] });
    await shop.kill("SIGINT");
  }, 120_000);
});

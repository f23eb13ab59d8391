import { DeleteCommand } from "@aws-sdk/lib-dynamodb";
import { describe, expect, it } from "vitest";
import { change } from "../../lib/operations/change.js";
import { commandWords } from "../../lib/operations/command-words.js";
import { readStatus } from "../../lib/operations/inspect/status.js";
import { recordChange } from "../../lib/operations/journal.js";
import { depthOf } from "../../lib/operations/recover/queues.js";
import { newRow } from "../../lib/outbox/rows.js";
import { pack } from "../operations/context.js";
import { subscriber, without } from "../operations/scenes.js";
import { putItems } from "../releases/frozen.js";
import { DAY, plan, START } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { useTroubledShops } from "./troubles.js";

const newShop = useTroubledShops();
const letters = async ({ deadLetters }) => (await depthOf(deadLetters)).visible;
const actionOf = ({ steps }) => steps.find((step) => step.change).change;
const act = (shop, concern) => shop.change(actionOf(concern).name, actionOf(concern).input);

describe("dead events", () => {
  it("of two bugs are two rows, each with its latest message and a replay of its own, and then all is well", async () => {
    const shop = await newShop();
    shop.bugs.handler = { a: "No mailbox for %.", b: "The plan is missing." };
    await shop.sell("a", 3);
    await shop.sell("b", 2);
    const [first, second, ...rest] = await shop.concerns();
    expect([first, second, rest, await letters(shop)]).toMatchObject([
      { title: "3 events have failed for good", message: expect.stringContaining("No mailbox for a3.") },
      { title: "2 events have failed for good", message: expect.stringContaining("The plan is missing.") },
      [],
      5,
    ]);
    expect((await readStatus(shop.context)).concerns.map(({ steps }) => commandWords(steps[1]).join(" "))).toEqual(
      Array(2).fill(expect.stringMatching(/^replay --state dead,retrying --error HandlerError-\w+-\w+$/)),
    );
    const listed = Object.fromEntries(new URL(second.steps[0].href, shop.url).searchParams);
    expect((await shop.view("events", listed)).items.map(({ objectId }) => objectId)).toEqual(["cs_5", "cs_4"]);

    delete shop.bugs.handler.a;
    expect((await act(shop, first)).headline).toBe("Replayed 3 events (3 dead). Now: 3 applied.");
    expect(await shop.concerns()).toEqual([second]);
    delete shop.bugs.handler.b;
    await act(shop, second);
    await shop.drain();
    expect([await shop.concerns(), await letters(shop)]).toEqual([[], 0]);
    expect([await shop.points("a1"), await shop.points("b5")]).toEqual([100, 100]);
  });

  it("of one bug are one row, however it words its message", async () => {
    const shop = await newShop();
    shop.bugs.handler = { a: "Ann is unknown.", b: "Bo is unknown.", c: "Cy is unknown.", d: "Di is unknown." };
    for (const letter of "abcd") await shop.sell(letter, 1);
    expect(await shop.concerns()).toMatchObject([{ message: expect.stringContaining("Di is unknown.") }]);
  });

  it("take their letters with them when the last is dismissed", async () => {
    const shop = await newShop();
    shop.bugs.handler = { a: "No." };
    await shop.sell("a", 1);
    await shop.change("dismiss", { ids: (await shop.items("event#")).map(({ id }) => id) });
    await shop.drain();
    expect([await shop.concerns(), await letters(shop), await shop.points("a1")]).toEqual([[], 0, 0]);
  });

  it("that Stripe has sent again leave one row, which a redrive ends", async () => {
    const shop = await newShop();
    shop.bugs.handler = { a: "No." };
    const { completed } = pack(1, "a1");
    await shop.play(completed);
    shop.bugs.handler = {};
    await shop.play(completed);
    const concerns = await shop.concerns();
    expect(concerns).toMatchObject([{ title: "1 message is in the events dead-letter queue" }]);
    await act(shop, concerns[0]);
    expect(await shop.concerns()).toEqual([]);
  });
});

it("shows two bugs of one job as two rows, and resends only the one's", async () => {
  const shop = await newShop();
  shop.bugs.job = { a: "No template.", b: "The mailbox is full." };
  await shop.sell("a", 2);
  await shop.sell("b", 1);
  await shop.dispatch();
  const [first, second] = await shop.concerns();
  expect([first.message, second.message]).toEqual(["Error, No template.", "Error, The mailbox is full."]);
  delete shop.bugs.job.a;
  await act(shop, first);
  await shop.dispatch();
  expect(await shop.concerns()).toMatchObject([{ title: "1 job named mail failed for good", message: second.message }]);
});

it("lists the outbox's newest rows, whatever their state, shard and due time", async () => {
  const shop = await newShop();
  const rows = Array.from({ length: 130 }, (_, n) => {
    const row = newRow(shop.app.settings, { kind: "job", target: "mail", key: `${n}`, type: "t", body: "1" }, 1000 + n);
    const failed = { state: "failed", lane: `outbox-failed#${row.laneShard}`, dueAt: 1000 + n + ((n * 37) % 90) };
    return { ...row, v: 3, ...(n % 3 > 0 && failed) };
  });
  await putItems(shop, rows);
  const newest = (all) => all.map(({ id }) => id).toReversed();
  const listed = await shop.view("rows");
  expect([listed.items.map(({ id }) => id), listed.more]).toEqual([newest(rows).slice(0, 50), true]);
  const failed = await shop.view("rows", { state: "failed", limit: "5" });
  expect(failed.items.map(({ id }) => id)).toEqual(newest(rows.filter(({ state }) => state === "failed")).slice(0, 5));
});

it("journals a bulk change's plan while it runs, and how far it came if it fails", async () => {
  const shop = await newShop();
  const outcome = async () => (await shop.view("journal")).changes[0].outcome;
  const breaking = change({}, async (context) => ({
    headline: "Would do 3 things.",
    data: {},
    async apply(tell) {
      await recordChange(context, { action: "do" });
      expect(await outcome()).toBe("No end is recorded. Its plan: Would do 3 things.");
      tell("Did 2");
      throw new Error("Gone.");
    },
  }));
  await expect((await breaking(shop.context, {})).apply(() => {})).rejects.toThrow("Gone.");
  expect(await outcome()).toBe('It stopped with an error, after "Did 2". Its plan: Would do 3 things.');
});

it("tells of an account on which the sweeper keeps failing, until it stops, and sweeps the others", async () => {
  const shop = await newShop();
  const expires = new Date(Date.now() + 2 * 86_400_000).toISOString().slice(0, 10);
  await shop.change("adjust", { account: "ann", unit: "points", amount: "30", reason: "sorry", expires, force: true });
  await shop.breakAccount("bad");
  shop.advance(3 * 86_400_000);
  const alarmed = () => shop.metrics.splice(0).some(({ SweepFailures }) => SweepFailures > 0);
  await shop.sweep(2);
  expect([await shop.concerns(), alarmed(), (await shop.entries("ann")).length]).toEqual([[], false, 2]);
  await shop.sweep();
  expect([alarmed(), (await readStatus(shop.context)).concerns[0].tone]).toEqual([true, "bad"]);
  expect(await shop.concerns()).toMatchObject([
    {
      title: "The sweeper keeps failing to post what is due on accounts, and to update items after a deploy",
      message: expect.stringMatching(/^bad: NewerFormatError/),
    },
  ]);
  await shop.table.client.send(new DeleteCommand({ TableName: shop.table.name, Key: { pk: "account#bad", sk: "-" } }));
  await shop.sweep();
  expect([await shop.concerns(), alarmed()]).toEqual([[], false]);
});

describe("a period with no paid invoice", () => {
  async function subscribed() {
    const shop = await newShop({ installedAt: (START - DAY) * 1000 });
    const goTo = (days) => shop.advance((START + days * DAY) * 1000 - shop.app.now());
    const pro = plan("price_pro", { n: 0 });
    await shop.play(pro.is(0, "created", "active"), pro.month(0).paid);
    return { shop, goTo, pro };
  }

  it("is shown with its remedy though no event tells of it, until the invoice comes", async () => {
    const { shop, goTo, pro } = await subscribed();
    goTo(30.05);
    expect(await shop.concerns()).toEqual([]);
    goTo(31);
    const [concern, ...rest] = await shop.concerns();
    expect([concern, rest]).toMatchObject([{ title: "1 subscription has no paid invoice for a period" }, []]);
    expect(actionOf(concern)).toEqual({ name: "sync", input: { id: "sub_0" } });
    expect((await readStatus(shop.context)).concerns[0].steps).toContainEqual({ action: "sync", id: "sub_0" });
    await shop.play(pro.month(1).paid);
    expect(await shop.concerns()).toEqual([]);
  });

  it.each([
    ["one that was missed", ["sue"], true, []],
    ["many that were missed", ["sue", "tom", "una", "val"], true, []],
    ["one that Stripe lacks too", ["sue"], false, ["plain"]],
  ])("needs nobody after the remedy for %s", async (_, names, isPaid, tones) => {
    const stripe = await startStripeApi();
    const shop = await newShop({ stripeBase: stripe.url, installedAt: 1 });
    for (const each of names.map((name) => subscriber(name, 33))) {
      const [first, second] = [each.period(0), each.period(1)];
      stripe.holds(without(first), isPaid ? without(second) : second.state);
      await shop.play(without(first), second.state);
    }
    await act(shop, (await shop.concerns())[0]);
    expect((await shop.concerns()).map(({ tone }) => tone)).toEqual(tones);
    expect(await shop.points("sue")).toBe(isPaid ? 1000 : 500);
  });

  it.each([
    ["past due", "past_due", {}],
    ["to end with its period", "active", { cancel_at_period_end: true }],
  ])("is no concern of a subscription that is %s", async (_, status, more) => {
    const { shop, goTo, pro } = await subscribed();
    await shop.play(pro.is(DAY, "updated", status, more));
    goTo(31);
    expect(await shop.concerns()).toEqual([]);
  });
});

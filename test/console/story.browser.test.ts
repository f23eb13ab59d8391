import { randomUUID } from "node:crypto";
import { BatchWriteCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it } from "vitest";
import { updateOf } from "../../lib/aws/expression.js";
import { updateItem } from "../../lib/aws/table.js";
import { timeText } from "../../lib/console/time-text.js";
import { unpacked } from "../../lib/inbox/event-item.js";
import { entryWrite } from "../../lib/ledger/entries.js";
import { totalsKey } from "../../lib/ledger/keys.js";
import { CHANGES } from "../../lib/operations/changes.js";
import { bought, NOW, SHOP, subscriber, without } from "../operations/scenes.js";
import { bill } from "../stories/balance.js";
import { DAY, sale } from "../stories/cast.js";
import { HALFWAY, month, PRO, subscriber as planned, remaining, renewed, TEAM, unused } from "../stories/plans.js";
import { startStripeApi } from "../stripe-api.js";
import { loaded } from "./chromium.js";
import { useShops } from "./shop.js";
import { useBrowser } from "./visitor.js";

const newShop = useShops();
const visit = useBrowser();

/** A shop, and a visitor. `open` goes to a page of its console, and `shows` waits for a text on the whole page. */
async function newConsole(config, hasKey = true) {
  const stripe = await startStripeApi();
  const shop = await newShop({ config: { ...SHOP, ...config }, stripeBase: hasKey ? stripe.url : undefined });
  const visitor = await visit(`${shop.url}/#token=${shop.headers.authorization.replace("Bearer ", "")}`, "/search");
  const { page } = visitor;
  return {
    ...{ ...shop, ...visitor, stripe },
    open: (path) => page.goto(shop.url + path),
    async shows(...texts) {
      for (const text of texts) await visitor.sees(text, page.locator("main"));
      await loaded(page);
    },
    textsOf: async (selector) =>
      (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim()),
    post: async (path, body) =>
      (await shop.api("POST", `/v1/${path}`, { body, headers: { "idempotency-key": randomUUID() } })).body,
  };
}

it("tells of a sign-up's and a renewal's missed invoice, each with one button that mends it", async () => {
  const { stripe, play, search, open, shows, textsOf, button, confirm, whileDraining, checkLooks } = await newConsole();
  const [sue, tom] = [subscriber("sue"), subscriber("tom", 33)];
  const periods = [sue.period(0), tom.period(0), tom.period(1)];
  stripe.holds(periods.flatMap((each) => without(each)));
  await play(without(periods[0], "invoice"), without(periods[1]), without(periods[2], "invoice"));

  await search(sue.email);
  await shows("Paid $10.00, and not granted: its invoice has not arrived.");
  expect(await textsOf("[aria-label=Purchases] tbody tr")).toEqual([expect.stringMatching(/Waiting \$10\.00$/)]);
  expect(await textsOf(".callout button")).toEqual(["Sync from Stripe"]);
  await checkLooks();
  await open("/purchase?id=cs_sue");
  await shows("its invoice has not arrived", sue.email);
  expect(await textsOf("main > .head button, .callout button")).toEqual(["Sync from Stripe"]);
  await button("Sync from Stripe").click();
  await whileDraining(confirm("Sync", "Synced"));
  await shows("Paid $10.00, and granted 500 points to sue.");

  await open("/account?id=tom");
  await shows(`sub_tom has no paid invoice for its period from ${timeText(tom.start(1) * 1000, "minute", "UTC")}.`);
  await button("Sync from Stripe").click();
  await whileDraining(confirm("Sync", "Synced"));
  await shows("tom has 1,000 points", "Nothing recent is stuck.");
});

it("says what to resend when there is no key, and that old credits wait for the renewal", async () => {
  const catalog = { ...SHOP.catalog, pro: { ...SHOP.catalog.pro, expires: { periods: 1 } } };
  const { play, advance, open, shows, textsOf } = await newConsole({ catalog }, false);
  const tom = subscriber("tom", 29);
  await play(without(tom.period(0)));
  advance(DAY * 1000);
  await play(tom.period(1).state);
  advance(5 * DAY * 1000);
  await open("/account?id=tom");
  await shows("resend its invoice.paid event in the Dashboard", "points, kept while the renewal is awaited");
  expect(await textsOf(".callout .command")).toEqual(["paidonce secret set stripe-key"]);
});

it("says what each kind of purchase gave, and who paid for one that gave nothing", async () => {
  const fails = ({ data }) => (data.account === "bad" ? Promise.reject(new Error("No.")) : []);
  const config = { plainOrders: true, handlers: { "purchase.paid": fails } };
  const { stripe, play, change, advance, search, open, shows, textsOf } = await newConsole(config);
  const trial_end = NOW - 60 + 30 * DAY;
  const trial = subscriber("sue", 0, { status: "trialing", trial_end, billing_cycle_anchor: trial_end });
  const sales = [
    bought(2, { sku: "ebook", account_id: "bea" }),
    bought(3, { sku: "week", account_id: "cy" }, { session: { customer_details: { email: "cy@example.com" } } }),
    bought(4, { sku: "pack-100" }),
    bought(5, { sku: "pack-100", account_id: "bad" }),
    bought(6, { order_id: "1210", account_id: "dee" }),
  ];
  stripe.holds(sales[1].session, sales[4].session);
  await play(...sales.map(({ completed }) => completed), without(trial.period(0)), sales[0].refund(9, 1000));
  advance(9 * DAY * 1000);

  for (const [id, purchaseId] of [
    ["bea", "pi_2"],
    ["dee", "pi_6"],
  ]) {
    await open(`/account?id=${id}`);
    await shows(`${id} has no credits.`, purchaseId);
  }
  for (const [id, ...texts] of [
    ["pi_3", /70 points expired on \d+ \w+ \d{4}/, "Not posted yet"],
    ["pi_4", "nothing says whose it is. The buyer is buyer@example.com."],
    ["pi_5", "It tells of $10.00 paid by buyer@example.com for bad."],
    ["pi_6", "announced as the order 1210", "as a plain order"],
    ["in_sue_0", "A trial began, with nothing to pay. It gave sue 50 points.", "50 points with the trial"],
  ]) {
    await search(id);
    await shows(...texts);
  }

  await change("erase", { email: "cy@example.com" });
  await search("cy@example.com");
  await shows("Stripe holds this address, and no event found here does.");
  expect(await textsOf("[aria-label=Purchases] a")).toEqual(["pi_3"]);
});

it("adds up an account with holds, returns, a merge, a pass and the free plan, in words", async () => {
  const free = { credits: { points: 60 }, entitlements: ["basic"] };
  const { play, post, change, open, shows, textsOf, checkLooks, api } = await newConsole({ free });
  await open("/account?id=nobody");
  await shows("Like any account, it has the free plan: nobody has 60 points, and access to basic.");
  await open("/account?id=ann");
  await shows("ann has 160 points", "100 paid, 60 free");
  expect((await textsOf("[aria-label=Entries] tbody tr"))[0]).toMatch(/free plan \(not posted yet\) \+60 points 160$/);

  await play(
    bought(2, { sku: "pass", account_id: "ann" }).completed,
    bought(3, { sku: "pack-100", account_id: "old" }).completed,
  );
  const hold = (account, amount) => post(`accounts/-/holds?id=${account}`, { unit: "points", amount });
  for (let n = 0; n < 3; n++) await post(`holds/${(await hold("ann", 150)).id}/capture`, { amount: 5 });
  const headers = { "idempotency-key": "job" };
  await api("POST", "/v1/accounts/-/spend?id=ann", { body: { unit: "points", amount: 20, reason: "render" }, headers });
  await post("accounts/-/returns?id=ann", { spend: "job", amount: 8 });
  await hold("old", 30);
  await change("merge", { from: "old", into: "ann", reason: "one person" });

  await open("/account?id=ann");
  await shows("Spent from a hold", "Merged, with 30 more on hold", /A pass, until \d+ \w+/, "The free plan", "pi_3");
  expect(await textsOf("[aria-label=Entries] td:last-child")).not.toContainEqual(expect.stringContaining("−"));
  // Of its free month, the old account brings only what is on hold.
  const parts = ["Bought +100", "Bonus +60", "Spent −35", "Returned +8", "Merged +130", "On hold −30", "Balance 233"];
  expect(await textsOf(".bars li")).toEqual(parts);
  await checkLooks();
  await open("/account?id=old");
  await shows("old was merged into ann");
  await open("/purchase?id=pi_3");
  await shows("old was merged into ann.");
});

it("tells an account of paused top-ups, and of a renewal that a balance with no money behind it paid", async () => {
  const { table, play, open, shows } = await newConsole();
  const downgrade = bill(3, HALFWAY, [unused(TEAM, HALFWAY), remaining(PRO, HALFWAY)]);
  await play(planned().updated(1, PRO, {}, TEAM), bill(2, 0, [PRO]).events, downgrade.paid);
  await play(bill(4, month(1), [renewed(PRO)], 4500).paid);
  const topUp = { state: "paused", pausedFor: "card_declined", flights: [] };
  await updateItem(table, updateOf(totalsKey("ann"), { set: { topUp } }));
  await open("/account?id=ann");
  await shows("Automatic top-ups are paused: card declined.", "Of in_4, $30.00 came from a customer balance that no");
});

it("carries forward what more than 1,000 entries leave out", async () => {
  const { table, post, open, shows, textsOf } = await newConsole();
  await post("accounts/-/adjust?id=ann", { unit: "points", amount: 5000, reason: "a gift" });
  // As 1,200 spends of one point leave them.
  const spend = (n) => ({ key: `${n}`, account: "ann", unit: "points", amount: -1, kind: "spend", reason: "spend" });
  const requests = Array.from({ length: 1200 }, (_, n) => ({
    PutRequest: entryWrite(spend(n), Date.now() + n, 0).Put,
  }));
  while (requests.length > 0) {
    await table.client.send(new BatchWriteCommand({ RequestItems: { [table.name]: requests.splice(0, 25) } }));
  }
  const add = { "balance:points": -1200, "drawn:points": 1200, entryCount: 1200 };
  await updateItem(table, updateOf(totalsKey("ann"), { add }));
  await open("/account?id=ann");
  await shows("These cover the latest 1,000 entries.", "pi_1");
  expect(await textsOf(".bars li")).toEqual(["Carried forward +4,900", "Spent −1,000", "Balance 3,900"]);
});

it("erases the account that a purchase has left, spares its buyer, and says when Stripe holds an address", async () => {
  const { stripe, play, row, open, search, shows, button, confirm, context, whileDraining } = await newConsole();
  const paidBy = (n, name) =>
    sale({
      n,
      metadata: { sku: "pack-100", account_id: "ann" },
      session: { customer_details: { email: `${name}@example.com` } },
    }).completed;
  const [anns, bobs] = [paidBy(2, "ann"), paidBy(3, "bob")];
  stripe.holds(anns, bobs);
  await play(anns, bobs);
  const move = await CHANGES.assign(context, { id: "pi_3", account: "bob", force: true });
  await whileDraining(move.apply(() => {}));

  await open("/account?id=ann");
  await button("Erase").click();
  await confirm("Erase for good", "Erased 2 events");
  expect(unpacked(await row(anns)).object).toBeUndefined();
  expect(unpacked(await row(bobs)).object).toMatchObject({ customer_details: { email: "bob@example.com" } });
  await search("ann@example.com");
  await shows("Stripe holds this address");
});

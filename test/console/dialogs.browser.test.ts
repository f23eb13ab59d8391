import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { expect, it } from "vitest";
import { postRequest } from "../../lib/ledger/requests.js";
import { redrive } from "../../lib/local/event-source.js";
import { pack } from "../operations/context.js";
import { DAY, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { CATALOG } from "../world.js";
import { useShops } from "./shop.js";
import { useBrowser } from "./visitor.js";

const [newShop, visit] = [useShops(), useBrowser()];
const open = ({ url, headers }, path) => visit(`${url}/#token=${headers.authorization.split(" ")[1]}`, path);

it("writes a plan's numbers and times as the pages do", async () => {
  const shop = await newShop({ console: { timeZone: "Asia/Tokyo" } });
  const { dialog, button, sees, confirm } = await open(shop, "/account?id=ann");
  await button("Give credits").click();
  await dialog.getByLabel("Amount").fill("1028");
  await dialog.getByLabel("Reason").fill("Case 12345");
  await dialog.getByLabel("Expires").fill("2099-04-01");
  await button("Preview").click();
  await sees("Would post +1,028 points until 1 Apr 2099, 00:00 for ann.", dialog);
  await sees("“Case 12345”", dialog);
  expect(await dialog.getByRole("row").last().innerText()).toMatch(/100\s+\+1,028\s+1,128/);
  await confirm("Give 1,028 points", "The balance is 1,128.");
});

it("counts a guest's two events as one purchase, and says all that Redrive and Resume take", async () => {
  const config = { notify: { shop: { url: "http://127.0.0.1:1/" } } };
  const shop = await newShop({ config, console: { moveMessages: redrive } });
  const guest = sale({ n: 2, metadata: { sku: "pack-100" } });
  await shop.play(guest.completed, guest.succeeded);
  const receiver = { kind: "notification", target: "shop" };
  const idle = await shop.preview("enable", receiver);
  expect([idle.headline, idle.offer]).toEqual(["No destination shop is disabled.", undefined]);
  await shop.change("disable", receiver);
  const { client, url: QueueUrl } = shop.deadLetters;
  const letter = { MessageBody: guest.completed.id, MessageGroupId: "a", MessageDeduplicationId: "a" };
  await client.send(new SendMessageCommand({ QueueUrl, ...letter }));

  const { page, dialog, button, sees, confirm, follow } = await open(shop, "/");
  await sees("1 purchase waits: nothing says whose it is");
  await button("Redrive").click();
  await sees("Would move all the dead letters back to the queue: 1 message now.", dialog);
  await confirm("Redrive", "Moved 1 message back to the queue.");
  await button("Resume sending").click();
  await sees("send every row that waits for it by then", dialog);
  await confirm("Resume", "Enabled the destination shop");
  await follow("Open");
  await page.getByRole("heading", { name: "pi_2" }).waitFor();
});

it("offers more reads of Stripe with a button, and not with a flag", async () => {
  const stripe = await startStripeApi();
  const shop = await newShop({ stripeBase: stripe.url, installedAt: (START - DAY) * 1000 });
  for (const { session, intent, charge } of [shop.bought, pack(2, "bob")]) stripe.holds([session, intent, charge]);
  const { problem } = await shop.ask("preview/reconcile", { since: "2025-06-01", until: "2025-06-02", maxReads: 1 });
  expect(JSON.stringify(problem)).not.toContain("--");
  const { name, input } = problem.steps[0].change;
  expect((await shop.preview(name, input)).headline).toBe("From 1 Jun 2025 to 2 Jun 2025: 1 agree, 1 differ.");
});

it("says whether an account keeps the access that is taken back", async () => {
  const shop = await newShop({ config: { catalog: { ...CATALOG, book: { entitlements: ["book"] } } } });
  const gift = { account: "ann", entitlement: "book" };
  await shop.change("entitle", gift);
  const { dialog, button, sees, confirm } = await open(shop, "/account?id=ann");
  await button("Take back book").click();
  await sees("It would lose book.", dialog);
  await shop.play(pack(2, "ann", { sku: "book" }).completed);
  await button("Take it back").click();
  await button("Preview again").click();
  await sees("It would still have book: bought.", dialog);
  await confirm("Take it back", "It still has it");
});

it("has a tab for each month in which the plot of the books has a value", async () => {
  const shop = await newShop();
  const now = new Date();
  const then = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - 5, 15));
  const paid = { source: "paid", priceMinor: 500, currency: "usd", reason: "Sold by hand", idempotencyKey: "a" };
  await postRequest(shop.table, { kind: "adjust", account: "bo", unit: "points", amount: 50, ...paid }, +then);
  const { page } = await open(shop, "/books");
  const tabs = page.getByRole("navigation", { name: "Month" }).getByRole("link");
  expect(await tabs.count()).toBe(6);
  expect(await tabs.first().getAttribute("href")).toBe(`/books?month=${then.toISOString().slice(0, 7)}`);
});

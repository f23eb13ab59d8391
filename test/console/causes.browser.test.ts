import { expect, it } from "vitest";
import { unpacked } from "../../lib/inbox/event-item.js";
import { subscriber, without } from "../operations/scenes.js";
import { sale } from "../stories/cast.js";
import { useTroubledShops } from "./troubles.js";
import { useBrowser } from "./visitor.js";

const [newShop, visit] = [useTroubledShops(), useBrowser()];
const linkOf = ({ url, headers }) => `${url}/#token=${headers.authorization.split(" ")[1]}`;
const OPTIONS = { timeout: 90_000 };

it("shows each cause once, turns green after its actions, and journals their counts", OPTIONS, async () => {
  const shop = await newShop();
  shop.bugs.handler = { a: "No mailbox for %.", b: "The plan is missing." };
  await shop.sell("a", 4);
  await shop.sell("b", 2);
  const { page, sees, button, confirm, follow, checkLooks } = await visit(linkOf(shop));
  await sees("2 things need a person");
  const rows = page.locator(".concerns > li");
  expect(await rows.locator("samp").allTextContents()).toEqual([
    expect.stringContaining("No mailbox for a4."),
    expect.stringContaining("The plan is missing."),
  ]);

  shop.bugs.handler = {};
  for (const count of [4, 2]) {
    await button("Replay", rows.filter({ hasText: `${count} events have failed` })).click();
    await shop.whileDraining(confirm(`Replay ${count} events`, `Now: ${count} applied.`));
  }
  await sees("All is well");
  await follow("Journal");
  await sees("Replayed 4 events (4 dead). Now: 4 applied.");
  await checkLooks();
});

it("tells of a failing sweeper and a missed invoice, and lists the newest rows first", OPTIONS, async () => {
  const shop = await newShop({ installedAt: 1 });
  await shop.play(without(subscriber("sue", 33).period(0)));
  shop.bugs.job = { a: "No template." };
  await shop.sell("a", 3);
  await shop.dispatch();
  await shop.breakAccount("bad");
  await shop.sweep(3);
  const { page, sees } = await visit(linkOf(shop));
  await sees("The sweeper keeps failing to post what is due on accounts");
  await sees("1 subscription has no paid invoice for a period");
  await sees(/^bad: NewerFormatError/);
  await page.goto(`${shop.url}/outbox?limit=2`);
  await sees("The latest 2");
  expect(await page.getByRole("link", { name: /^pi_/ }).allTextContents()).toEqual(["pi_3", "pi_2"]);
});

it("erases a guest by address and by payment, and says so when nothing can be erased yet", OPTIONS, async () => {
  const shop = await newShop();
  const guest = (n, name, metadata) =>
    sale({ n, metadata, session: { customer_details: { email: `${name}@example.com` } } }).completed;
  const [waiting, plain] = [guest(1, "gus", { sku: "pack-100" }), guest(2, "hal", {})];
  await shop.play(waiting, plain);
  const isWhole = async (event) => unpacked(await shop.row(event)).object !== undefined;
  const { dialog, sees, button, confirm, search, page } = await visit(linkOf(shop));

  await search("gus@example.com");
  await button("Erase").click();
  await sees("Nothing can be erased yet.", dialog);
  expect(await button("Erase for good").count()).toBe(0);
  await button("Dismiss", dialog).click();
  await sees("Would give up on 1 event.", dialog);
  await confirm("Dismiss", "Dismissed 1 event.");
  await button("Erase").click();
  await confirm("Erase for good", "Erased 1 event and 0 outbox rows.");
  expect([await isWhole(waiting), await isWhole(plain)]).toEqual([false, true]);

  await page.goto(`${shop.url}/purchase?id=pi_2`);
  await button("Erase").click();
  await confirm("Erase for good", "Erased 1 event and 0 outbox rows.");
  await button("Erase").click();
  await sees("Nothing is left to erase.", dialog);
  expect(await isWhole(plain)).toBe(false);
});

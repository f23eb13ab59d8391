import { describe, expect, it } from "vitest";
import { actionText, detailText } from "../../lib/console/journal-text.js";
import { pack } from "../operations/context.js";
import { sale } from "../stories/cast.js";
import { useShops } from "./shop.js";

const newShop = useShops();
const DAY_MS = 86_400_000;

describe("the console's views", () => {
  it("carry an account's running balance from page to page", async () => {
    const { api, view } = await newShop();
    for (let n = 0; n < 26; n++) {
      await api("POST", "/v1/accounts/-/spend?id=ann", {
        body: { unit: "points", amount: 2 },
        headers: { "idempotency-key": `${n}` },
      });
    }
    const first = await view("entries", { id: "ann" });
    const second = await view("entries", { id: "ann", cursor: first.next });
    const balances = [...first.lines, ...second.lines].map(({ balance }) => balance);
    expect([balances, second.next]).toEqual([Array.from({ length: 27 }, (_, n) => 48 + 2 * n), null]);
    expect(await view("history", { id: "ann" })).toMatchObject({
      units: [
        {
          unit: "points",
          balance: 48,
          parts: [
            { name: "Bought", amount: 100 },
            { name: "Spent", amount: -52 },
          ],
        },
      ],
    });
  });

  it("show an expiry that is due, and post nothing", async () => {
    const { view, change, advance, entries } = await newShop();
    const expires = new Date(Date.now() + 2 * DAY_MS).toISOString().slice(0, 10);
    await change("adjust", { account: "ann", unit: "points", amount: "30", reason: "sorry", expires });
    advance(3 * DAY_MS);
    const { lines } = await view("entries", { id: "ann" });
    expect(lines.map(({ kind, balance, isDue }) => [kind, balance, isDue])).toEqual([
      ["expiry", 100, true],
      ["adjustment", 130, undefined],
      ["purchase", 100, undefined],
    ]);
    expect(await entries("ann")).toHaveLength(2);
  });

  it("lead from whatever is pasted to its page", async () => {
    const { view, ask, bought } = await newShop();
    const pageOf = async (q) => (await view("search", { q })).page;
    expect(await pageOf(" ann\n")).toBe("/account?id=ann");
    expect(await pageOf("https://dashboard.stripe.com/test/payments/pi_1?tab=events")).toBe("/purchase?id=pi_1");
    expect(await pageOf("cs_1")).toBe("/purchase?id=pi_1");
    expect(await pageOf(bought.completed.id)).toBe(`/event?id=${bought.completed.id}`);
    expect(await pageOf("\u202api_1\u200b ")).toBe("/purchase?id=pi_1");
    for (const q of ["Buyer@Example.com", "Ann Lee <buyer@example.com>", "mailto:buyer@example.com?subject=Hi"])
      expect((await view("search", { q })).found.accounts).toMatchObject([{ id: "ann" }]);
    expect((await ask("view/search?q=nobody")).problem).toMatchObject({ isAbsence: true });
  });

  it("list an account's own purchases, and not another's order of the same number", async () => {
    const { view, play } = await newShop();
    await play(pack(2, "1210").completed, pack(3, "bob", { order_id: "1210" }).completed);
    expect((await view("sales", { id: "1210" })).purchases).toMatchObject([{ purchaseId: "pi_2" }]);
  });

  it("put entries under their events, and mark the events that did nothing", async () => {
    const { view, play, bought } = await newShop();
    await play(bought.succeeded, bought.refund(9, 300));
    const { chapters } = await view("trail", { id: "pi_1" });
    expect(chapters.map(({ entries, isQuiet }) => [entries.map(({ amount }) => amount), isQuiet])).toEqual([
      [[100], false],
      [[], true],
      [[-30], false],
    ]);
  });

  it("never fold away an event that may have changed access", async () => {
    const { view, play } = await newShop();
    await play(sale({ n: 2, metadata: { sku: "ebook", account_id: "ann" } }).completed);
    expect((await view("trail", { id: "pi_2" })).chapters).toMatchObject([{ isQuiet: false }]);
  });

  it("group what needs a person by its cause, and count events by outcome", async () => {
    const { view, play } = await newShop();
    await play(
      [2, 3].map((n) => sale({ n, metadata: { sku: "pack-100" } }).completed),
      pack(4, "bob", { sku: "gone" }).completed,
    );
    const { concerns } = await view("health");
    expect(concerns.map(({ title }) => title).filter((title) => title.includes("wait"))).toEqual([
      "2 purchases wait: nothing says whose it is",
      "1 purchase waits: its sku is not in the catalog",
    ]);
    const { intervals, whole } = await view("activity", { range: "7d" });
    expect([intervals.length, whole.counts]).toEqual([7, { applied: 1, unchanged: 0, open: 3, failed: 0 }]);
  });

  it("tell the journal in the buttons' words, with a reference only if one was given", async () => {
    const { view, change } = await newShop();
    const gift = { account: "ann", unit: "points", amount: "5", reason: "sorry" };
    await change("adjust", gift);
    await change("adjust", { ...gift, key: "console-7" });
    for (const undo of [false, true]) await change("void", { id: "pi_1", reason: "sorry", undo });
    expect((await view("journal")).changes.map((each) => [actionText(each), detailText(each)])).toEqual([
      ["Restore", undefined],
      ["Void", undefined],
      ["Credits", "+5 points, key console-7"],
      ["Credits", "+5 points"],
    ]);
  });

  it("send a payload only on request", async () => {
    const { view, bought } = await newShop();
    const { id } = bought.completed;
    const unasked = [await view("events"), await view("event", { id }), await view("trail", { id })];
    expect(JSON.stringify(unasked)).not.toContain("buyer@example.com");
    expect((await view("payload", { id })).text).toContain("buyer@example.com");
  });
});

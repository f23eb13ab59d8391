import { describe, expect, it } from "vitest";
import { readRow } from "../../lib/outbox/rows.js";
import { move } from "../../lib/outbox/transitions.js";
import { pack } from "../operations/context.js";
import { DAY, instant, plan, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { CATALOG } from "../world.js";
import { useShops } from "./shop.js";

const newShop = useShops();
const GOODWILL = { account: "ann", unit: "points", amount: "25", reason: "An outage" };

describe("a change from the console", () => {
  it("writes nothing until its preview is confirmed, then happens once, and is in the journal", async () => {
    const { preview, apply, points, items, view } = await newShop();
    const before = await items();
    const shown = await preview("adjust", GOODWILL);
    expect([shown.tables[0].rows, await items()]).toEqual([[["100", "+25", "125"]], before]);
    await Promise.all([apply(shown), apply(shown), apply(shown)]);
    expect((await apply(shown)).headline).toBe("Posted +25 points for ann. The balance is 125.");
    expect(await points("ann")).toBe(125);
    expect((await view("journal")).changes).toMatchObject([{ action: "adjust", operator: "kim", reason: "An outage" }]);
  });

  it("posts once for one dialog, even if it is previewed again", async () => {
    const { preview, apply, points } = await newShop();
    const inDialog = (dialog) => preview("adjust", { ...GOODWILL, dialog });
    for (const shown of await Promise.all(["first", "first", "second"].map(inDialog))) await apply(shown);
    expect(await inDialog("first")).not.toHaveProperty("offer");
    expect(await points("ann")).toBe(150);
  });

  it("promises no credits for a reference that has been used", async () => {
    const { change, ask } = await newShop();
    await change("adjust", { ...GOODWILL, key: "ticket-7" });
    const again = (key, amount = "25") => ask("preview/adjust", { ...GOODWILL, key, amount });
    expect((await again("ticket-7")).result).toEqual({
      headline: expect.stringContaining("nothing changed"),
      tone: "plain",
      steps: [],
    });
    expect((await again("ticket-7", "26")).problem).toMatchObject({ field: "key" });
    expect((await again("ticket-8")).result).toHaveProperty("offer");
  });

  it("is refused by a read-only console, which still previews it", async () => {
    const { preview, apply, points } = await newShop({ console: { canChange: false } });
    await expect(apply(await preview("adjust", GOODWILL))).rejects.toThrow("read-only");
    expect(await points("ann")).toBe(100);
  });

  it("names the field that is wrong, and offers to overrule a likely slip", async () => {
    const { ask, preview } = await newShop();
    const problem = async (more) => (await ask("preview/adjust", { ...GOODWILL, ...more })).problem;
    for (const amount of ["1,000", "2.5", "0", "1e3"])
      expect(await problem({ amount })).toMatchObject({ field: "amount" });
    for (const reason of [undefined, " "])
      expect(await problem({ reason })).toMatchObject({ field: "reason", message: "Fill this in." });
    expect(await problem({ expires: "next week" })).toMatchObject({ field: "expires" });
    expect(await problem({ unit: "pionts" })).toHaveProperty("override");
    expect((await ask("preview/entitle", { account: "ann", entitlement: "Pro" })).problem).toHaveProperty("override");
    expect((await preview("adjust", { ...GOODWILL, amount: " \u2212２５ " })).offer.label).toBe("Take 25 points");
  });

  it("gives access, takes it back, and erases", async () => {
    const { change, account, view, bought } = await newShop();
    await change("entitle", { account: "ann", entitlement: "pro" });
    expect((await account("ann")).entitlements).toEqual(["pro"]);
    await change("entitle", { account: "ann", entitlement: "pro", takeBack: true });
    expect((await account("ann")).entitlements).toEqual([]);
    await change("erase", { account: "ann" });
    expect((await view("payload", { id: bought.completed.id })).text).not.toContain("buyer@example.com");
  });

  it("voids and restores, but not on a preview that a refund has outdated", async () => {
    const { preview, apply, change, play, points, bought } = await newShop();
    const input = { id: "pi_1", reason: "Forged" };
    const outdated = await preview("void", input);
    await play(bought.refund(9, 300));
    await expect(apply(outdated)).rejects.toThrow("has changed since its preview");
    await change("void", input);
    expect(await points("ann")).toBe(0);
    await change("void", { ...input, undo: true });
    expect(await points("ann")).toBe(70);
  });

  it("warns that a void subscription is still billed", async () => {
    const { preview, play } = await newShop();
    await play(plan().is(0, "created", "active"));
    const warningsOf = async (id) => (await preview("void", { id, reason: "Forged" })).warnings.join();
    expect(await warningsOf("sub_1")).toContain("Stripe goes on billing");
    expect(await warningsOf("pi_1")).not.toContain("billing");
  });

  it("says how the books take a void", async () => {
    const { preview } = await newShop();
    const { warnings } = await preview("void", { id: "pi_1", reason: "Forged" });
    expect(warnings.join()).toContain("The books will show its money as voided today");
  });

  it("assigns one waiting purchase, and dismisses another", async () => {
    const { change, play, points, view } = await newShop();
    const [owned, unowned] = [2, 3].map((n) => sale({ n, metadata: { sku: "pack-100" } }).completed);
    await play(owned, unowned);
    await change("assign", { id: "pi_2", account: "bob" });
    await change("dismiss", { ids: [unowned.id] });
    expect([await points("bob"), (await view("event", { id: unowned.id })).state]).toEqual([100, "dismissed"]);
  });

  it("pauses and resumes a receiver, dismisses its row, and resends by filter", async () => {
    // No dispatcher runs, so nothing is sent.
    const { change, preview, view, table } = await newShop({
      config: { notify: { shop: { url: "http://127.0.0.1:1/" } } },
    });
    const [{ id }] = (await view("rows")).items;
    const receiver = { kind: "notification", target: "shop" };
    const after = async (name, input) => change(name, input).then(() => view("row", { id }));
    expect(await after("disable", receiver)).toMatchObject({ isPaused: true });
    expect(await after("enable", receiver)).toMatchObject({ isPaused: false });
    expect(await preview("dismissRows", { ids: [id] })).not.toHaveProperty("offer");
    await move(table, await readRow(table, id), { state: "failed", dueAt: Date.now() });
    expect(await after("dismissRows", { ids: [id] })).toMatchObject({ state: "dismissed" });
    expect(await after("resend", { state: "dismissed", ...receiver })).toMatchObject({ state: "pending" });
  });

  it("reprices", async () => {
    const { change, deploy, points } = await newShop();
    await deploy({ catalog: { ...CATALOG, "pack-100": { credits: { points: 120 } } } });
    await change("reprice", { sku: "pack-100" });
    expect(await points("ann")).toBe(120);
  });

  it("finds the sales that were missed, and syncs them", async () => {
    const stripe = await startStripeApi();
    const { preview, change, points, bought } = await newShop({
      stripeBase: stripe.url,
      installedAt: (START - DAY) * 1000,
    });
    for (const { session, intent, charge } of [bought, pack(2, "bob"), pack(3, "cy")])
      stripe.holds([session, intent, charge]);
    const period = { since: instant(-DAY), until: instant(DAY), fix: true };
    expect((await preview("reconcile", period)).headline).toContain(": 1 agree, 2 differ.");
    await change("sync", { id: "cs_2" });
    expect((await change("reconcile", period)).headline).toContain(": 2 agree, 1 fixed, 0 differ.");
    expect([await points("bob"), await points("cy")]).toEqual([100, 100]);
  });
});

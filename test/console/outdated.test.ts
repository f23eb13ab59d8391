import { describe, expect, it } from "vitest";
import { readRow } from "../../lib/outbox/rows.js";
import { move } from "../../lib/outbox/transitions.js";
import { pack } from "../operations/context.js";
import { sale } from "../stories/cast.js";
import { CATALOG } from "../world.js";
import { useShops } from "./shop.js";

const newShop = useShops();

describe("a preview that is confirmed late", () => {
  it("does not reprice by a catalog that it did not show", async () => {
    const { preview, apply, deploy, whileDraining, points } = await newShop();
    const giving = (points) => deploy({ catalog: { ...CATALOG, "pack-100": { credits: { points } } } });
    await giving(120);
    const shown = await preview("reprice", { sku: "pack-100" });
    await giving(10);
    await expect(whileDraining(apply(shown))).rejects.toThrow("has changed since its preview");
    expect(await points("ann")).toBe(100);
  });

  it("does not resend a job that may have acted since", async () => {
    // No dispatcher runs, so nothing is sent.
    const handlers = { "purchase.paid": ({ data }) => ({ type: "job", key: data.purchaseId, job: "mail", data }) };
    const { preview, apply, view, table } = await newShop({ config: { handlers, jobs: { mail: async () => {} } } });
    const [{ id }] = (await view("rows")).rows;
    const becomes = async (state) => move(table, await readRow(table, id), { state, dueAt: Date.now() });
    await becomes("failed");
    const shown = await preview("resend", { ids: [id] });
    await becomes("held");
    await expect(apply(shown)).rejects.toThrow("has changed since its preview");
    expect((await readRow(table, id)).state).toBe("held");

    const warned = await preview("resend", { ids: [id] });
    expect(warned.warnings.join()).toContain("may have acted");
    expect((await apply(warned)).headline).toBe("Queued 1 row (1 held).");
  });

  it("replays and erases the events that it showed, and none that came since", async () => {
    const { preview, apply, play, whileDraining, view } = await newShop();
    const shown = [await preview("replay", { state: "processed" }), await preview("erase", { account: "ann" })];
    const later = pack(2, "ann").completed;
    await play(later);
    expect((await whileDraining(apply(shown[0]))).headline).toMatch(/^Replayed 1 event /);
    expect((await apply(shown[1])).headline).toBe("Erased 1 event and 0 outbox rows.");
    expect((await view("payload", { id: later.id })).note).toBeNull();
  });

  it("does not assign by force a purchase that has been granted since", async () => {
    const { preview, apply, change, play, points } = await newShop();
    await play(sale({ n: 2, metadata: { sku: "pack-100" } }).completed);
    const shown = await preview("assign", { id: "pi_2", account: "bob", force: true });
    await change("assign", { id: "pi_2", account: "cy" });
    await expect(apply(shown)).rejects.toThrow("has changed since its preview");
    expect([await points("bob"), await points("cy")]).toEqual([0, 100]);
  });

  it("does not void what somebody else has voided", async () => {
    const { preview, apply, change, play, whileDraining, view } = await newShop();
    // It has no account, so no balance tells that it has changed.
    await play(sale({ n: 2, metadata: { sku: "pack-100" } }).completed);
    const input = { id: "pi_2", reason: "Forged" };
    const shown = await preview("void", input);
    await change("void", input);
    expect((await whileDraining(apply(shown))).headline).toBe("Nothing to do: the payment pi_2 is void already.");
    expect((await view("journal")).changes).toHaveLength(1);
  });
});

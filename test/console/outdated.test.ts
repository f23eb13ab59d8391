import { describe, expect, it } from "vitest";
import { readRow } from "../../lib/outbox/rows.js";
import { move } from "../../lib/outbox/transitions.js";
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
    await expect(whileDraining(apply(shown))).rejects.toThrow("The deployed pack-100 has changed");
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
    await expect(apply(shown)).rejects.toThrow("has changed since this preview");
    expect((await readRow(table, id)).state).toBe("held");

    const warned = await preview("resend", { ids: [id] });
    expect(warned.warnings.join()).toContain("may have acted");
    expect((await apply(warned)).headline).toBe("Queued 1 row.");
  });

  it("does not void what somebody else has voided", async () => {
    const { preview, apply, change, play, whileDraining, view } = await newShop();
    // It has no account, so no balance tells that it has changed.
    await play(sale({ n: 2, metadata: { sku: "pack-100" } }).completed);
    const input = { id: "pi_2", reason: "Forged" };
    const shown = await preview("void", input);
    await change("void", input);
    expect((await whileDraining(apply(shown))).headline).toBe("pi_2 is void already.");
    expect((await view("journal")).changes).toHaveLength(1);
  });
});

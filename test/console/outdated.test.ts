import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { describe, expect, it } from "vitest";
import { CHANGES } from "../../lib/operations/changes.js";
import { readRow } from "../../lib/outbox/rows.js";
import { move } from "../../lib/outbox/transitions.js";
import { pack } from "../operations/context.js";
import { DAY, instant, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { CATALOG } from "../world.js";
import { useShops } from "./shop.js";

const newShop = useShops();

const giving = (points) => ({ catalog: { ...CATALOG, "pack-100": { credits: { points } } } });
const reason = "A ticket";
const SHOP = { kind: "notification", target: "shop" };
const PERIOD = { since: instant(-DAY), until: instant(DAY), fix: true };
const unknown = sale({ n: 2, metadata: { sku: "new" } }).completed;
const missed = pack(3, "cy");

async function failedRows({ view, table }) {
  const ids = (await view("rows")).items.map(({ id }) => id);
  for (const id of ids) await move(table, await readRow(table, id), { state: "failed", dueAt: Date.now() });
  return { ids };
}

const refundAtStripe = ({ stripe }) =>
  stripe.holds({ ...missed.charge, amount_refunded: 500 }, missed.refund(9, 500).data.object);
const deadLetter = ({ deadLetters: { client, url: QueueUrl } }, id) =>
  client.send(new SendMessageCommand({ QueueUrl, MessageBody: id, MessageGroupId: id, MessageDeduplicationId: id }));

/** For each change: how to come by its input, and what then happens behind the preview's back. */
const OUTDATING = {
  adjust: [
    () => ({ account: "ann", unit: "points", amount: "-80", reason }),
    ({ play, bought }) => play(bought.refund(9, 500)),
  ],
  assign: [() => ({ id: "pi_1", account: "bob", force: true }), ({ play, bought }) => play(bought.refund(9, 500))],
  entitle: [
    () => ({ account: "ann", entitlement: "pro", until: "30d" }),
    ({ change }) => change("entitle", { account: "ann", entitlement: "pro" }),
  ],
  erase: [() => ({ account: "ann" }), ({ change, bought }) => change("erase", { ids: [bought.completed.id] })],
  merge: [() => ({ from: "ann", into: "bob", force: true }), ({ play }) => play(pack(4, "ann").completed)],
  reprice: [
    ({ deploy }) => deploy(giving(120)).then(() => ({ sku: "pack-100" })),
    ({ change }) => change("void", { id: "pi_1", reason }),
  ],
  void: [() => ({ id: "pi_1", reason }), ({ change }) => change("assign", { id: "pi_1", account: "bob", force: true })],
  replay: [({ bought }) => ({ ids: [bought.completed.id] }), ({ change }, input) => change("replay", input)],
  dismiss: [
    ({ play }) => play(unknown).then(() => ({ ids: [unknown.id] })),
    ({ change }) => change("assign", { id: "pi_2", sku: "pack-100" }),
  ],
  redrive: [(shop) => deadLetter(shop, "a").then(() => ({ queue: "events" })), (shop) => deadLetter(shop, "b")],
  sync: [() => ({ id: "cs_3" }), refundAtStripe],
  reconcile: [() => PERIOD, refundAtStripe],
  resend: [failedRows, ({ change }, { ids }) => change("dismissRows", { ids })],
  dismissRows: [failedRows, ({ change }, { ids }) => change("resend", { ids })],
  enable: [({ change }) => change("disable", SHOP).then(() => SHOP), ({ change }) => change("enable", SHOP)],
  disable: [() => SHOP, ({ change }) => change("disable", SHOP)],
};

it.each(Object.keys(CHANGES))(
  "%s asks for a new preview, and writes nothing, once what it showed has changed",
  async (name) => {
    const stripe = await startStripeApi();
    const config = { notify: { shop: { url: "http://127.0.0.1:1/" } } };
    const shop = { ...(await newShop({ config, stripeBase: stripe.url, installedAt: (START - DAY) * 1000 })), stripe };
    for (const { session, intent, charge } of [shop.bought, missed]) stripe.holds([session, intent, charge]);
    const [inputOf, meanwhile] = OUTDATING[name];
    const input = await inputOf(shop);
    const { offer } = await shop.preview(name, input);
    await meanwhile(shop, input);
    const before = await shop.items();
    expect((await shop.ask("apply", { ticket: offer.ticket })).problem).toMatchObject({ isOutdated: true });
    expect(await shop.items()).toEqual(before);
  },
);

describe("a preview that is confirmed late", () => {
  it("is not outdated by a spend", async () => {
    const { preview, apply, change, whileDraining } = await newShop();
    const shown = await preview("void", { id: "pi_1", reason });
    await change("adjust", { account: "ann", unit: "points", amount: "-30", reason });
    expect((await whileDraining(apply(shown))).tables[0].rows[0].slice(1)).toEqual(["-100 points", "-30 (a debt)"]);
  });

  it("does not reprice by a catalog that it did not show", async () => {
    const { preview, apply, deploy, whileDraining, points } = await newShop();
    await deploy(giving(120));
    const shown = await preview("reprice", { sku: "pack-100" });
    await deploy(giving(10));
    await expect(whileDraining(apply(shown))).rejects.toThrow("has changed since its preview");
    expect(await points("ann")).toBe(100);
  });

  it("does not resend a job that may have acted since", async () => {
    // No dispatcher runs, so nothing is sent.
    const handlers = { "purchase.paid": ({ data }) => ({ type: "job", key: data.purchaseId, job: "mail", data }) };
    const { preview, apply, view, table } = await newShop({ config: { handlers, jobs: { mail: async () => {} } } });
    const [{ id }] = (await view("rows")).items;
    const becomes = async (state) => move(table, await readRow(table, id), { state, dueAt: Date.now() });
    await becomes("failed");
    const shown = await preview("resend", { ids: [id] });
    await becomes("held");
    await expect(apply(shown)).rejects.toThrow("has changed since its preview");
    expect((await readRow(table, id)).state).toBe("held");

    const warned = await preview("resend", { ids: [id] });
    expect(warned.warnings.join()).toContain("may have acted");
    expect((await apply(warned)).headline).toBe("Queued 1 row (before: 1 held).");
  });

  it("replays and erases the events that it showed, and none that came since", async () => {
    const { preview, apply, play, whileDraining, view } = await newShop();
    const shown = [await preview("replay", { state: "processed" }), await preview("erase", { account: "ann" })];
    const later = pack(2, "ann").completed;
    await play(later);
    expect((await whileDraining(apply(shown[0]))).headline).toMatch(/^Replayed 1 event /);
    expect(await apply(shown[1])).toMatchObject({
      headline: "Erased 1 event and 0 outbox rows.",
      warnings: [expect.stringContaining("More has come since the preview")],
    });
    expect((await view("payload", { id: later.id })).note).toBeUndefined();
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

import { describe, expect, it } from "vitest";
import { openBooks } from "../../lib/ledger/money.js";
import { moneyIn } from "../../lib/operations/books/money.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { scansOf } from "../../lib/sweeper/scan-list.js";
import { runScans } from "../../lib/sweeper/scans.js";
import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { FORMAT_1 } from "./format-1/release.js";
import { FORMAT_2 } from "./format-2/release.js";
import { putItems, useShops } from "./frozen.js";

const moneyOf = ({ table }, period = {}) => moneyIn({ table }, period);
const scan = ({ app }) => runScans(app, scansOf(app));

/** Runs `before` ahead of each call that the table's client makes. */
function intercept(world, before) {
  const { client } = world.app.table;
  const send = async (command, ...rest) => {
    await before(command);
    return client.send(command, ...rest);
  };
  return { ...world.app.table, client: Object.assign(Object.create(client), { send }) };
}

// The payments, and what was taken, refunded, disputed, voided and left.
describe.each([
  [1, FORMAT_1, [19, 23_000, 250, 0, 0, 22_750]],
  [2, FORMAT_2, [62, 260_000, 7400, 1000, 31_000, 220_600]],
])("the money of format %i", (_, release, known) => {
  const shops = useShops(release);
  const UPGRADE = release.FROZEN_AT + 1000;
  const old = release.frozen("payment#").find(({ data }) => {
    const { grant, facts } = JSON.parse(data);
    return grant?.account && grant.priceMinor > 300 && grant.lostMinor === 0 && !facts.refunds && !facts.heldMinor;
  });
  const id = old.pk.split("#")[1];
  const { currency } = JSON.parse(old.data).facts;
  const refundOf = (n, amount, created) => ({ id: `re_${n}`, object: "refund", payment_intent: id, amount, created });

  async function upgraded() {
    const world = await shops.upgraded();
    await storeRules(world.table, world.app.settings);
    return world;
  }

  it("is reported alike before the sweeper has booked it and after, and then with no scan", async () => {
    const world = await upgraded();
    const before = await moneyOf(world, { untilMs: UPGRADE });
    const sums = Object.entries(before).map(([code, { products, datedOutside, ...all }]) => [
      code,
      ...Object.values(all),
    ]);
    expect(sums).toEqual([["usd", ...known]]);
    expect(await world.items("money#")).toEqual([]);
    await scan(world);
    expect(await moneyOf(world)).toEqual(before);
    const written = await world.items("money#");

    world.advance(16 * 60_000);
    await scan(world);
    expect(await world.items("money#")).toEqual(written);
    const table = intercept(world, ({ input }) => expect(input.FilterExpression).toBeUndefined());
    expect(await moneyOf({ ...world, table }, { untilMs: UPGRADE })).toEqual(before);
  });

  it("keeps Stripe's dates, once, when a new refund overtakes the sweeper", async () => {
    const world = await upgraded();
    const before = await moneyOf(world, { untilMs: UPGRADE });
    let event = stripeEvent("refund.created", refundOf("late", 300, Math.floor(UPGRADE / 1000) - 5));
    const table = intercept(world, async ({ input }) => {
      if (!input.TransactItems || !event) return;
      await world.play(event);
      event = undefined;
    });
    await openBooks(table, world.app.settings, { kind: "payment", id });
    expect(event).toBeUndefined();
    await scan(world);
    expect(await moneyOf(world, { untilMs: UPGRADE })).toEqual(before);
    const since = await moneyOf(world, { sinceMs: UPGRADE });
    expect(since).toMatchObject({ [currency]: { payments: 0, takenMinor: 0, refundedMinor: 300 } });
    expect(Object.values(since[currency].datedOutside)).toEqual([-300]);
  });

  it("dates each of more refunds than a transaction holds", async () => {
    const world = await upgraded();
    const record = JSON.parse(old.data);
    const from = Math.ceil(UPGRADE / 1000) + 86_400;
    const refunds = Array.from({ length: 120 }, (_, n) => ({
      id: `re_${n}`,
      state: {
        value: { status: "succeeded", amountMinor: 1, holds: true },
        atSeconds: from + n,
        rank: 1,
        eventId: "e",
      },
    }));
    await putItems(world, [{ ...old, data: JSON.stringify({ ...record, facts: { ...record.facts, refunds } }) }]);
    await openBooks(world.table, world.app.settings, { kind: "payment", id });
    const period = { sinceMs: (from + 10) * 1000, untilMs: (from + 110) * 1000 };
    expect((await moneyOf(world, period))[currency]).toMatchObject({ refundedMinor: 100, datedOutside: {} });
    expect(await world.items("money#")).toHaveLength(121);
  });
});

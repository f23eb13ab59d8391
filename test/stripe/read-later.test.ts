import { describe, expect, it } from "vitest";
import { replay } from "../../lib/inbox/interventions.js";
import { DAY, instant, PACK, START, sale } from "../stories/cast.js";
import { thinEvent } from "../stripe-thin.js";
import { useWorlds } from "../world.js";
import { worldWithKey } from "./with-key.js";

// An event with no object is read from Stripe when its turn comes. By then the object may have moved on.

const newWorld = useWorlds();
const s = sale({ metadata: PACK });
const paidAt = async (world) => (await world.api("GET", "/v1/purchases/-?id=pi_1")).body.paidAt;

describe.each([
  [
    "a bank debit",
    s.ofSession("completed", 1, { payment_status: "unpaid" }),
    s.ofSession("async_payment_succeeded", 4 * DAY),
  ],
  ["a hold", s.ofCharge("succeeded", 1, { captured: false, amount_captured: 0 }), s.ofIntent("succeeded", 4 * DAY)],
])("%s whose first event is read after the money came", (_, started, paid) => {
  const held = [s.session, s.intent, s.charge];
  const config = { grantsFrom: instant(2 * DAY) };

  it.each([
    ["first", [thinEvent(started), paid]],
    ["last", [paid, thinEvent(started)]],
  ])("is paid on that later day, and so after the cut-over, if it is read %s", async (_, events) => {
    const { world, points } = await worldWithKey(newWorld, held, { config });
    for (const event of events) await world.play(event);
    expect([await paidAt(world), await points()]).toEqual([instant(4 * DAY), 100]);
  });

  it("keeps its date when that event is replayed with its object as it was read", async () => {
    const { world, points } = await worldWithKey(newWorld, held, { config });
    const thin = thinEvent(started);
    for (const event of [paid, thin]) await world.play(event);
    await replay(world.app, thin.id);
    await world.drain();
    expect((await world.row(thin)).replayedAt).toBeDefined();
    expect([await paidAt(world), await points()]).toEqual([instant(4 * DAY), 100]);
  });
});

it("a card sale that only a thin event tells of is paid at that event, and not when its Session was opened", async () => {
  const { world } = await worldWithKey(newWorld, [s.session]);
  await world.play(thinEvent(s.ofSession("completed", 600)));
  expect(await paidAt(world)).toBe(instant(600));
});

it.each([
  ["with the capture is the released part", 0, 100],
  ["a day later is a refund", DAY, 34],
])("600 of 1,000 are captured, and that event is read late: 400 going back %s", async (_, seconds, left) => {
  const part = sale({ metadata: PACK, intent: { amount_received: 600 } });
  const refund = { ...part.refund(seconds, 400).data.object, created: START + seconds };
  const charge = { ...part.charge, amount_captured: 600, amount_refunded: 400 };
  const { world, points } = await worldWithKey(newWorld, [charge, refund]);
  await world.play(part.succeeded, thinEvent(part.ofCharge("captured", 0)));
  expect(await points()).toBe(left);
});

it.each([
  ["a day after a capture that Stripe does not date is a refund", null, DAY, 34],
  ["with such a capture is the released part", null, 0, 100],
  ["with a capture on the third day is the released part", 3 * DAY, 3 * DAY, 100],
  ["a day after a capture on the third day is a refund", 3 * DAY, 4 * DAY, 34],
])("only a late `charge.succeeded` shows that 600 of 1,000 were captured: 400 %s", async (_, captured, at, left) => {
  const part = sale({ metadata: PACK, intent: { amount_received: 600 } });
  const refund = { ...part.refund(at, 400).data.object, created: START + at };
  const moved = { id: "txn_1", object: "balance_transaction", created: START + captured };
  const charge = { ...part.charge, amount_captured: 600, amount_refunded: 400, balance_transaction: "txn_1" };
  const { world, points } = await worldWithKey(newWorld, [charge, refund, ...(captured ? [moved] : [])]);
  await world.play(part.unpaid("amount_capturable_updated", 0, "requires_capture"));
  await world.play(thinEvent(part.ofCharge("succeeded", 0)));
  expect(await points()).toBe(left);
});

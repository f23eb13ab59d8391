import { describe, expect, it } from "vitest";
import { redrive } from "../../../lib/local/event-source.js";
import { resendRow } from "../../../lib/outbox/resend.js";
import { enableTarget } from "../../../lib/outbox/switches.js";
import { DAY, instant, START, sale } from "../../stories/cast.js";
import { month, PRO, renewed, subscriber, unused, YEARLY } from "../../stories/plans.js";
import { expectCleanAudit, expectRestFinished, pointsOf, useShops } from "../frozen.js";
import { FORMAT_2 } from "./release.js";
import { CATALOG } from "./shop.js";

const { FROZEN_AT, frozen } = FORMAT_2;
const { upgraded } = useShops(FORMAT_2);
const PAST_LEASE_MS = 41_000;
const HOUR = 3600;
const END = FROZEN_AT / 1000 - START;

const refundOf = (name, amount) => sale({ n: name }).refund(END + 1, amount, "succeeded", "z");
const planOf = (account) =>
  subscriber({ id: `sub_${account}`, customer: `cus_${account}`, metadata: { account_id: account } });

/** What is left, and then each part of it that expires, with its day. */
async function creditsOf(world, account) {
  const { balances, expiring } = (await world.api("GET", `/v1/accounts/-?id=${account}`)).body;
  const parts = expiring.filter(({ unit }) => unit === "points");
  return [balances.points, ...parts.map(({ amount, expiresAt }) => `${amount} ${expiresAt.slice(0, 10)}`)];
}

describe("what the release left unfinished", () => {
  it("is finished: queued, dead and waiting events", async () => {
    const world = await upgraded({ messages: true });
    world.advance(PAST_LEASE_MS);
    await world.drain();
    expect(await pointsOf(world, "received", "processing", "retrying", "dead")).toEqual([100, 100, 100, 0]);

    expect(await redrive(world.deadLetters, world.queue)).toBe(1);
    await world.api("PUT", "/v1/accounts/-/customers/cus_waiting?id=late");
    await world.drain();
    expect(await pointsOf(world, "dead", "late", "waiting")).toEqual([100, 100, 0]);

    await expectRestFinished(world, CATALOG);
  });

  it("is sent: each unsent row once, with the release's webhook-id and body", async () => {
    const world = await upgraded({ messages: true });
    const rowsIn = (...states) => frozen("outbox#").filter(({ state }) => states.includes(state));
    const calls = (list) => list.map(({ id, body }) => `${id} ${body}`).sort();
    const expectSent = (...states) => expect(calls(world.seen.splice(0))).toEqual(calls(rowsIn(...states)));

    world.advance(PAST_LEASE_MS);
    await world.send();
    expectSent("pending");
    await world.after(101);
    expectSent("sending", "retrying");
    await enableTarget(world.app, { kind: "notification", target: "crm" });
    await world.send();
    expectSent("paused");
    for (const { id } of rowsIn("failed", "held")) await resendRow(world.app, id);
    await world.send();
    expectSent("failed", "held");
  });

  it("ends as a hold should: what returns goes back to its lot, or expires if that has", async () => {
    const world = await upgraded();
    const end = async (amount, how, body) => {
      const { id } = frozen("hold#").find((hold) => hold.amount === amount);
      expect((await world.api("POST", `/v1/holds/${id}/${how}`, { body })).status).toBe(200);
      return creditsOf(world, "holder");
    };
    expect(await end(60, "capture", { amount: 20 })).toEqual([60]);
    expect(await end(130, "release")).toEqual([190, "100 2025-08-13"]);
    world.at(instant(END + 3 * DAY));
    expect(await creditsOf(world, "holder")).toEqual([100]);
    await expectCleanAudit(world);
  });
});

describe("what the release granted", () => {
  it("goes back with a refund, less what has expired or gone back before", async () => {
    const world = await upgraded();
    // The release knew the invoice, and not yet its payment.
    await world.play(sale({ n: "invoiced_1", time: 60 }).succeeded);
    const REFUNDS = [
      ["shared", { shared_2: 800 }, [85, "85 2025-11-28"]],
      ["lasting", { lasting_2: 700 }, [120]],
      // Only the 30 that were spent are owed.
      ["closed", { closed_1: 500, closed_2: 1000 }, [-30]],
      ["voided", { voided_1: 1000 }, [70, "70 2025-11-28"]],
      ["unvoided", { unvoided_1: 250 }, [75, "75 2025-11-28"]],
      ["repriced", { repriced_1: 500 }, [46, "46 2025-11-28"]],
      ["redated", { redated_1: 500 }, [25, "25 2025-09-29"]],
      ["pending-dates", { "pending-dates_1": 500 }, [25, "25 2025-09-29"]],
      ["pending", { pending_2: 1000 }, [30, "30 2025-11-28"]],
      ["moved", { moved_1: 1000 }, [0]],
      ["invoiced", { invoiced_1: 500 }, [50, "50 2025-11-28"]],
      ["overdue", { overdue_1: 1000 }, [60]],
      ["credited", { credited_3: 2400 }, [0]],
      ["upgraded", { upgraded_4: 6750 }, [400, "400 2025-09-01"]],
      ["upgraded-lasting", { "upgraded-lasting_4": 6750 }, [1500]],
      ["pending-year", { "pending-year_1": 30_000 }, [0]],
    ];
    for (const [account, refunds, credits] of REFUNDS) {
      await world.play(Object.entries(refunds).map(([name, amount]) => refundOf(name, amount)));
      expect.soft(await creditsOf(world, account), account).toEqual(credits);
    }

    // June's 120 were spent, and 350 of the year. The tied bonus goes with its purchase, and the other two stay.
    await world.play(refundOf("monthly_1", 3000), refundOf("yearly_1", 27_500), refundOf("bonus_1", 750));
    expect(await pointsOf(world, "monthly", "yearly", "bonus")).toEqual([420 - 120, 100 - 350, 5 + 8 - 12]);
    await expectCleanAudit(world);

    world.at(instant(month(16)));
    expect(await pointsOf(world, "pending-year", "shared", "lasting", "closed")).toEqual([0, 0, 120, -30]);
    await expectCleanAudit(world);
  });

  it("comes back with a won dispute, on its own date", async () => {
    const world = await upgraded();
    await world.play(sale({ n: "disputed_1" }).dispute(END + 1, "closed", "won"));
    expect(await creditsOf(world, "disputed")).toEqual([5, "5 2025-11-28"]);
    await expectCleanAudit(world);
  });

  it("is spent soonest expiry first, and ends with the next renewal", async () => {
    const world = await upgraded();
    const spend = { body: { unit: "points", amount: 380 }, headers: { "idempotency-key": "new" } };
    await world.api("POST", "/v1/accounts/-/spend?id=yearly", spend);
    expect(await creditsOf(world, "yearly")).toEqual([70, "70 2025-11-28"]);

    world.at(instant(month(3) + HOUR));
    const renew = async (account, price = "price_pro") => {
      const [plan, september] = [planOf(account), renewed({ ...PRO, price }, 3)];
      await world.play(plan.updated(month(3), september), plan.bill(`${account}_9`, month(3), [september]).paid);
      return creditsOf(world, account);
    };
    expect(await renew("monthly")).toEqual([500, "500 2025-10-01"]);
    expect(await renew("debtor")).toEqual([200, "200 2025-10-01"]);
    expect(await renew("rollover", "price_rollover")).toEqual([600, "300 2025-10-01", "300 2025-11-01"]);
    expect(await renew("upgraded-lasting", "price_plus")).toEqual([4625]);
    expect(await renew("voided-plan")).toEqual([0]);
    await expectCleanAudit(world);
  });

  it("is handed back from the months that are still to come", async () => {
    const world = await upgraded();
    // Seven months go back. A refund took May before, so October goes in its place.
    await world.play(
      planOf("yearly").bill("yearly_9", END, [unused(YEARLY, month(5))], { amount_paid: 0, amount_due: 0 }).paid,
    );
    world.at(instant(month(3) + 2 * DAY));
    expect(await pointsOf(world, "yearly")).toEqual([600]);
    world.at(instant(month(4) + 2 * DAY));
    expect(await creditsOf(world, "yearly")).toEqual([100, "100 2025-11-28"]);
    await expectCleanAudit(world);
  });
});

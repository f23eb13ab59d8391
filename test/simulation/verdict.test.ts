import { expect, test } from "vitest";
import { historyOf } from "./explore.js";
import { plainSale } from "./plain-sale.js";
import { DAY, MINUTE } from "./scheduler.js";
import { simulate } from "./simulate.js";

// Histories whose right ending is easy to misjudge.

const act = (does, atMs, amount = 0) => ({ does, from: "the start", atMs, account: "ann", amount });
const change = (plan, gapMs) => ({ to: "another plan", gapMs, plan, days: 0, billed: "now" });
const subscriber = (fields, actions = []) => {
  const story = { kind: "subscription", startMs: 0, account: "ann", namedBy: "metadata", opening: "active" };
  const plan = { plans: "lasting", plan: 0, quantity: 1, reversals: [] };
  return plainSale({ stories: [{ ...story, ...plan, ...fields }], actions });
};

test.each([
  [
    "an upgrade hands back a void month whose plan has been raised since",
    subscriber({ changes: [change(0, 2 * MINUTE)] }, [act("edit", MINUTE), act("void", 3 * MINUTE, 1)]),
  ],
  [
    "a plan is sold under each of two catalogs",
    subscriber({ changes: [{ to: "renewal", gapMs: 0 }] }, [act("edit", MINUTE)]),
  ],
  [
    "a downgrade hands back time that was never paid for",
    subscriber({ opening: "bounced", plan: 1, changes: [change(0, MINUTE)] }),
  ],
  [
    "the credit for a void year pays for a renewal",
    subscriber({ plan: 2, changes: [change(1, MINUTE), { to: "renewal", gapMs: 0 }] }, [act("void", 2 * MINUTE, 1)]),
  ],
  [
    "an order that was paid twice is voided by its own id",
    plainSale({ sale: { order: "twice" }, actions: [act("void", MINUTE)] }),
  ],
  [
    "a pass is refunded after it has expired",
    plainSale({
      sale: { sku: "pass", reversals: [{ statuses: ["refund", "succeeded"], percent: 100, gapMs: 4 * DAY }] },
    }),
  ],
  ["a refund of one subscription pays out the balance that another left", historyOf(8447)],
  ["unpaid time is handed back before a catalog edit, and bought again after it", historyOf(8456)],
])("every check holds when %s", { timeout: 60_000 }, async (_, history) => {
  await expect(simulate(history)).resolves.toMatchObject({ events: expect.any(Number) });
});

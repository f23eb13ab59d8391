import { expect, test } from "vitest";
import { DAY } from "../shops/stripe/prices.js";
import { MINUTE } from "./scheduler.js";
import { simulate } from "./simulate.js";

const act = (does, minutes, amount = 0) => ({ does, atMs: minutes * MINUTE, account: "ann", amount });
const story = (steps, actions = [], fields = {}) => ({
  seed: 1,
  shop: {},
  givesBonuses: true,
  steps,
  actions,
  ...fields,
});
const subscribe = (plan, at = 0) => ({ at, does: "subscribe", plan });
const change = (plan, at) => ({ at, does: "change", plan });
const BOUNCES = { at: 0, does: "pay by", method: "bouncing debit" };
const FREE = { at: 0, does: "coupon", percentOff: 100 };
const EXPIRING = { terms: { pack: { expires: { days: 2 } } } };

// Histories whose right ending is easy to misjudge.
test.each([
  [
    "an upgrade hands back a void month whose plan has been raised since",
    story([subscribe("pro"), change("team", 120)], [act("edit", 1), act("void", 3, 1)]),
  ],
  ["a plan is sold under each of two catalogs", story([subscribe("pro"), { at: 32 * DAY }], [act("edit", 1)])],
  ["a downgrade hands back time that was never paid for", story([BOUNCES, subscribe("team"), change("pro", 6 * DAY)])],
  [
    "the credit for a void year pays for a renewal",
    story([subscribe("pro_year"), change("team", 60), { at: 32 * DAY }], [act("void", 2, 1)]),
  ],
  [
    "a downgrade hands back a paid month that follows a void one",
    story([subscribe("team"), change("pro", 40 * DAY)], [act("void", 2, 1)]),
  ],
  [
    "one invoice of a void subscription is restored by itself",
    story([subscribe("pro")], [act("void", 1), act("void and undo", 1, 1)]),
  ],
  [
    "an order that was paid twice is voided by its own id",
    story([{ at: 0, does: "buy", order: "twice" }], [act("void", 1)]),
  ],
  [
    "a pack is refunded after it has expired",
    story(
      [
        { at: 0, does: "buy" },
        { at: 4 * DAY, does: "refund" },
      ],
      [],
      EXPIRING,
    ),
  ],
  [
    "nearly all of a sale is charged back",
    story([
      { at: 0, does: "buy" },
      { at: 9, does: "charge back", share: 0.97 },
    ]),
  ],
  [
    "a refund of one subscription pays out the balance that another left",
    story([subscribe("pro"), subscribe("team_year"), change("pro", 60), { at: 99, does: "refund", nth: 1 }]),
  ],
  [
    "unpaid time is handed back before a catalog edit, and bought again after it",
    story(
      [
        BOUNCES,
        subscribe("pro"),
        { at: 1, does: "pay by" },
        change("team", 11 * DAY),
        change("max", 12 * DAY),
        change("pro", 13 * DAY),
      ],
      [act("edit", 11.5 * 24 * 60)],
    ),
  ],
  [
    "nearly all of an invoice is charged back, and its payment's own event is lost",
    story([subscribe("pro"), { at: 9, does: "charge back", share: 0.97 }], [], { deliveries: [{ as: "dropped" }] }),
  ],
  [
    "a credit note shares its second with a downgrade that starts with its balance",
    story(
      [
        subscribe("team"),
        { at: 9, does: "credit note", share: 0.3, toCard: 0.5 },
        change("pro", 9),
        { at: 99, does: "use the balance" },
      ],
      [],
      { shop: { hasKey: true } },
    ),
  ],
  [
    "a credit note shares its second with a declined upgrade that uses its balance, and with the switch back",
    story(
      [
        subscribe("pro"),
        { at: DAY, does: "pay by", method: "declined card" },
        { at: DAY, does: "credit note" },
        change("pro_year", DAY),
        change("pro", DAY),
        { at: DAY + 600, does: "use the balance" },
      ],
      [],
      { shop: { hasKey: true } },
    ),
  ],
  [
    "an upgrade is credited, half of it to the card, in the second of the switch back",
    story(
      [
        subscribe("pro"),
        change("team", 0),
        { at: 9, does: "credit note", toCard: 0.5 },
        change("pro", 9),
        { at: 99, does: "use the balance" },
      ],
      [],
      { shop: { hasKey: true } },
    ),
  ],
  [
    "classic billing credits a plan that it never billed, which pays the renewals",
    story([subscribe("pro"), { ...change("max", 9), proration: "none" }, change("team", 99), { at: 40 * DAY }], [], {
      shop: { mode: "classic" },
    }),
  ],
  [
    "the buyer then changes to a third plan, which that credit pays too",
    story(
      [
        subscribe("pro"),
        { ...change("max", 9), proration: "none" },
        change("team", 99),
        change("pro_quarter", 200),
        { at: 100 * DAY },
      ],
      [],
      { shop: { mode: "classic" } },
    ),
  ],
  [
    "two first debits bounce, and the credit for one's unused time pays the other's renewal",
    story([BOUNCES, subscribe("pro"), subscribe("team"), change("pro", 600), { at: 40 * DAY }]),
  ],
  [
    "a Session lowers the quantity, on a clock that is behind",
    story([{ at: 0, does: "buy", namedBy: "rivals" }], [], { seed: 8802, shop: { byCustomer: true }, skewMs: 1000 }),
  ],
  [
    "an upgrade is free under a coupon that began after the month was paid",
    story([subscribe("pro"), { at: 9, does: "coupon", percentOff: 100 }, change("team", 10 * DAY)]),
  ],
  [
    "an order's second debit is still under way",
    story([{ at: 0, does: "buy", paidBy: "debit", order: "twice", gap: 50 }, { at: 120 }]),
  ],
  [
    "a month that was credited to a balance that is spent is refunded too, which takes the next month",
    story([
      subscribe("pro"),
      { at: 9, does: "credit note" },
      { at: 99, does: "use the balance" },
      { at: 32 * DAY, does: "refund", nth: 2 },
    ]),
  ],
  [
    "a void month is credited to the balance, which pays the next, and is then charged back",
    story(
      [subscribe("pro"), { at: 600, does: "credit note" }, { at: 32 * DAY, does: "charge back" }],
      [act("void", 2, 1)],
    ),
  ],
  [
    "a month that was handed back and credited to the balance is nearly all charged back too",
    story(
      [
        subscribe("pro"),
        change("max", DAY),
        { at: DAY + 1, does: "credit note", nth: 1 },
        { at: DAY + 9, does: "charge back" },
        { at: DAY + 600, does: "charge back", share: 0.97 },
      ],
      [],
      { shop: { hasKey: true } },
    ),
  ],
  ["a plan change bills nothing, as its month did", story([FREE, subscribe("pro"), change("team", DAY)])],
  ["that month is void", story([FREE, subscribe("pro"), change("team", DAY)], [act("void", 2, 1)])],
])("every check holds when %s", { timeout: 60_000 }, async (_, history) => {
  await expect(simulate(history)).resolves.toMatchObject({ events: expect.any(Number) });
});

test.each([
  ["the buyer gains", { pro: { plus: 2 } }],
  ["the buyer loses", { pro: { plus: -2 } }],
  ["is locked out", { pro: { isGone: true } }],
  ["too few last", { pro: { expires: { days: 20 } } }],
])("the check %j fails if the deployed catalog has %j", async (check, terms) => {
  await expect(simulate(story([subscribe("pro")]), { terms, muted: ["model"] })).rejects.toMatchObject({ check });
});

test("the report counts once a spend whose clock is ahead of the catch-up that drew it", {
  timeout: 60_000,
}, async () => {
  const rush = { ...act("rush", 120, 60), job: { timeoutSeconds: 1, takesMs: 0, ends: "forget" } };
  const history = story([{ at: 0, does: "buy", pack: "bulk", paidBy: "free" }], [rush], { skewMs: 1000 });
  for (let seed = 1; seed <= 12; seed++) await simulate({ ...history, seed });
});

import { describe, expect, it } from "vitest";
import { importFile } from "../../lib/operations/books/import/import.js";
import { audit } from "../../lib/operations/verify/audit/audit.js";
import { DAY, instant, START } from "../stories/cast.js";
import { FROM_BALANCE, HALFWAY, month, PRO, remaining, renewed, subscriber, unused, YEARLY } from "../stories/plans.js";
import { startStripeApi } from "../stripe-api.js";
import { useOperatedWorlds } from "./context.js";

// A year of Pro was paid in month 0, and paidonce takes over ten days into month 5. So six months are left to grant.

const newWorld = useOperatedWorlds();
const CUT_OVER = month(5) + 10 * DAY;
const catalog = {
  pro: { prices: ["price_pro", "price_pro_year"], credits: { points: 100 }, every: "month", entitlements: ["pro"] },
  team: { prices: ["price_team_year"], credits: { points: 400 }, every: "month", entitlements: ["team"] },
};
const TEAM_YEAR = { ...YEARLY, price: "price_team_year", amount: 120_000 };
const s = subscriber();
const year = s.bill(1, 0, [YEARLY]);
const heldOf = (bill) => [bill.invoice, bill.link, bill.intent, bill.charge];
const upgradeAt = (seconds) => s.bill(2, seconds, [unused(YEARLY, seconds), remaining(TEAM_YEAR, seconds)]);

async function shopWith(held, config = { grantsFrom: instant(CUT_OVER) }) {
  const api = await startStripeApi();
  api.holds(s.objectOn(YEARLY), held);
  const world = await newWorld({ stripeBase: api.url, config: { catalog, ...config } });
  let now = (START + CUT_OVER + 60) * 1000;
  world.app.now = () => now++;
  return Object.assign(world, {
    stripe: api,
    adopt: () => world.make("sync", { subscriptions: true }),
    dryRun: () => world.plan("sync", { subscriptions: true }),
    on(seconds) {
      now = (START + seconds) * 1000;
    },
    async expectInTheEnd(points) {
      now = (START + month(13)) * 1000;
      expect(await world.points("ann")).toBe(points);
      const [found, counts] = [[], { accounts: 0, entries: 0, records: 0, busy: 0 }];
      for await (const each of audit({ table: world.table, rules: world.app.settings, counts })) found.push(each);
      expect(found).toEqual([]);
    },
  });
}

describe("sync --subscriptions", () => {
  it("shows its totals, then grants each month after the cut-over when it begins, once", async () => {
    const shop = await shopWith(heldOf(year));
    const plan = await shop.dryRun();
    expect(plan.data).toMatchObject({ found: 1, invoices: 1, units: { points: 600 } });
    expect(plan.data.accounts).toMatchObject([{ account: "ann", credits: { points: 600 }, gains: ["pro"] }]);
    expect(plan.notes).toEqual(["In all: +600 points to come."]);
    expect(await shop.items("account#")).toEqual([]);

    const changesIn = ({ tables }) => tables[0].rows.map((row) => row.slice(1));
    expect(changesIn(plan)).toEqual([["+600 points to come", "0", "0, and 600 to come"], ["gains pro"]]);
    expect(changesIn(await shop.adopt())).toEqual([["+600 points to come", "0, and 600 to come"], ["gained pro"]]);
    expect(await shop.account("ann")).toMatchObject({ entitlements: ["pro"] });
    expect(await shop.points("ann")).toBe(0);
    shop.on(month(6));
    expect(await shop.points("ann")).toBe(100);
    expect((await shop.dryRun()).data.units).toEqual({});
    await shop.adopt();
    await shop.play(year.paid, year.link);
    await shop.expectInTheEnd(600);
  });

  it("adds nothing to what Stripe's own events have granted", async () => {
    const shop = await shopWith(heldOf(year));
    await shop.play(year.paid, s.created(YEARLY));
    await shop.adopt();
    await shop.expectInTheEnd(600);
  });

  it("counts a refund that the previous system saw, and one that comes later", async () => {
    const quarter = year.refund(DAY, 7500);
    const shop = await shopWith([...heldOf(year), year.total(DAY, 7500), quarter]);
    expect((await shop.dryRun()).data.units).toEqual({ points: 300 });
    await shop.adopt();
    const rest = year.refund(CUT_OVER + DAY, 22_500, "succeeded", "b");
    shop.stripe.holds(rest);
    await shop.play(rest);
    await shop.expectInTheEnd(0);
  });

  it("counts an upgrade from before the cut-over", async () => {
    const shop = await shopWith([...heldOf(year), ...heldOf(upgradeAt(month(2))), s.objectOn(TEAM_YEAR)]);
    expect((await shop.dryRun()).data).toMatchObject({ invoices: 2, units: { points: 2400 } });
    await shop.adopt();
    await shop.expectInTheEnd(2400);
  });

  it.each(["before", "after"])("ends right if a later hand-back arrives %s it", async (order) => {
    const shop = await shopWith(heldOf(year));
    shop.on(month(9) + 60);
    if (order === "after") await shop.adopt();
    await shop.play(s.created(YEARLY), s.bill(2, month(9), [unused(YEARLY, month(9))], FROM_BALANCE).paid);
    if (order === "before") await shop.adopt();
    await shop.expectInTheEnd(300);
  });

  it("adopts a running month and grants nothing for it, and leaves ended and foreign invoices alone", async () => {
    const running = s.bill(3, month(5), [{ ...PRO, from: month(5), to: month(6) }]);
    const foreign = s.bill(4, HALFWAY, [{ ...YEARLY, price: "price_other_year" }]);
    const shop = await shopWith([s.bill(2, 0, [PRO]), running, foreign].flatMap(heldOf));
    expect((await shop.dryRun()).data).toMatchObject({ invoices: 1, units: {} });
    expect(shop.stripe.calls).toEqual(["/v1/subscriptions", "/v1/invoices"]);
    await shop.adopt();
    expect((await shop.items("invoice#")).map(({ pk }) => pk)).toEqual(["invoice#in_3"]);
    await shop.expectInTheEnd(0);
  });

  it("says what its totals leave out, and grants that when the customer is linked", async () => {
    const guest = subscriber({ metadata: {} });
    const shop = await shopWith([guest.objectOn(YEARLY), ...heldOf(guest.bill(1, 0, [YEARLY]))]);
    expect((await shop.dryRun()).warnings).toEqual([expect.stringContaining("leave out 1 invoice")]);
    await shop.adopt();
    await shop.api("PUT", "/v1/accounts/-/customers/-?id=ann&customer=cus_1");
    await shop.drain();
    await shop.expectInTheEnd(600);
  });

  it("adopts no invoice without a cut-over", async () => {
    const shop = await shopWith(heldOf(year), {});
    expect((await shop.adopt()).data).toMatchObject({ found: 1, invoices: 0 });
    await shop.expectInTheEnd(0);
  });
});

it("an imported allowance that names its subscription waits for the renewal, and ends with it", async () => {
  const [running, next] = [renewed(PRO, 5), renewed(PRO, 6)];
  const pro = { ...catalog.pro, expires: { periods: 1 } };
  const held = [s.objectOn(running), ...heldOf(s.bill(1, month(5), [running]))];
  const shop = await shopWith(held, { catalog: { pro }, grantsFrom: instant(CUT_OVER) });
  await shop.adopt();
  const bytes = Buffer.from(`account,unit,amount,expires_at,subscription\nann,points,40,${instant(month(6))},sub_1\n`);
  await (await importFile(shop.context, { bytes, rate: 1000 })).apply(() => {});

  shop.on(month(6) + 60);
  expect(await shop.points("ann")).toBe(40);
  await shop.play(s.updated(month(6), next));
  shop.on(month(6) + 5 * DAY);
  expect(await shop.points("ann")).toBe(40);
  await shop.play(s.bill(2, month(6), [next]).paid);
  expect(await shop.points("ann")).toBe(100);
});

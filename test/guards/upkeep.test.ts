import { readDeployment, storeStripeAccount } from "../../lib/aws/deployment.js";
import { buildReport } from "../../lib/operations/books/report.js";
import { sweepErasures } from "../../lib/operations/correct/erase/background.js";
import { repostLost } from "../../lib/operations/recover/restore/repost.js";
import { mendAccounts } from "../../lib/operations/verify/mend/mend.js";
import { scansOf } from "../../lib/sweeper/scan-list.js";
import { isScanDone, runScans } from "../../lib/sweeper/scans.js";
import { allItems } from "../../lib/testing/sandbox.js";
import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { monthStart, TRADE_CATALOG, trade } from "../operations/books/trade.js";
import { pack } from "../operations/context.js";
import { deployedOn, overwrite, remove, run } from "../operations/incident.js";
import { FORMAT_1 } from "../releases/format-1/release.js";
import { useShops } from "../releases/frozen.js";
import { before, JUNE, testRaces, updating, useRacingShops, writing } from "./races.js";

const newShop = useRacingShops();
const { upgraded } = useShops(FORMAT_1);

const erasure = async (shop, method) => (await shop.api(method, "/v1/accounts/-/erasure?id=ann")).body;
const lostOf = async (shop, id) => (await shop.api("GET", `/v1/purchases/-?id=${id}`)).body.lostMinor;

/** A refund comes just before the sweeper's scan of this name writes a record of an earlier release. */
const refundDuringScan = (name) => async (guarded) => {
  const world = guarded(await upgraded());
  const { pk, data } = FORMAT_1.frozen("payment#").find(({ data }) => {
    const { grant, facts } = JSON.parse(data);
    return grant?.account && grant.lostMinor === 0 && !facts.refunds && !facts.orderId;
  });
  const id = pk.split("#")[1];
  const refund = { id: "re_late", object: "refund", payment_intent: id, amount: 300, status: "succeeded" };
  const { currency } = JSON.parse(data).facts;
  before(world, writing(pk), () => world.play(stripeEvent("refund.created", { ...refund, currency })));
  const scans = scansOf(world.app).filter((scan) => scan.prefix === "payment#" && name.test(scan.name));
  await runScans(world.app, scans);
  return lostOf(world, id);
};

async function restore(guarded) {
  const old = await newShop();
  const backup = await allItems(old.table);
  await old.play(pack(1, "ann").completed);
  const restored = guarded(await deployedOn(newShop, old, backup));
  const plan = () => repostLost(restored.context, { fromTable: old.table.name, rate: 1000 });
  const isOpen = async () => (await readDeployment(restored.table)).tableName === restored.table.name;
  return { old, restored, plan, isOpen };
}
const applied = (plan) => plan.apply(() => {}).catch(() => {});

testRaces([
  {
    guard: "the version under a purchase's listing",
    prevents: "the sweeper undoing a refund",
    removes: ["payment#"],
    results: [300, 0],
    play: refundDuringScan(/rows/),
  },
  {
    guard: "the version under the opening of old books",
    prevents: "the sweeper undoing a refund",
    removes: ["payment#"],
    results: [300, 0],
    play: refundDuringScan(/money/),
  },
  {
    guard: "the scans' revision",
    prevents: "a stalled sweeper taking a finished scan back",
    removes: ["sweeper#scans"],
    results: [true, false],
    async play(guarded) {
      const shop = guarded(await newShop());
      const pass = () => runScans(shop.app, [{ name: "any", prefix: "account#", visit: async () => {} }]);
      const finish = () =>
        pass()
          .then(() => shop.at(JUNE(2)))
          .then(pass);
      before(shop, writing("sweeper#scans"), finish);
      await pass();
      return isScanDone(shop.table, "any");
    },
  },
  {
    guard: "a close's time",
    prevents: "an account's latest close giving way to an older one",
    removes: ["closes#"],
    results: [[monthStart(2)], [monthStart(1)]],
    async play(guarded) {
      const shop = guarded(await newShop(JUNE(1), { timeZone: "UTC", catalog: TRADE_CATALOG }));
      await trade(shop, { until: 3, buyers: 1 });
      const report = (n) => buildReport(shop.context, { sinceMs: monthStart(n), untilMs: monthStart(n + 1) });
      before(shop, writing("closes#"), () => report(1));
      await report(0);
      return [...new Set((await shop.items("closes#")).map(({ at }) => at))];
    },
  },
  {
    guard: "an erasure's revision",
    prevents: "a new request being finished by the search before it",
    removes: ["erasure#"],
    results: ["pending", "done"],
    async play(guarded) {
      const shop = guarded(await newShop());
      await shop.play(pack(1, "ann").completed);
      await erasure(shop, "POST");
      before(shop, updating("erasure#", "finishedAt"), () =>
        shop.play(pack(2, "ann").completed).then(() => erasure(shop, "POST")),
      );
      await sweepErasures(shop.app);
      return (await erasure(shop, "GET")).state;
    },
  },
  {
    guard: "the version under erased metadata",
    prevents: "an erasure undoing a refund",
    removes: ["payment#"],
    results: [400, 0],
    async play(guarded) {
      const shop = guarded(await newShop(JUNE(1), { forwardMetadata: ["mail"] }));
      const { completed, refund } = pack(1, "ann", { mail: "ann@example.com" });
      await shop.play(completed);
      before(shop, writing("payment#"), () => shop.play(refund(9, 400)));
      await erasure(shop, "POST");
      await sweepErasures(shop.app);
      return lostOf(shop, "pi_1");
    },
  },
  {
    guard: "the journal's row",
    prevents: "an outcome being listed with no change to it",
    removes: ["journal"],
    results: [0, 1],
    async play(guarded) {
      const shop = guarded(await newShop());
      await erasure(shop, "POST");
      await remove(shop, "journal");
      await sweepErasures(shop.app);
      return (await shop.items("journal")).length;
    },
  },
  {
    guard: "the account as audit --fix read it",
    prevents: "a spend being undone",
    removes: ["account#"],
    results: [95, 100],
    async play(guarded) {
      const shop = guarded(await newShop());
      await shop.play(pack(1, "ann").completed);
      await overwrite(shop, "account#ann", { "balance:points": 9999 });
      before(shop, writing("account#"), () => shop.spend("ann", "job", 5));
      await run(mendAccounts, shop);
      return shop.points("ann");
    },
  },
  {
    guard: "a repost's claim",
    prevents: "a second run undoing what the open table has done",
    removes: ["deployment", "#tableName <> :own"],
    results: [90, 100],
    async play(guarded) {
      const { restored, plan } = await restore(guarded);
      const late = await plan();
      await applied(await plan());
      await restored.spend("ann", "job", 10);
      const seen = [];
      before(restored, writing("closes"), async () => seen.push(await restored.points("ann")));
      await applied(late);
      return seen[0] ?? restored.points("ann");
    },
  },
  {
    guard: "a repost's run",
    prevents: "a stalled copy undoing a spend on the open table",
    removes: ["deployment", "^repostRun = :run"],
    results: [90, 100],
    async play(guarded) {
      const { restored, plan } = await restore(guarded);
      const [first, second] = [await plan(), await plan()];
      before(restored, writing("account#"), () => applied(second).then(() => restored.spend("ann", "job", 10)));
      await applied(first);
      return restored.points("ann");
    },
  },
  {
    guard: "a repost's run",
    prevents: "the table opening while a later run writes to it",
    removes: ["deployment", "#repostRun = :run"],
    results: [false, true],
    async play(guarded) {
      const { restored, plan, isOpen } = await restore(guarded);
      const [first, second] = [await plan(), await plan()];
      const claimed = () =>
        new Promise((resolve) => {
          // The second run gets as far as its first copy, and stays there.
          before(restored, writing("money#"), () => new Promise(resolve));
          applied(second);
        });
      before(restored, updating("deployment", "repostedFrom"), claimed);
      await applied(first);
      return isOpen();
    },
  },
  {
    guard: "the name under --prepare",
    prevents: "a table being closed that has opened meanwhile",
    removes: ["deployment", "#tableName <> :own"],
    results: [true, false],
    async play(guarded) {
      const { old, restored, plan, isOpen } = await restore((world) => world);
      const preparing = await repostLost(guarded(old).context, { prepare: restored.table.name });
      await applied(await plan());
      await applied(preparing);
      return isOpen();
    },
  },
  {
    guard: "the table's pin",
    prevents: "a Stripe account's id making a deployment with no mode",
    removes: ["deployment"],
    results: [0, 1],
    async play(guarded) {
      const shop = guarded(await newShop());
      await remove(shop, "deployment");
      await storeStripeAccount(shop.app.table, "acct_1");
      return (await shop.items("deployment")).filter(({ stripeAccount }) => stripeAccount).length;
    },
  },
]);

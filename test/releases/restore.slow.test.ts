import { describe, expect, it } from "vitest";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { repostLost } from "../../lib/operations/recover/restore/repost.js";
import { mendAccounts } from "../../lib/operations/verify/mend/mend.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { scansOf } from "../../lib/sweeper/scan-list.js";
import { runScans } from "../../lib/sweeper/scans.js";
import { overwrite, remove, run } from "../operations/incident.js";
import { FORMAT_1 } from "./format-1/release.js";
import { FORMAT_2 } from "./format-2/release.js";
import { ask, expectCleanAudit, useShops } from "./frozen.js";

describe.each([
  [1, FORMAT_1],
  [2, FORMAT_2],
])("a backup in format %i", (_, release) => {
  const { upgraded } = useShops(release);
  const accounts = release.frozen("account#").flatMap(({ sk, account }) => (sk === "-" ? account : []));
  const pathOf = (route, account) => `/v1/accounts/-${route}?id=${encodeURIComponent(account)}`;
  const views = (shop) =>
    Promise.all(accounts.map((account) => ask(shop, { method: "GET", path: pathOf("", account) })));

  async function shopAt(ms) {
    const shop = await upgraded();
    shop.at(release.FROZEN_AT + ms);
    await storeRules(shop.table, shop.app.settings);
    return Object.assign(shop, { context: { operator: "kim", table: shop.table, inbox: shop.app, outbox: shop.app } });
  }

  async function traded() {
    const shop = await shopAt(3_600_000);
    await pinDeployment(shop.table, shop.app.settings, shop.app.now());
    await runScans(shop.app, scansOf(shop.app));
    for (const account of accounts) {
      const headers = { "idempotency-key": "after the upgrade" };
      await shop.api("POST", pathOf("/spend", account), { body: { unit: "points", amount: 3 }, headers });
    }
    return shop;
  }

  it.each([false, true])(
    "is closed by --prepare and brought up to date. Accounts' items are lost: %s",
    async (areLost) => {
      const [old, twin, restored] = [await traded(), await traded(), await shopAt(3_600_000)];
      if (areLost) await remove(old, "account#");
      await run(repostLost, old, { prepare: restored.table.name });
      await expect(pinDeployment(restored.table, restored.app.settings, 0)).rejects.toThrow("restored copy");
      const { data } = await run(repostLost, restored, { fromTable: old.table.name });
      expect([data.problems, data.damaged.length > 0]).toEqual([[], areLost]);
      for (const days of [0, 40, 800]) {
        for (const shop of [twin, restored]) shop.at(release.FROZEN_AT + 3_600_000 + days * 86_400_000);
        expect(await views(restored)).toEqual(await views(twin));
      }
      await expectCleanAudit(restored);
    },
  );

  it("has its accounts mended before they are migrated", async () => {
    const [shop, twin] = [await shopAt(1000), await shopAt(1000)];
    for (const { pk, sk } of release.frozen("account#")) if (sk === "-") await overwrite(shop, pk, { entryCount: -1 });
    expect((await run(mendAccounts, shop)).data.problems).toEqual([]);
    for (const days of [0, 40, 800]) {
      for (const each of [shop, twin]) each.at(release.FROZEN_AT + 1000 + days * 86_400_000);
      expect(await views(shop)).toEqual(await views(twin));
    }
  });
});

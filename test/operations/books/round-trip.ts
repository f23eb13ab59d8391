import { expect } from "vitest";
import { csvOf } from "../../../lib/operations/books/csv.js";
import { exportSheet } from "../../../lib/operations/books/export.js";
import { importFile } from "../../../lib/operations/books/import/import.js";
import { buildReport } from "../../../lib/operations/books/report.js";
import { audit } from "../../../lib/operations/verify/audit/audit.js";
import { instant } from "../../stories/cast.js";
import { useShops } from "./shop.js";

export const CONFIG = {
  free: { credits: { points: 60 } },
  catalog: {
    pack: { credits: { points: 100 } },
    dated: { credits: { points: 70, minutes: 7 }, expires: { days: 40 } },
    pro: { prices: ["price_pro", "price_pro_year"], credits: { points: 500 }, every: "month", expires: { periods: 1 } },
  },
};

/** Shops that export and import. Times are seconds after START. */
export function useTradingShops() {
  const newShop = useShops();
  return async (seconds, config) => {
    const shop = await newShop(instant(seconds), { ...CONFIG, ...config });
    return Object.assign(shop, {
      on: (later) => shop.at(instant(later)),
      async exported(filter) {
        let text = "";
        for await (const chunk of csvOf(exportSheet(shop.context, "balances", filter))) text += chunk;
        return text;
      },
      async import(text) {
        const plan = await importFile(shop.context, { bytes: Buffer.from(text), rate: 1000 });
        return (plan.apply ? await plan.apply(() => {}) : plan).data;
      },
      merge: (from, into) =>
        shop.api("POST", `/v1/accounts/-/merge?id=${encodeURIComponent(from)}`, { body: { into } }),
      /** A unit of zero is as good as none. */
      async credits(account) {
        const { balances, expiring, sources } = await shop.view(account);
        const units = Object.keys(balances).filter((unit) => balances[unit] !== 0);
        return { expiring, ...Object.fromEntries(units.map((unit) => [unit, sources[unit]])) };
      },
      async value() {
        const values = Object.entries((await buildReport(shop.context, {})).value);
        return Object.fromEntries(
          values.flatMap(([currency, { closingMinor }]) => (closingMinor ? [[currency, closingMinor]] : [])),
        );
      },
      async expectSound() {
        const [found, counts] = [[], { accounts: 0, entries: 0, records: 0, busy: 0 }];
        for await (const each of audit({ table: shop.table, rules: shop.app.settings, counts })) found.push(each);
        expect(found).toEqual([]);
      },
    });
  };
}

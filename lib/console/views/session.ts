import * as v from "valibot";
import { readRules } from "../../sweeper/deployed-rules.js";
import { zoneOf } from "../context.js";
import { view } from "./view.js";

/** What every page needs. The names are suggestions for forms. */
export const session = view(v.object({}), async (context) => {
  const { name, mode, canChange, operator, namedUnits } = context;
  const products = [...((await readRules(context.table))?.catalog.bySku.values() ?? [])];
  return {
    ...{ name, mode, canChange, operator, timeZone: zoneOf(context), now: context.inbox.now() },
    units: namedUnits,
    skus: products.map(({ sku }) => sku),
    entitlements: [...new Set(products.flatMap(({ entitlements }) => entitlements))],
    unlockCommand: context.command("console --allow-changes"),
  };
});

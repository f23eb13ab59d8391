import { readRules } from "../../sweeper/deployed-rules.js";
import { view } from "./view.js";

/** What every page needs. The names are suggestions for forms. */
export const session = view({}, async (context) => {
  const { name, mode, canChange, operator, timeZone } = context;
  const rules = await readRules(context.table);
  const products = [...(rules?.catalog.bySku.values() ?? [])];
  return {
    ...{ name, mode, canChange, operator, timeZone, now: context.inbox.now() },
    units: rules?.namedUnits ?? [],
    skus: products.map(({ sku }) => sku),
    entitlements: [...new Set(products.flatMap(({ entitlements }) => entitlements))],
    doctorCommand: context.command("doctor"),
    smokeCommand: mode === "test" ? context.command("smoke") : null,
    unlockCommand: context.command("console --allow-changes"),
  };
});

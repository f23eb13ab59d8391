import * as v from "valibot";
import { change, those } from "../../change.js";
import { RATES } from "../../choices.js";
import { flag, id, name, period, rate, reason } from "../../inputs.js";
import { movedBy } from "../../moved.js";
import { counted, grouped, spanText } from "../../phrases.js";
import { rangeIn } from "../../times.js";
import { shownAs, totalOf } from "../preview-accounts.js";
import { applyReprice, planReprice } from "./reprice.js";

const INPUT = {
  ...{ sku: name, purchase: v.optional(id), ...period, oldProrations: flag },
  ...{ reason: v.optional(reason), rate: rate(RATES.usual) },
};

export const reprice = change(INPUT, async (context, input, report) => {
  const range = rangeIn(context, input);
  const plan = await planReprice(context, { ...input, ...range }, report);
  const { sku, product, found, purchases, units, accounts, oldProrations, redated, voided, unreadable } = plan;
  const why = `Left out ${counted(oldProrations, "invoice")} whose prorations granted nothing. To take those too:`;
  const withOld = {
    action: "reprice",
    sku,
    purchase: input.purchase,
    ...spanText(range),
    oldProrations: true,
    why,
  } as const;
  const next = [...plan.next, ...(oldProrations > 0 ? [withOld] : [])];
  const gives = [...product.credits.map(({ unit, amount }) => `${grouped(amount)} ${unit}`), ...product.entitlements];
  const notes = those(
    `The deployed catalog gives ${gives.join(", ") || "nothing"} for ${sku}.`,
    redated > 0 &&
      `The credits of ${counted(redated, "purchase")} ${product.expires ? "get another" : "lose their"} expiry.`,
    voided > 0 && `${counted(voided, "purchase is", "purchases are")} void, and will give this only if restored.`,
  );
  const purchaseIds = purchases.map(({ id }) => id);
  const changed = purchases.length;
  const data = { sku, found, changed, units, accounts, oldProrations, redated, voided, unreadable, purchaseIds };
  const shared = { notes, next, data, ending: unreadable.length > 0 && ("problems" as const) };
  if (changed === 0) {
    const headline = `Found ${counted(found, "purchase")}, and none to change.`;
    return { ...shared, headline, data: { ...data, results: {}, troubled: [] } };
  }

  const what = `${grouped(changed)} of ${counted(found, "purchase")}`;
  const shown = shownAs(accounts, context);
  return {
    ...{ ...shared, ...shown },
    headline: `Would reprice ${what}: ${totalOf(accounts).text}.`,
    notes: [...notes, ...shown.notes],
    // The consumer grants what is deployed when it runs, whatever was shown.
    basis: { ...shown.basis, product, purchases: new Map(purchases.map(({ id, lastStamp }) => [id, lastStamp])) },
    label: `Reprice ${counted(changed, "purchase")}`,
    async apply(tell) {
      const startedAt = context.inbox.now();
      const after = await applyReprice(context, plan, input, tell);
      const moved = await movedBy(context, after, accounts, startedAt);
      const { tables = [], next: toSee = [], ending } = after.outcome;
      return {
        headline: ending ? `Asked to reprice ${what}, and not all are done: ${after.counts}.` : `Repriced ${what}.`,
        tables: [...moved.tables, ...tables],
        ...{ notes, next: [...toSee, ...next], ending: ending || shared.ending },
        data: { ...data, results: after.counts, troubled: after.troubled, entries: moved.entries },
      };
    },
  };
});

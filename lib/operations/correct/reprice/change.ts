import * as v from "valibot";
import { change, those } from "../../change.js";
import { RATES } from "../../choices.js";
import type { NextStep } from "../../context.js";
import { flag, id, name, period, rate, reason } from "../../inputs.js";
import { counted, grouped, spanText } from "../../phrases.js";
import { rangeIn } from "../../times.js";
import { shownAs, totalOf } from "../preview-accounts.js";
import { demandOneEra, termsText } from "./eras.js";
import { applyReprice, planReprice } from "./reprice.js";

const INPUT = {
  ...{ sku: name, purchase: v.optional(id), ...period, oldProrations: flag },
  ...{ reason: v.optional(reason), rate: rate(RATES.usual) },
};

export const reprice = change(INPUT, async (context, input, report) => {
  const range = rangeIn(context, input);
  const plan = await planReprice(context, { ...input, ...range }, report);
  const { product, sales, purchases, hasKey, ...figures } = plan;
  const { sku, found, accounts, oldProrations, redated, voided, unreadable, tooOld } = figures;
  const again = { action: "reprice", sku, purchase: input.purchase, ...spanText(range) } as const;
  if (range.sinceMs === undefined) demandOneEra(sales, { ...again, oldProrations: input.oldProrations || undefined });

  const next: NextStep[] = [];
  const left = `Left ${counted(unreadable.length, "purchase")} alone`;
  for (const id of unreadable.slice(0, 1)) {
    if (hasKey) next.push({ action: "show", id, why: `${left} that Stripe does not know. The first:` });
    else next.push({ action: "storeKey", why: `${left} whose stored event is gone. To read from Stripe:` });
  }
  const old = `Left ${counted(tooOld.length, "purchase")} alone, too many entries old to be given an expiry. The first:`;
  for (const id of tooOld.slice(0, 1)) next.push({ action: "show", id, why: old });
  const why = `Left out ${counted(oldProrations, "invoice")} whose prorations granted nothing. To take those too:`;
  if (oldProrations > 0) next.push({ ...again, oldProrations: true, why });
  const notes = those(
    `The deployed catalog gives ${termsText(product)} for ${sku}.`,
    redated > 0 &&
      `The credits of ${counted(redated, "purchase")} ${product.expires ? "get another" : "lose their"} expiry.`,
    voided > 0 && `${counted(voided, "purchase is", "purchases are")} void, and will give this only if restored.`,
  );
  const changed = purchases.length;
  const data = { ...figures, changed, purchaseIds: purchases.map(({ id }) => id), results: {}, troubled: [] };
  const shared = { notes, next, data, ending: unreadable.length + tooOld.length > 0 && ("problems" as const) };
  if (changed === 0) return { ...shared, headline: `Found ${counted(found, "purchase")}, and none to change.` };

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
      const ran = await applyReprice(context, plan, input, tell);
      const unfinished = `Asked to reprice ${what}, and not all are done: ${ran.data.results}.`;
      return {
        headline: ran.ending ? unfinished : `Repriced ${what}.`,
        ...{ tables: ran.tables, notes, next: [...ran.next, ...next], ending: ran.ending || shared.ending },
        data: { ...data, ...ran.data },
      };
    },
  };
});

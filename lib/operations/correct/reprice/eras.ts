import { same } from "../../../billing/merge.js";
import type { Terms } from "../../../billing/records.js";
import type { Action } from "../../context.js";
import { counted, grouped, spanText } from "../../phrases.js";
import { Refusal } from "../../refusal.js";

// A mistake in the catalog lasts from one deploy to another. What was sold before it may have been sold rightly.

const MAX_LISTED = 10;

export interface Sale {
  readonly paidMs: number;
  /** Absent if the catalog lacked the product. */
  readonly terms?: Omit<Terms, "price" | "interval">;
  readonly wouldChange: boolean;
}

export function termsText({ credits, entitlements }: Pick<Terms, "credits" | "entitlements">): string {
  return [...credits.map(({ unit, amount }) => `${grouped(amount)} ${unit}`), ...entitlements].join(", ") || "nothing";
}

/** Refuses to change more than one run of sales on the same terms, and offers a command for each of the latest. */
export function demandOneEra(sales: readonly Sale[], again: Extract<Action, { action: "reprice" }>): void {
  const eras: (Pick<Sale, "terms"> & { sinceMs: number; untilMs: number; changes: number })[] = [];
  for (const { paidMs, terms, wouldChange } of sales.toSorted((a, b) => a.paidMs - b.paidMs)) {
    const last = eras.at(-1);
    const era = last && same(last.terms, terms) ? last : { terms, sinceMs: paidMs, untilMs: paidMs, changes: 0 };
    if (era !== last) eras.push(era);
    era.untilMs = paidMs + 1000;
    if (wouldChange) era.changes++;
  }
  const changing = eras.filter(({ changes }) => changes > 0);
  if (changing.length <= 1) return;
  const next = changing.slice(-MAX_LISTED).map(({ terms, changes, ...span }) => {
    const why = `${counted(changes, "purchase")} that gave ${terms ? termsText(terms) : "nothing"}:`;
    return { ...again, ...spanText(span), why };
  });
  const message = `${again.sku} was sold on other terms in ${changing.length} periods, and some may have been right.`;
  throw new Refusal("usage", `${message} Say from when to reprice it.`, { field: "since", next });
}

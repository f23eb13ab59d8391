import type { Rules } from "../changes.js";
import { beyond, type Dated, less, upTo } from "../dated.js";
import type { InvoiceLine } from "../facts.js";
import { entryOf } from "../grants/terms.js";
import type { DatedLoss } from "../invoices/losses.js";
import { priceOf, totalIn } from "../money.js";
import type { InvoiceRecord } from "../records.js";
import type { BalanceRow } from "./records.js";

// Which of an invoice's losses bear on the customer's balance.

type Losses = Pick<BalanceRow, "refunds" | "chargebacks" | "notes" | "dropped">;

export function lossesIn(rules: Rules, invoice: InvoiceRecord, losses: readonly DatedLoss[]): Losses {
  const notes = only(losses, "balance");
  const isSale = invoice.facts.subscriptionId === undefined;
  const coverable = isSale ? coverableOfSale(losses, notes) : coverableOfTime(rules, invoice, losses);
  const dropped = isSale ? beyondPrice(invoice, losses) : invoice.time?.dropped;
  // Stripe credits an open invoice's unused time as if it were paid, so a write-off leaves no money behind that.
  const chargebacks = only(coverable, "chargeback", "write-off");
  return { refunds: only(coverable, "refund"), chargebacks, notes, dropped };
}

/** Those that backed balance can stand in for. */
function coverableOfTime({ catalog }: Rules, invoice: InvoiceRecord, losses: readonly DatedLoss[]): DatedLoss[] {
  const { facts, grant, kept } = invoice;
  const isOurs = (line: InvoiceLine): boolean =>
    grant ? grant.terms.some(({ price }) => price === line.price) || line.proration : !!entryOf(catalog, line);
  const names = ({ note }: DatedLoss, { ids }: InvoiceLine): boolean =>
    !note?.lines || !ids || note.lines.some(({ id }) => id === "" || ids.includes(id));
  // Money for something else, such as usage, was never part of a hand-back.
  const isForTime = (loss: DatedLoss): boolean => !!facts.lines?.some((line) => isOurs(line) && names(loss, line));
  // What an earlier release took for stays taken.
  return beyond(losses, kept?.lostMinor ?? 0).filter(isForTime);
}

/** A one-off sale hands nothing back, so only what its own credit notes put on the balance can go back twice. */
function coverableOfSale(losses: readonly DatedLoss[], notes: readonly Dated[] = []): DatedLoss[] {
  const cash = losses.filter(({ kind }) => kind === "refund" || kind === "chargeback");
  const later = cash.filter(({ atSeconds }) => atSeconds > (notes[0]?.atSeconds ?? Infinity));
  return upTo(later, totalIn(notes));
}

function beyondPrice({ facts, backing }: InvoiceRecord, losses: readonly DatedLoss[]): Dated[] | undefined {
  const { covered, passedOn = [], unbackedMinor = 0 } = backing ?? {};
  const dropped = beyond([...less(losses, covered), ...passedOn], priceOf(facts) - unbackedMinor);
  return dropped.length > 0 ? dropped.map(({ atSeconds, amountMinor }) => ({ atSeconds, amountMinor })) : undefined;
}

/** Those of one second are one. */
function only(losses: readonly DatedLoss[], ...kinds: DatedLoss["kind"][]): Dated[] | undefined {
  const amounts = new Map<number, number>();
  for (const { atSeconds, amountMinor } of losses.filter(({ kind }) => kinds.includes(kind)))
    amounts.set(atSeconds, (amounts.get(atSeconds) ?? 0) + amountMinor);
  return amounts.size > 0 ? [...amounts].map(([atSeconds, amountMinor]) => ({ atSeconds, amountMinor })) : undefined;
}

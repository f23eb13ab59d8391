import type { Rules } from "../changes.js";
import type { InvoiceLine } from "../facts.js";
import { entryOf } from "../grants/terms.js";
import { beyond, type DatedLoss, less, totalIn, upTo } from "../invoices/losses.js";
import { priceOf } from "../money.js";
import type { Dated, InvoiceRecord } from "../records.js";
import type { BalanceRow } from "./records.js";

// Which of an invoice's losses bear on the customer's balance.

type Losses = Pick<BalanceRow, "refunds" | "chargebacks" | "notes" | "dropped">;

export function lossesIn(rules: Rules, invoice: InvoiceRecord, losses: readonly DatedLoss[]): Losses {
  const notes = only("balance", losses);
  const { coverable, dropped } =
    invoice.facts.subscriptionId === undefined
      ? ofSale(invoice, losses, notes)
      : ofSubscription(rules, invoice, losses);
  return { refunds: only("refund", coverable), chargebacks: only("chargeback", coverable), notes, dropped };
}

interface Sorted {
  /** Those that backed balance can stand in for. */
  readonly coverable: readonly DatedLoss[];
  readonly dropped?: readonly Dated[];
}

function ofSubscription(
  { catalog }: Rules,
  { facts, grant, time, kept }: InvoiceRecord,
  losses: readonly DatedLoss[],
): Sorted {
  const isOurs = (line: InvoiceLine): boolean =>
    grant ? grant.terms.some(({ price }) => price === line.price) || line.proration : !!entryOf(catalog, line);
  const names = ({ note }: DatedLoss, { ids }: InvoiceLine): boolean =>
    !note?.lines || !ids || note.lines.some(({ id }) => id === "" || ids.includes(id));
  // Money for something else, such as usage, was never part of a hand-back.
  const isForTime = (loss: DatedLoss): boolean => !!facts.lines?.some((line) => isOurs(line) && names(loss, line));
  // What an earlier release took for stays taken.
  return { coverable: beyond(losses, kept?.lostMinor ?? 0).filter(isForTime), dropped: time?.dropped };
}

/** A one-off sale hands nothing back, so only what its own credit notes put on the balance can go back twice. */
function ofSale(
  { facts, backing = {} }: InvoiceRecord,
  losses: readonly DatedLoss[],
  notes: readonly Dated[] = [],
): Sorted {
  const { covered, passedOn = [], unbackedMinor = 0 } = backing;
  const cash = losses.filter(
    ({ kind, atSeconds }) =>
      (kind === "refund" || kind === "chargeback") && atSeconds > (notes[0]?.atSeconds ?? Infinity),
  );
  const taking = [...less(losses, covered), ...passedOn].map(({ atSeconds, amountMinor }) => ({
    atSeconds,
    amountMinor,
  }));
  const dropped = beyond(taking, priceOf(facts) - unbackedMinor);
  return { coverable: upTo(cash, totalIn(notes)), dropped: dropped.length > 0 ? dropped : undefined };
}

/** Those of one second are one. */
function only(kind: DatedLoss["kind"], losses: readonly DatedLoss[]): Dated[] | undefined {
  const amounts = new Map<number, number>();
  for (const { atSeconds, amountMinor } of losses.filter((loss) => loss.kind === kind))
    amounts.set(atSeconds, (amounts.get(atSeconds) ?? 0) + amountMinor);
  return amounts.size > 0 ? [...amounts].map(([atSeconds, amountMinor]) => ({ atSeconds, amountMinor })) : undefined;
}

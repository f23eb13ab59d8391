import type { Dated } from "../dated.js";
import { compareText } from "../merge.js";
import { totalIn } from "../money.js";
import type { BalanceRow, Funds, Verdict } from "./records.js";

// Goes through a customer's invoices and losses in the order of Stripe's times, so their order of arrival cannot matter.

/** Within one second. A credit note's own refund comes before what it puts on the balance. */
const KINDS = ["void", "invoice", "refund", "chargeback", "note"] as const;

interface Step extends Dated {
  readonly kind: (typeof KINDS)[number];
  readonly row: BalanceRow;
}

/** Each invoice that a loss is passed on to takes it this much later than the one before, and within the same second. */
const HOP_SECONDS = 1 / 1024;

export function stepsOf(rows: readonly BalanceRow[]): Step[] {
  const steps = rows.flatMap((row) => {
    const { atSeconds, voidedSeconds, usedMinor: amountMinor = 0 } = row;
    const voids = voidedSeconds === undefined ? [] : [Math.max(voidedSeconds, atSeconds + HOP_SECONDS)];
    const byKind = {
      void: voids.map((seconds) => ({ atSeconds: seconds, amountMinor })),
      invoice: [{ atSeconds, amountMinor }],
      refund: row.refunds,
      chargeback: row.chargebacks,
      note: row.notes,
    };
    return KINDS.flatMap((kind) => byKind[kind]?.map((dated): Step => ({ ...dated, kind, row })) ?? []);
  });
  return steps.sort(
    (a, b) =>
      a.atSeconds - b.atSeconds || KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || compareText(a.row.id, b.row.id),
  );
}

function totalAt(list: readonly Dated[] | undefined, seconds: number): number {
  return totalIn(list?.filter(({ atSeconds }) => atSeconds === seconds));
}

function within(amountMinor: number, limitMinor: number): number {
  return Math.max(0, Math.min(amountMinor, limitMinor));
}

export class Walk {
  readonly funds: Funds;
  readonly verdicts = new Map<string, Verdict>();
  /** What backed balance has paid of each invoice, oldest first. */
  readonly #spent = new Map<BalanceRow, number>();
  /** The unbacked part of what each invoice has used. */
  readonly #held = new Map<BalanceRow, number>();
  /** The invoices that are unpaid, and will give back what they have used. */
  readonly #open = new Set<BalanceRow>();
  /** By the second, the losses that nothing has borne. A hand-back of that second may have taken their credits first. */
  readonly #unborne = new Map<number, number>();

  constructor(rows: readonly BalanceRow[], opening?: Funds, untilSeconds = Infinity) {
    this.funds = { backedMinor: 0, unbackedMinor: 0, ...opening };
    const steps = stepsOf(rows).filter(({ atSeconds }) => atSeconds <= untilSeconds);
    while (steps.length > 0) for (const step of steps.splice(this.#nextIn(steps), 1)) this.#take(step);
  }

  /** The invoices of one second go by their numbers, and otherwise as their balances show: each starts with what was left. */
  #nextIn(steps: readonly Step[]): number {
    const [earliest] = steps;
    if (earliest?.kind !== "invoice") return 0;
    const leftMinor = this.funds.backedMinor + this.funds.unbackedMinor;
    const due = steps.filter(({ atSeconds }) => atSeconds === earliest.atSeconds);
    const invoices = due.filter(({ kind }) => kind === "invoice");
    const lowest = Math.min(...invoices.map(({ row }) => row.serial ?? Infinity));
    const ready = invoices.filter(({ row }) => (row.serial ?? lowest) === lowest);
    const [first = earliest] = ready;
    const following = ready.filter(({ row }) => row.startMinor === leftMinor);
    // One that starts with more came after a credit note, whose balance would otherwise pass for a gift.
    const note = (first.row.startMinor ?? 0) > leftMinor ? due.find(({ kind }) => kind === "note") : undefined;
    const idle = following.find(({ amountMinor }) => amountMinor === 0);
    return steps.indexOf(idle ?? following[0] ?? due.find(({ row }) => row === note?.row) ?? first);
  }

  #take(step: Step): void {
    const { kind, row, amountMinor } = step;
    if (kind === "invoice") {
      this.#observe(step);
      const unbackedMinor = this.funds.unbackedMinor;
      if (row.voidedSeconds !== undefined) this.#hold(step);
      else if (amountMinor < 0) this.#handBack(step);
      else this.#pay(step);
      this.#followDebt(step, unbackedMinor);
    } else if (kind === "void") {
      this.#open.delete(row);
      this.#add(amountMinor, this.#held.get(row) ?? 0);
    } else if (kind === "note") this.#credit(step);
    else this.#lose(step);
  }

  #add(amountMinor: number, unbackedMinor: number): void {
    const part = within(unbackedMinor, amountMinor);
    this.funds.unbackedMinor += part;
    this.funds.backedMinor += amountMinor - part;
  }

  #handBack({ row: { unbackedMinor = 0 }, amountMinor, atSeconds }: Step): void {
    const unborneMinor = this.#unborne.get(atSeconds) ?? 0;
    const partMinor = within(unborneMinor, -amountMinor - unbackedMinor);
    this.#unborne.set(atSeconds, unborneMinor - partMinor);
    this.#add(-amountMinor, unbackedMinor + partMinor);
  }

  /** Credit for one subscription's unpaid invoice pays the customer's others too, and their access must know. */
  #followDebt({ row, atSeconds }: Step, unbackedBefore: number): void {
    const { funds } = this;
    if (unbackedBefore === 0 && this.#open.size === 0) funds.owedSinceSeconds = undefined;
    if (funds.unbackedMinor === unbackedBefore) return;
    if (row.isOwed) funds.owedSinceSeconds ??= atSeconds;
    const { owedSinceSeconds } = funds;
    if (owedSinceSeconds) this.verdicts.set(row.id, { ...this.verdicts.get(row.id), owedSinceSeconds });
  }

  /** No event tells of a change by hand. More than was counted is a gift, and less was cleared, the unbacked part first. */
  #observe({ row: { startMinor }, atSeconds }: Step): void {
    if (startMinor === undefined) return;
    const { funds } = this;
    const goneMinor = funds.backedMinor + funds.unbackedMinor - startMinor;
    const unbackedMinor = within(goneMinor, funds.unbackedMinor);
    const clearedMinor = within(goneMinor - unbackedMinor, funds.backedMinor);
    if (clearedMinor > 0) funds.cleared = { atSeconds, amountMinor: (funds.cleared?.amountMinor ?? 0) + clearedMinor };
    funds.unbackedMinor -= unbackedMinor;
    funds.backedMinor = startMinor - funds.unbackedMinor;
  }

  /** Otherwise what an invoice gives back when it is voided would pass for a gift, and so come back backed. */
  #hold({ row, amountMinor }: Step): void {
    const unbackedMinor = within(amountMinor, this.funds.unbackedMinor);
    this.#held.set(row, unbackedMinor);
    this.funds.unbackedMinor -= unbackedMinor;
    this.funds.backedMinor -= amountMinor - unbackedMinor;
    this.#open.add(row);
  }

  #pay({ row, amountMinor }: Step): void {
    const backedMinor = within(amountMinor, this.funds.backedMinor);
    const unbackedMinor = within(amountMinor - backedMinor, this.funds.unbackedMinor);
    this.funds.unbackedMinor -= unbackedMinor;
    // Any rest is too small to charge, and Stripe carries it over as a debt.
    this.funds.backedMinor -= row.startMinor === undefined ? backedMinor : amountMinor - unbackedMinor;
    this.#held.set(row, unbackedMinor);
    if (backedMinor > 0) this.#spent.set(row, backedMinor);
    if (unbackedMinor > 0) this.verdicts.set(row.id, { ...this.verdicts.get(row.id), unbackedMinor });
  }

  /** A credit note first gives back what unbacked balance had paid. That gave no credits, so it takes none. */
  #credit({ row, amountMinor, atSeconds }: Step): void {
    const returnedMinor = within(amountMinor, this.#held.get(row) ?? 0);
    this.#held.set(row, (this.#held.get(row) ?? 0) - returnedMinor);
    this.#note(row, "covered", { atSeconds, amountMinor: returnedMinor });
    this.#add(amountMinor, returnedMinor + totalAt(row.dropped, atSeconds));
  }

  #lose(step: Step): void {
    const { kind, row, atSeconds, amountMinor } = step;
    const { cleared } = this.funds;
    // A seller who pays a balance out may clear it first, and refund it only after the next invoice.
    const isPaidOut = kind === "refund" && cleared && row.atSeconds < cleared.atSeconds;
    const paidOutMinor = isPaidOut ? within(amountMinor, cleared.amountMinor) : 0;
    if (cleared) this.funds.cleared = { ...cleared, amountMinor: cleared.amountMinor - paidOutMinor };
    let backedMinor = within(amountMinor - paidOutMinor, this.funds.backedMinor);
    this.funds.backedMinor -= backedMinor;
    this.funds.unbackedMinor += backedMinor;
    for (const open of this.#open) {
      const heldMinor = this.#held.get(open) ?? 0;
      const partMinor = within(amountMinor - paidOutMinor - backedMinor, (open.usedMinor ?? 0) - heldMinor);
      this.#held.set(open, heldMinor + partMinor);
      backedMinor += partMinor;
    }
    // The balance now pays for this invoice in place of the money that went back.
    if (backedMinor > 0) this.#spent.set(row, (this.#spent.get(row) ?? 0) + backedMinor);
    this.#note(row, "covered", { atSeconds, amountMinor: paidOutMinor + backedMinor });
    // A credit note of this second comes after it, and so is the first to find no credits.
    const ofNotesMinor = Math.max(0, totalAt(row.notes, atSeconds) - (this.#held.get(row) ?? 0));
    const droppedMinor = totalAt(row.dropped, atSeconds) - ofNotesMinor;
    this.#passOn(step, within(droppedMinor, amountMinor - paidOutMinor - backedMinor));
  }

  /** A loss that its own subscription cannot bear follows the money: to what the balance has paid for, latest first. */
  #passOn({ row: source, atSeconds }: Step, droppedMinor: number): void {
    let [leftMinor, seconds] = [droppedMinor, atSeconds];
    for (const [row, spentMinor] of [...this.#spent].reverse()) {
      if (leftMinor === 0) return;
      const isSibling = row.subscriptionId !== undefined && row.subscriptionId === source.subscriptionId;
      if (row === source || (isSibling && !source.sparesOthers)) continue;
      const amountMinor = Math.min(leftMinor, spentMinor);
      seconds += HOP_SECONDS;
      this.#note(row, "passedOn", { atSeconds: seconds, amountMinor });
      this.#spent.set(row, spentMinor - amountMinor);
      leftMinor -= amountMinor - within(totalAt(row.dropped, seconds), amountMinor);
    }
    this.#unborne.set(atSeconds, (this.#unborne.get(atSeconds) ?? 0) + leftMinor);
  }

  #note({ id }: BalanceRow, field: "covered" | "passedOn", dated: Dated): void {
    const verdict = this.verdicts.get(id);
    if (dated.amountMinor > 0) this.verdicts.set(id, { ...verdict, [field]: [...(verdict?.[field] ?? []), dated] });
  }
}

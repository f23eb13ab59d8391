import type { Table } from "../../aws/table.js";
import { waitingFor } from "../../billing/purchase.js";
import { idsOf, readOwnAccount } from "../../ledger/account-item.js";
import type { OperatorContext } from "../context.js";
import { decimalText } from "../money-text.js";
import { timeText } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { type Cell, type Columns, Decimal, type Sheet, sheetOf } from "./csv.js";
import { addMoney, type MoneySums, noMoney } from "./money.js";
import { type MoneyRow, moneyRows } from "./money-rows.js";
import type { Period } from "./period.js";
import { type Sale, salesOf } from "./sales.js";

// A period's entries of money, one by one or by purchase. Either file adds up to the report.

interface Filter extends Period {
  readonly account?: string;
  readonly unit?: string;
}

const PURCHASES_PER_PAGE = 200;

const purchaseIdOf = ({ id, purchaseId = id }: MoneyRow): string => purchaseId;

const decimal = (amountMinor: number, currency: string | null): Cell =>
  currency ? new Decimal(decimalText(amountMinor, currency)) : null;

/** A purchase keeps the id that it named, so an account's are also those of the ids that were merged into it. */
async function wantedBy(table: Table, { account, unit }: Filter): Promise<(sale?: Sale) => boolean> {
  const ids: unknown[] | undefined = account === undefined ? undefined : idsOf(await readOwnAccount(table, account));
  return (sale) =>
    (ids?.includes(sale?.data.account) ?? true) &&
    (unit === undefined || Object.hasOwn(sale?.data.granted ?? {}, unit));
}

/** An entry names no account, so a filter has to look its purchase up. */
async function* entryPages(context: OperatorContext, filter: Filter): AsyncGenerator<MoneyRow[]> {
  const rules = await deployedRules(context);
  const isWanted = await wantedBy(context.table, filter);
  const isFiltered = (filter.account ?? filter.unit) !== undefined;
  for await (const rows of moneyRows(context.table, filter)) {
    const sales = await salesOf(context.table, rules, isFiltered ? rows.map(purchaseIdOf) : []);
    yield rows.filter((row) => row.amountMinor !== 0 && isWanted(sales.get(purchaseIdOf(row))));
  }
}

export function moneySheet(context: OperatorContext, filter: Filter): Sheet {
  const time = (ms: number): string => timeText(ms, context.timeZone);
  const columns: Columns<MoneyRow> = {
    created_at: (row) => time(row.createdAt),
    date: (row) => time(row.createdAt).slice(0, 10),
    stripe_time: ({ stripeSeconds }) => (stripeSeconds === undefined ? null : time(stripeSeconds * 1000)),
    kind: (row) => row.kind,
    currency: (row) => row.currency,
    amount: (row) => decimal(row.amountMinor, row.currency),
    product: (row) => row.skus.join(" + "),
    correction: (row) => (row.isCorrection ? "yes" : null),
    purchase_id: purchaseIdOf,
    stripe_id: ({ id, stripeId = id }) => stripeId,
  };
  return sheetOf(columns, entryPages(context, filter));
}

interface PurchaseRow {
  readonly id: string;
  readonly currency: string;
  readonly sums: MoneySums;
  /** Absent if it has become part of another purchase, which has a row of its own. */
  readonly sale?: Sale;
}

/** Holds the sums of every purchase in the period, since its entries come in no order. */
async function* purchasePages(context: OperatorContext, filter: Filter): AsyncGenerator<PurchaseRow[]> {
  const rules = await deployedRules(context);
  const isWanted = await wantedBy(context.table, filter);
  const found = new Map<string, PurchaseRow>();
  for await (const rows of moneyRows(context.table, filter)) {
    for (const row of rows) {
      const [id, { currency }] = [purchaseIdOf(row), row];
      const purchase = found.get(`${id} ${currency}`) ?? { id, currency, sums: noMoney() };
      found.set(`${id} ${currency}`, purchase);
      addMoney(purchase.sums, row);
    }
    yield [];
  }
  for (const left = [...found.values()].reverse(); left.length > 0; ) {
    const page = left.splice(-PURCHASES_PER_PAGE).reverse();
    const ids = page.map(({ id }) => id);
    const sales = await salesOf(context.table, rules, ids);
    yield page.flatMap((row) => {
      const sale = sales.get(row.id);
      const holds = sale?.purchase.holder.id === row.id;
      const isListed = (holds && sale.purchase.ours) || Object.values(row.sums).some(Boolean);
      return isListed && isWanted(sale) ? { ...row, sale: holds ? sale : undefined } : [];
    });
  }
}

/** The money is the period's. The other columns are as the purchase stands today. */
export function purchasesSheet(context: OperatorContext, filter: Filter): Sheet {
  const of =
    (cell: (sale: Sale) => Cell) =>
    ({ sale }: PurchaseRow): Cell =>
      sale && cell(sale);
  const moved =
    (field: keyof MoneySums) =>
    ({ sums, currency }: PurchaseRow): Cell =>
      decimal(sums[field], currency);
  const paidAt = ({ purchase: { paidAtSeconds } }: Sale): string | null =>
    paidAtSeconds === undefined ? null : timeText(paidAtSeconds * 1000, context.timeZone);
  const credits = (byUnit: Readonly<Record<string, number>>): string =>
    Object.entries(byUnit)
      .flatMap(([unit, amount]) => (amount === 0 ? [] : `${unit}: ${amount}`))
      .join(", ");
  const columns: Columns<PurchaseRow> = {
    purchase_id: (row) => row.id,
    account: of(({ data }) => data.account),
    status: ({ sale }) => sale?.data.status ?? "moved",
    paid_at: of(paidAt),
    date: of((sale) => paidAt(sale)?.slice(0, 10)),
    sku: of(({ data }) => data.items.map(({ sku }) => sku).join(" + ")),
    quantity: of(({ data: { items } }) =>
      items.length === 1 ? items[0]?.quantity : items.map((item) => item.quantity).join(" + "),
    ),
    currency: (row) => row.currency || null,
    price: ({ sale, currency }) => (sale?.data.currency === currency ? decimal(sale.data.amountMinor, currency) : null),
    taken: moved("takenMinor"),
    refunded: moved("refundedMinor"),
    disputed: moved("disputedMinor"),
    granted: of(({ data }) => credits(data.granted)),
    taken_back: of(({ data }) => credits(data.takenBack)),
    entitlements: of(({ data }) => data.entitlements.join(", ")),
    waiting_for: of(({ purchase }) => waitingFor(purchase)),
    voided: of(({ purchase }) => (purchase.voided ? "yes" : null)),
    order_id: of(({ data }) => data.orderId),
    payment_ids: of(({ data }) => data.paymentIds.join(" ")),
    session_id: of(({ data }) => data.sessionId),
    invoice_id: of(({ data }) => data.invoiceId),
    subscription_id: of(({ data }) => data.subscriptionId),
    customer: of(({ purchase }) => purchase.customer),
    voided_amount: moved("voidedMinor"),
    net: moved("netMinor"),
  };
  return sheetOf(columns, purchasePages(context, filter));
}

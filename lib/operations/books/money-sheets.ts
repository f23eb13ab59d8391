import { purchaseData } from "../../billing/grants/notices.js";
import { listed } from "../../billing/grants/terms.js";
import { findPurchase } from "../../billing/lookup.js";
import { type Purchase, waitingFor } from "../../billing/purchase.js";
import { idsOf, readOwnAccount } from "../../ledger/account-item.js";
import { consult } from "../../ledger/records.js";
import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { type Cell, type Filter, moneyCell, type Sheet, sheetOf } from "./csv.js";
import { addMoney, hasMoved, type MoneyRow, type MoneySums, moneyRows, NO_MONEY } from "./money.js";
import { inBatches } from "./streams.js";

// A period's entries of money, one by one or by purchase. Either file adds up to the report.

const PURCHASES_PER_READ = 100;

/** A purchase as it stands today. */
type Sale = ReturnType<typeof purchaseData> & { readonly purchase: Purchase };

function saleOf(purchase: Purchase): Sale {
  const data = purchaseData(purchase, purchase.grant, 0);
  // A void empties the grant, and the books must still say what was sold.
  return { ...data, items: purchase.voided ? listed(purchase.items) : data.items, purchase };
}

/** The rows that the filter wants. An id that has become part of another purchase leads to that one. */
async function* withSales<Row extends Pick<MoneyRow, "purchaseId">>(
  { table }: OperatorContext,
  { account, unit }: Filter,
  rows: AsyncIterable<Row>,
): AsyncGenerator<Row & { readonly sale?: Sale }> {
  const rules = await deployedRules({ table });
  // A purchase keeps the id that it named, so an account's are also those of the ids that were merged into it.
  const ids: unknown[] | undefined = account === undefined ? undefined : idsOf(await readOwnAccount(table, account));
  for await (const batch of inBatches(rows, PURCHASES_PER_READ)) {
    const found = await consult(table, (books) => batch.map((row) => findPurchase({ rules, books }, row.purchaseId)));
    for (const [n, row] of batch.entries()) {
      const sale = found[n] && saleOf(found[n]);
      const givesUnit = unit === undefined || Object.hasOwn(sale?.granted ?? {}, unit);
      if (givesUnit && (ids?.includes(sale?.account) ?? true)) yield { ...row, sale };
    }
  }
}

/** An entry names no account, so a filter has to look its purchase up. */
async function* movements(context: OperatorContext, filter: Filter): AsyncGenerator<MoneyRow> {
  // Until the deployed time zone is known, a month would be cut in the wrong place.
  await deployedRules(context);
  const [all, isFiltered] = [moneyRows(context.table, filter), (filter.account ?? filter.unit) !== undefined];
  for await (const row of isFiltered ? withSales(context, filter, all) : all) if (row.amountMinor !== 0) yield row;
}

export function moneySheet(context: OperatorContext, filter: Filter): Sheet {
  const time = (ms: number): string => timeText(ms, context.timeZone);
  return sheetOf(movements(context, filter), {
    created_at: (row) => time(row.createdAt),
    date: (row) => time(row.createdAt).slice(0, 10),
    stripe_time: ({ stripeSeconds }) => (stripeSeconds === undefined ? null : time(stripeSeconds * 1000)),
    kind: (row) => row.kind,
    currency: (row) => row.currency,
    amount: (row) => moneyCell(row.amountMinor, row.currency),
    product: (row) => row.skus.join(" + "),
    correction: (row) => (row.isCorrection ? "yes" : null),
    purchase_id: (row) => row.purchaseId,
    stripe_id: ({ id, stripeId = id }) => stripeId,
  });
}

interface PurchaseRow extends Pick<MoneyRow, "purchaseId" | "currency">, MoneySums {
  /** Absent if it has become part of another purchase, which has a row of its own. */
  readonly sale?: Sale;
}

/** Holds the sums of every purchase in the period, since its entries come in no order. */
async function* sumsByPurchase({ table }: OperatorContext, filter: Filter): AsyncGenerator<PurchaseRow> {
  const found = new Map<string, PurchaseRow>();
  for await (const row of moneyRows(table, filter)) {
    const { purchaseId, currency } = row;
    const key = `${purchaseId} ${currency}`;
    found.set(key, addMoney(found.get(key) ?? { purchaseId, currency, ...NO_MONEY }, row));
  }
  yield* found.values();
}

async function* purchases(context: OperatorContext, filter: Filter): AsyncGenerator<PurchaseRow> {
  for await (const row of withSales(context, filter, sumsByPurchase(context, filter))) {
    const sale = row.sale?.purchase.holder.id === row.purchaseId ? row.sale : undefined;
    if (sale?.purchase.ours || hasMoved(row)) yield { ...row, sale };
  }
}

/** The money is the period's. The other columns are as the purchase stands today. */
export function purchasesSheet(context: OperatorContext, filter: Filter): Sheet {
  const paidAt = ({ sale }: PurchaseRow): string | null => {
    const seconds = sale?.purchase.paidAtSeconds;
    return seconds === undefined ? null : timeText(seconds * 1000, context.timeZone);
  };
  const credits = (byUnit: Readonly<Record<string, number>>): Cell =>
    Object.entries(byUnit)
      .flatMap(([unit, amount]) => (amount === 0 ? [] : `${unit}: ${amount}`))
      .join(", ");
  return sheetOf(purchases(context, filter), {
    purchase_id: (row) => row.purchaseId,
    account: ({ sale }) => sale?.account,
    status: ({ sale }) => sale?.status ?? "moved",
    paid_at: paidAt,
    date: (row) => paidAt(row)?.slice(0, 10),
    sku: ({ sale }) => sale?.items.map(({ sku }) => sku).join(" + "),
    quantity: ({ sale }) =>
      sale?.items.length === 1 ? sale.items[0]?.quantity : sale?.items.map((item) => item.quantity).join(" + "),
    currency: (row) => row.currency || null,
    price: ({ sale, currency }) => (sale?.currency === currency ? moneyCell(sale.amountMinor, currency) : null),
    taken: (row) => moneyCell(row.takenMinor, row.currency),
    refunded: (row) => moneyCell(row.refundedMinor, row.currency),
    disputed: (row) => moneyCell(row.disputedMinor, row.currency),
    granted: ({ sale }) => sale && credits(sale.granted),
    taken_back: ({ sale }) => sale && credits(sale.takenBack),
    entitlements: ({ sale }) => sale?.entitlements.join(", "),
    waiting_for: ({ sale }) => sale && waitingFor(sale.purchase),
    voided: ({ sale }) => (sale?.purchase.voided ? "yes" : null),
    order_id: ({ sale }) => sale?.orderId,
    payment_ids: ({ sale }) => sale?.paymentIds.join(" "),
    session_id: ({ sale }) => sale?.sessionId,
    invoice_id: ({ sale }) => sale?.invoiceId,
    subscription_id: ({ sale }) => sale?.subscriptionId,
    customer: ({ sale }) => sale?.purchase.customer,
    voided_amount: (row) => moneyCell(row.voidedMinor, row.currency),
    net: (row) => moneyCell(row.netMinor, row.currency),
  });
}

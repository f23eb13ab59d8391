import type { Table } from "../aws/table.js";
import { Books } from "../billing/books.js";
import type { OperatorContext, Refusal } from "./context.js";
import type { Assignment } from "./requests.js";
import { idsOfKind, relatedTo } from "./trail/related.js";
import { type PurchaseSummary, purchasesOf } from "./trail/summaries.js";
import { leadsFrom } from "./trail/trail.js";

export interface AssignOptions extends Pick<Assignment, "account" | "sku" | "quantity"> {
  /** Even if it has been granted, or the sku is not in this machine's catalog. */
  readonly force?: boolean;
}

interface Holder extends Pick<Assignment, "kind" | "id"> {
  /** Who has been given something for it. */
  readonly grantedTo: readonly string[];
  readonly purchase?: PurchaseSummary;
}

async function subscriptionHolder(table: Table, id: string): Promise<Holder | undefined> {
  const { records } = await relatedTo(table, [id], Infinity);
  const books = new Books(records);
  if (!idsOfKind(records, "subscription").includes(id)) return undefined;
  // Its past invoices move with it, and they may have granted to another account than it has today.
  const grants = idsOfKind(records, "invoice").map((invoiceId) => books.get("invoice", invoiceId)?.grant);
  const accounts = [books.get("subscription", id)?.access, ...grants].flatMap((given) => given?.account ?? []);
  return { kind: "subscription", id, grantedTo: [...new Set(accounts)] };
}

async function holderOf(table: Table, given: string): Promise<Holder | undefined> {
  for (const id of new Set([given, ...(await leadsFrom(table, given))])) {
    const subscription = await subscriptionHolder(table, id);
    if (subscription) return subscription;
    const [purchase] = await purchasesOf(table, [id]);
    if (!purchase) continue;
    const { kind, purchaseId, sessionId, subscriptionId, isGranted, account } = purchase;
    // A Session in subscription mode stands for all that it signed up for, and not for its first invoice alone.
    if (sessionId !== null && subscriptionId !== null) return subscriptionHolder(table, subscriptionId);
    if (kind === "session") return undefined;
    return { kind, id: purchaseId, grantedTo: isGranted && account ? [account] : [], purchase };
  }
  return undefined;
}

/** So that correcting the sku of three packs does not turn them into one. */
function statedQuantity({ purchase }: Holder): number | undefined {
  const named = purchase?.named;
  const stated = named ? named.map(({ quantity }) => quantity).join() || "1" : "";
  return /^[1-9]\d{0,8}$/.test(stated.trim()) ? Number(stated) : undefined;
}

function refusalOf(context: OperatorContext, holder: Holder, options: AssignOptions): Refusal | undefined {
  const { kind, id, grantedTo, purchase } = holder;
  const { account, sku, quantity, force } = options;
  if (sku !== undefined && kind !== "payment") return { refusal: "sku_from_prices", id, kind };
  if (kind === "invoice" && purchase?.subscriptionId === null) return { refusal: "invoice_without_subscription", id };
  if (force) return undefined;
  // As a suggested step spells them. Taken as they are, they would grant to nobody, and tell the app so.
  if (account === "ACCOUNT" || sku === "SKU") return { refusal: "placeholder" };
  if (sku !== undefined && context.hasConfig && !context.settings().catalog.bySku.has(sku)) {
    return { refusal: "unknown_sku", sku, known: [...context.settings().catalog.bySku.keys()] };
  }
  const [item, ...others] = purchase?.items ?? [];
  const isSameProduct = item?.sku === sku && others.length === 0 && (quantity ?? item?.quantity) === item?.quantity;
  const accounts = grantedTo.filter((each) => (account ?? each) !== each || (sku !== undefined && !isSameProduct));
  return accounts.length > 0 ? { refusal: "already_granted", id, accounts } : undefined;
}

/** What to pass to `requestAssignment`, from any id of the purchase or the subscription. It changes nothing. */
export async function planAssignment(
  context: OperatorContext,
  id: string,
  options: AssignOptions,
): Promise<Assignment | Refusal> {
  const holder = await holderOf(context.table, id);
  if (!holder) return { refusal: "no_purchase", id };
  const refusal = refusalOf(context, holder, options);
  if (refusal) return refusal;
  const { account, sku } = options;
  const quantity = sku === undefined ? undefined : (options.quantity ?? statedQuantity(holder));
  if (sku !== undefined && quantity === undefined) return { refusal: "quantity_needed", id: holder.id };
  return { kind: holder.kind, id: holder.id, account, sku, quantity };
}

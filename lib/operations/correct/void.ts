import type { Table } from "../../aws/table.js";
import type { Books } from "../../billing/books.js";
import type { Fact } from "../../billing/facts.js";
import type { Stamped } from "../../billing/merge.js";
import { same } from "../../billing/merge.js";
import type { Versioned } from "../../billing/records.js";
import type { Catalog } from "../../config/types.js";
import { consult } from "../../ledger/records.js";
import { change, those } from "../change.js";
import type { NextStep, OperatorContext } from "../context.js";
import { flag, id, reason } from "../inputs.js";
import { leadsFrom } from "../inspect/trail/leads.js";
import { relatedTo } from "../inspect/trail/related.js";
import { recordChange } from "../journal.js";
import { followRequest } from "../moved.js";
import { counted } from "../phrases.js";
import { requestCorrection } from "../requests.js";
import { deployedRules } from "../rules.js";
import { type Holder, holderOf } from "./holder.js";
import { previewFact } from "./preview.js";
import { type AccountPreview, shownAs } from "./preview-accounts.js";

interface Ruling extends Pick<Holder, "kind" | "id"> {
  /** False undoes an earlier void. */
  readonly voided: boolean;
  /** Orders it among the other voids and undos of the same purchase. */
  readonly stamp: number;
  /** It is of this payment, and of no other that names the same order. */
  readonly isAlone?: true;
}

interface VoidPlan extends Ruling {
  /** It stands so already, and there is nothing to do. */
  readonly isRepeat: boolean;
  readonly lastStamp: number;
  readonly orderId: string | null;
  /** The order's other payments, which a void of the order takes too and a void of one payment does not. */
  readonly otherIds: string[];
  /** The recorded invoices that change with it. Later ones follow it too. */
  readonly invoiceIds: string[];
  readonly toReprice: NextStep[];
  readonly accounts: AccountPreview[];
}

const factOf = ({ kind, id, voided, stamp, isAlone }: Ruling): Fact => ({
  kind,
  id,
  facts: { voided: { value: voided, stamp, isAlone } },
});

/** The one payment that an id stands for. An order's id stands for none. */
async function paymentNamed(table: Table, given: string): Promise<string | undefined> {
  const ids = [given, ...(await leadsFrom(table, given))];
  const named = (books: Books, id: string): string | undefined =>
    books.get("payment", id)
      ? id
      : (books.get("session", id)?.facts.paymentId ?? books.get("invoice", id)?.paymentIds?.[0]);
  return consult(table, (books) => ids.map((id) => named(books, id)).find(Boolean));
}

function rulingOn({ record }: Versioned): Stamped<boolean> | undefined {
  return record && "facts" in record && "voided" in record.facts ? record.facts.voided : undefined;
}

/** For the first of these that keeps other credits for a product than the catalog has now. */
function stepToReprice({ bySku }: Catalog, records: readonly Versioned[]): NextStep[] {
  const why = "It comes back with the credits that it was sold with. To give what the catalog says now:";
  for (const { id, record } of records) {
    const terms = (record && "grant" in record && record.grant?.terms) || [];
    const outdated = terms.find(({ sku, credits }) => !same(credits, bySku.get(sku)?.credits ?? credits));
    if (outdated) return [{ action: "reprice", sku: outdated.sku, purchase: id, why }];
  }
  return [];
}

/** What voiding would withdraw, from any id of the purchase or the subscription. It changes nothing. */
export async function planVoid(context: OperatorContext, given: string, { undo = false } = {}): Promise<VoidPlan> {
  const { table, inbox } = context;
  const { kind, purchase, id: holderId } = await holderOf(table, given);
  // With one payment so far, the order's real one may be yet to come.
  const onlyId = purchase && purchase.paymentIds.length <= 1 ? holderId : undefined;
  const paymentId = kind === "payment" ? (onlyId ?? (await paymentNamed(table, given))) : undefined;
  const id = paymentId ?? holderId;
  const records = [...(await relatedTo(table, [id], Infinity)).records.values()];
  const [own] = records.filter((each) => each.kind === kind && each.id === id).map(rulingOn);
  const isRepeat = (purchase?.isVoided ?? own?.value ?? false) !== undo;
  const lastStamp = Math.max(0, ...records.map((each) => rulingOn(each)?.stamp ?? 0));
  // Past every stored stamp, so that the later command wins even from a machine whose clock is behind.
  const stamp = Math.max(inbox.now(), lastStamp + 1);
  const isAlone = paymentId !== undefined || undefined;
  const otherIds = kind === "payment" ? (purchase?.paymentIds ?? []).filter((each) => each !== id) : [];
  const ruling = { kind, id, voided: !undo, stamp, lastStamp, isAlone, orderId: purchase?.orderId ?? null, otherIds };
  if (isRepeat) return { ...ruling, invoiceIds: [], toReprice: [], isRepeat, accounts: [] };

  // Not one that is void for a reason of its own, nor one that has been restored by itself since.
  const follows = (its?: Stamped<boolean>): boolean => !its?.value && !(undo && its && own && its.stamp > own.stamp);
  const invoices = kind === "subscription" ? records.filter((each) => each.kind === "invoice") : [];
  const invoiceIds = invoices.filter((each) => follows(rulingOn(each))).map((each) => each.id);
  const restored = undo ? records.filter((each) => each.id === id || invoiceIds.includes(each.id)) : [];
  const toReprice = stepToReprice((await deployedRules(context)).catalog, restored);
  return { ...ruling, invoiceIds, toReprice, isRepeat, accounts: await previewFact(context, factOf(ruling)) };
}

/** Returns the id of the event, for `followRequest`. The reason is kept for good. */
export async function applyVoid(context: OperatorContext, plan: VoidPlan, reason: string): Promise<string> {
  await recordChange(context, { action: plan.voided ? "void" : "void --undo", objectId: plan.id, reason });
  return requestCorrection(context.inbox, "void", factOf(plan));
}

function nameIn({ kind, id, invoiceIds, isAlone, voided, orderId, otherIds }: VoidPlan): string {
  if (otherIds.length > 0 && !(isAlone && voided))
    return `the order ${orderId}, with its payments ${[id, ...otherIds].join(" and ")}`;
  return `the ${kind} ${id}${invoiceIds.length > 0 ? ` and ${counted(invoiceIds.length, "invoice")}` : ""}`;
}

export const voidPurchase = change({ id, reason, undo: flag }, async (context, { id, reason, undo }) => {
  const plan = await planVoid(context, id, { undo });
  const { stamp: _, lastStamp, toReprice, ...data } = plan;
  const { kind, invoiceIds, accounts, orderId, otherIds } = plan;
  const name = nameIn(plan);
  if (plan.isRepeat) return { headline: `Nothing to do: ${name} is ${undo ? "not void" : "void already"}.`, data };
  const shown = shownAs(accounts, context);
  const standing = plan.isAlone && !undo ? otherIds : [];
  const stays = standing.length > 0 && `The order ${orderId} stays paid, by ${standing.join(" and ")}.`;
  const warnings = those(
    "No money moves. To refund the buyer, do that in Stripe.",
    "The books will show its money as voided today. Earlier months stay as they are.",
    kind === "subscription" &&
      "Stripe goes on billing, and later invoices give nothing either. Cancel it in Stripe too.",
  );
  return {
    ...shown,
    headline: those(`Would ${undo ? "restore" : "void"} ${name}.`, stays).join(" "),
    notes: those(
      stays && "To void the whole order, give its id.",
      ...shown.notes,
      undo && "The books will count its money again today. Earlier months stay as they are.",
      `The reason “${reason}” is kept for good.`,
    ),
    ...(!undo && { tone: "bad", warnings }),
    next: toReprice,
    data,
    basis: { ...shown.basis, id: plan.id, invoiceIds, otherIds, lastStamp },
    label: undo ? "Restore" : "Void",
    async apply(report) {
      const done = those(`${undo ? "Restored" : "Voided"} ${name}.`, stays).join(" ");
      const result = await followRequest(context, [await applyVoid(context, plan, reason)], { done, accounts }, report);
      return { ...result, next: [...(result.next ?? []), ...toReprice] };
    },
  };
});

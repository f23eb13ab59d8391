import type { Fact } from "../../billing/facts.js";
import type { Stamped } from "../../billing/observed.js";
import type { Versioned } from "../../billing/records.js";
import { change, those } from "../change.js";
import type { OperatorContext } from "../context.js";
import { flag, id, reason } from "../inputs.js";
import { relatedTo } from "../inspect/trail/related.js";
import { recordChange } from "../journal.js";
import { followRequest } from "../moved.js";
import { counted } from "../phrases.js";
import { requestCorrection } from "../requests.js";
import { type Holder, holderOf } from "./holder.js";
import { previewFacts } from "./preview.js";
import { shownAs } from "./preview-accounts.js";

interface Ruling extends Pick<Holder, "kind" | "id"> {
  /** False undoes an earlier void. */
  readonly voided: boolean;
  /** Orders it among the other voids and undos of the same purchase. */
  readonly stamp: number;
}

export type VoidPlan = Awaited<ReturnType<typeof planVoid>>;

const factOf = ({ kind, id, voided, stamp }: Ruling): Fact => ({
  kind,
  id,
  facts: { voided: { value: voided, stamp } },
});

function rulingOn({ record }: Versioned): Stamped<boolean> | undefined {
  return record && "facts" in record && "voided" in record.facts ? record.facts.voided : undefined;
}

/** What voiding would withdraw, from any id of the purchase or the subscription. It changes nothing. */
export async function planVoid(
  context: OperatorContext,
  given: string,
  { undo = false }: { readonly undo?: boolean } = {},
) {
  const { table, inbox } = context;
  const { kind, id, purchase } = await holderOf(table, given);
  const records = [...(await relatedTo(table, [id], Infinity)).records.values()];
  const [own] = records.filter((each) => each.kind === kind && each.id === id).map(rulingOn);
  // It stands so already, and there is nothing to do.
  const isRepeat = (purchase?.isVoided ?? own?.value ?? false) !== undo;
  const lastStamp = Math.max(0, ...records.map((each) => rulingOn(each)?.stamp ?? 0));
  // Past every stored stamp, so that the later command wins even from a machine whose clock is behind.
  const ruling = { kind, id, voided: !undo, stamp: Math.max(inbox.now(), lastStamp + 1), lastStamp };
  if (isRepeat) return { ...ruling, invoiceIds: [], isRepeat, accounts: [] };

  // Not one that is void for a reason of its own, nor one that has been restored by itself since.
  const follows = (its?: Stamped<boolean>): boolean => !its?.value && !(undo && its && own && its.stamp > own.stamp);
  const invoices = kind === "subscription" ? records.filter((each) => each.kind === "invoice") : [];
  // The recorded invoices that change with it. Later ones follow it too.
  const invoiceIds = invoices.filter((each) => follows(rulingOn(each))).map((each) => each.id);
  return { ...ruling, invoiceIds, isRepeat, accounts: await previewFacts(context, [factOf(ruling)]) };
}

/** Returns the id of the event, for `followRequest`. The reason is kept for good. */
export async function applyVoid(context: OperatorContext, plan: VoidPlan, reason: string): Promise<string> {
  await recordChange(context, { action: plan.voided ? "void" : "void --undo", objectId: plan.id, reason });
  return requestCorrection(context.inbox, "void", factOf(plan));
}

export const voidPurchase = change({ id, reason, undo: flag }, async (context, { id, reason, undo }) => {
  const plan = await planVoid(context, id, { undo });
  const { stamp: _, lastStamp, ...data } = plan;
  const { kind, invoiceIds, accounts } = plan;
  const name = `the ${kind} ${plan.id}${invoiceIds.length > 0 ? ` and ${counted(invoiceIds.length, "invoice")}` : ""}`;
  if (plan.isRepeat) return { headline: `Nothing to do: ${name} is ${undo ? "not void" : "void already"}.`, data };
  const shown = shownAs(accounts, context.timeZone);
  const warnings = those(
    "No money moves. To refund the buyer, do that in Stripe.",
    "The books will leave its payment out. The export of purchases keeps its row, marked as voided.",
    kind === "subscription" &&
      "Stripe goes on billing, and later invoices give nothing either. Cancel it in Stripe too.",
  );
  return {
    ...shown,
    headline: `Would ${undo ? "restore" : "void"} ${name}.`,
    notes: [...shown.notes, `The reason “${reason}” is kept for good.`],
    ...(!undo && { tone: "bad", warnings }),
    data,
    basis: { ...shown.basis, id: plan.id, invoiceIds, lastStamp },
    label: undo ? "Restore" : "Void",
    async apply(report) {
      const done = `${undo ? "Restored" : "Voided"} ${name}.`;
      return followRequest(context, await applyVoid(context, plan, reason), { done, accounts }, report);
    },
  };
});

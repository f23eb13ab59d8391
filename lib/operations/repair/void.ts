import type { Fact, Stamped } from "../../billing/facts.js";
import type { Versioned } from "../../billing/records.js";
import { isRefusal, type OperatorContext, type Refusal } from "../context.js";
import { EventFollower } from "../follower.js";
import { type Holder, holderOf } from "../holder.js";
import { recordChange } from "../journal.js";
import { requestCorrection } from "../requests.js";
import { deployedRules } from "../rules.js";
import { relatedTo } from "../trail/related.js";
import { type AccountChange, ChangeTotals, effectsOf } from "./preview.js";

export interface VoidPlan extends Pick<Holder, "kind" | "id"> {
  /** False undoes an earlier void. */
  readonly voided: boolean;
  /** Orders it among the other voids and undos of the same purchase. */
  readonly stamp: number;
  /** Of a subscription: those that change with it. */
  readonly invoiceIds: readonly string[];
  /** The record itself stands so already. */
  readonly stands: boolean;
  /** So do its invoices, and there is nothing to do. */
  readonly isRepeat: boolean;
  readonly accounts: readonly AccountChange[];
}

type Ruling = Pick<VoidPlan, "kind" | "id" | "voided" | "stamp">;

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
): Promise<VoidPlan | Refusal> {
  const { table, inbox } = context;
  const holder = await holderOf(table, given);
  if (!holder) return { refusal: "no_purchase", id: given };
  const rules = await deployedRules(context);
  if (isRefusal(rules)) return rules;
  const { kind, id, purchase } = holder;
  const records = [...(await relatedTo(table, [id], Infinity)).records.values()];
  const [own] = records.filter((each) => each.kind === kind && each.id === id).map(rulingOn);
  const stands = (purchase?.isVoided ?? own?.value ?? false) !== undo;

  // The undo of a subscription leaves an invoice be that had been voided before it, for a reason of its own.
  const follows = (ruling?: Stamped<boolean>): boolean =>
    undo ? ruling?.value === true && ruling.stamp >= (own?.stamp ?? Infinity) : !ruling?.value;
  const invoices = kind === "subscription" ? records.filter((each) => each.kind === "invoice") : [];
  const invoiceIds = stands && undo ? [] : invoices.filter((each) => follows(rulingOn(each))).map((each) => each.id);
  // Past every stored stamp, so that the later command wins even from a machine whose clock is behind.
  const stamp = Math.max(inbox.now(), ...records.map((each) => (rulingOn(each)?.stamp ?? 0) + 1));
  const ruling = { kind, id, voided: !undo, stamp };

  const totals = new ChangeTotals();
  for (const each of [ruling, ...invoiceIds.map((id) => ({ ...ruling, kind: "invoice" as const, id }))]) {
    totals.add(await effectsOf(table, rules, [factOf(each)]));
  }
  return { ...ruling, invoiceIds, stands, isRepeat: stands && invoiceIds.length === 0, accounts: totals.accounts };
}

/** Returns the id of the event, for `followRequest`. The reason is kept for good. */
export async function applyVoid(context: OperatorContext, plan: VoidPlan, reason: string): Promise<string> {
  const { table, inbox } = context;
  await recordChange(context, { action: plan.voided ? "void" : "void --undo", objectId: plan.id, reason });
  // A subscription is voided before its invoices and restored after them, so a run that stops can be made again.
  const first = plan.voided && !plan.stands ? await requestCorrection(inbox, "void", factOf(plan)) : undefined;
  const invoices = new EventFollower(table);
  let last = first;
  for (const id of plan.invoiceIds) {
    last = await requestCorrection(inbox, "void", factOf({ ...plan, kind: "invoice", id }));
    await invoices.follow(last);
  }
  await invoices.finish();
  const reported = invoices.troubled[0]?.id ?? (plan.voided ? (first ?? last) : undefined);
  return reported ?? requestCorrection(inbox, "void", factOf(plan));
}

import * as v from "valibot";
import type { Fact, Witness } from "../../billing/facts.js";
import { change, those } from "../change.js";
import type { NextStep, OperatorContext } from "../context.js";
import { count, flag, type Input, id, name } from "../inputs.js";
import { isKnownAccount } from "../inspect/trail/trail.js";
import { recordChange, selectionText } from "../journal.js";
import { followRequest } from "../moved.js";
import { some } from "../phrases.js";
import { Refusal } from "../refusal.js";
import { requestCorrection } from "../requests.js";
import { deployedRules } from "../rules.js";
import { type Holder, holderOf } from "./holder.js";
import { previewFact } from "./preview.js";
import { shownAs } from "./preview-accounts.js";

const INPUT = { id, account: v.optional(id), sku: v.optional(name), quantity: v.optional(count(1e9)), force: flag };

type Wanted = Omit<Input<typeof INPUT>, "id" | "force">;

/** A witness that outranks all others. The grant is made under the purchase's own key. */
export function assignmentFact(assignment: Pick<Holder, "kind" | "id"> & Wanted, stamp: number): Fact {
  const { kind, id, account, sku, quantity = 1 } = assignment;
  const operator: Witness = {
    account: account === undefined ? undefined : { value: account, stamp },
    product: sku === undefined ? undefined : { value: { sku, quantity: `${quantity}` }, stamp },
  };
  return { kind, id, facts: { operator } };
}

/** So that correcting the sku of three packs does not turn them into one. */
function statedQuantity({ purchase }: Holder): number | undefined {
  const named = purchase?.named;
  const stated = named ? named.map(({ quantity }) => quantity).join() || "1" : "";
  return /^[1-9]\d{0,8}$/.test(stated.trim()) ? Number(stated) : undefined;
}

/** The accounts whose grant it would take back. */
function takenFrom({ grantedTo, purchase }: Holder, { account, sku, quantity }: Wanted): string[] {
  const [item, ...others] = purchase?.items ?? [];
  const isSameProduct = item?.sku === sku && others.length === 0 && (quantity ?? item?.quantity) === item?.quantity;
  return grantedTo.filter((each) => (account ?? each) !== each || (sku !== undefined && !isSameProduct));
}

function checkPossible({ kind, id, purchase, isInvoicedSale }: Holder, { sku }: Wanted): void {
  if (kind === "payment" || isInvoicedSale) return;
  if (sku !== undefined) {
    const fix = "Add the price to the catalog, deploy, and replay its event.";
    throw new Refusal("usage", `What the ${kind} ${id} gives comes from its prices. ${fix}`, { field: "sku" });
  }
  if (purchase?.subscriptionId === null && !purchase.isGranted) {
    const fix = "Assign the payment that paid it, with a sku.";
    throw new Refusal("usage", `The invoice ${id} belongs to no subscription, so it grants nothing. ${fix}`);
  }
}

/** What `force` overrules. */
async function checkLikely(context: OperatorContext, holder: Holder, wanted: Wanted): Promise<void> {
  const { account, sku } = wanted;
  // As a suggested step spells them. Taken as they are, they would grant to nobody, and tell the app so.
  if (account === "ACCOUNT" || sku === "SKU") {
    throw new Refusal("usage", "Put the real account or sku in place of the word in capitals.");
  }
  const { bySku } = (await deployedRules(context)).catalog;
  if (sku !== undefined && !bySku.has(sku)) {
    const message = `The deployed catalog has no sku ${sku}. It has ${some(bySku.keys())}.`;
    throw new Refusal("usage", message, { override: "a deploy will bring it" });
  }
  const accounts = takenFrom(holder, wanted).join(" and ");
  if (!accounts) return;
  const message = `${holder.id} has been granted to ${accounts}. This would take that back, even if it is spent.`;
  throw new Refusal("usage", message, { override: "it should be granted anew" });
}

export const assign = change(INPUT, async (context, { id: given, force, ...wanted }) => {
  const { account, sku } = wanted;
  if (wanted.quantity !== undefined && sku === undefined) {
    throw new Refusal("usage", "A quantity needs its sku.", { field: "sku" });
  }
  if (account === undefined && sku === undefined) throw new Refusal("usage", "Give an account, a sku or both.");
  const holder = await holderOf(context.table, given);
  const { kind, id } = holder;
  checkPossible(holder, wanted);
  if (!force) await checkLikely(context, holder, wanted);
  const quantity = sku === undefined ? undefined : (wanted.quantity ?? statedQuantity(holder));
  if (sku !== undefined && quantity === undefined) {
    throw new Refusal("usage", `${id} does not say how many were bought. Give the number.`, { field: "quantity" });
  }

  const assignment = { kind, id, account, sku, quantity };
  const accounts = await previewFact(context, assignmentFact(assignment, context.inbox.now()));
  const isNewAccount = (account !== undefined && !(await isKnownAccount(context, account))) || undefined;
  const what = those(account && `the account ${account}`, sku && `${quantity} × ${sku}`).join(" and ");
  const why = "A purchase keeps what its sku gave when it was granted. To grant it as the catalog says now:";
  const toReprice: NextStep[] = sku === undefined ? [] : [{ action: "reprice", sku, purchase: id, why }];
  // Such an assignment only keeps Stripe from changing the grant.
  const unchanged = holder.grantedTo.length > 0 && takenFrom(holder, assignment).length === 0 ? toReprice : undefined;
  const shown = shownAs(accounts, context);
  return {
    ...shown,
    headline: unchanged ? `The ${kind} ${id} has ${what} already.` : `Would give the ${kind} ${id} ${what}.`,
    notes: [...shown.notes, "This outranks whatever Stripe says of it, now or later."],
    warnings: those(isNewAccount && `${account} has no history here. That is right for a first purchase, or a typo.`),
    next: unchanged,
    data: { ...assignment, isNewAccount, accounts },
    basis: { ...shown.basis, assignment, grantedTo: holder.grantedTo },
    label: "Assign",
    async apply(report) {
      const detail = selectionText({ account, sku, quantity });
      await recordChange(context, { action: "assign", objectId: id, detail });
      const eventId = await requestCorrection(context.inbox, "assign", assignmentFact(assignment, context.inbox.now()));
      const done = `Gave the ${kind} ${id} ${what}.`;
      return followRequest(context, [eventId], { done, accounts, unchanged }, report);
    },
  };
});

import type { CallStripe } from "../../stripe/client.js";
import { listAll } from "../../stripe/paging.js";
import type { CliContext } from "../connect.js";
import { ok, orOk, problem, type Result, skipped, warning } from "../results.js";
import { accountIfTold } from "../secrets/account.js";

/** If the functions take another account for their own, they ignore this one's sales from an organization. */
export async function checkStripeAccount(context: CliContext, stored: CallStripe | undefined): Promise<Result> {
  const configured = context.hasConfig ? context.settings().stripeAccount : undefined;
  const ofKey = stored && (await accountIfTold(stored));
  const own = configured ?? context.deployment?.stripeAccount ?? ofKey;
  if (!own) return skipped("Not known. Only an organization's events need it.", "store a key, or set stripeAccount");
  if (!ofKey || own === ofKey) return ok(`Only sales of ${own} count.`);
  const storeKey = context.command("secret set stripe-key");
  const fix = configured ? `correct stripeAccount, or store a key of that account: ${storeKey}` : storeKey;
  return problem(`Only sales of ${own} count, and the key is of ${ofKey}.`, fix);
}

/** Credits follow paid invoices, so a change of plan must make one. */
export async function checkPortal(call: CallStripe): Promise<Result[]> {
  const active = await listAll(call, "portal configurations", (stripe, page) =>
    stripe.billingPortal.configurations.list({ ...page, active: true }),
  );
  const faults = active.map(({ id, is_default, features }) => {
    const { enabled, proration_behavior: behavior } = features.subscription_update;
    const effect =
      behavior === "none"
        ? "prorates no change of plan, so an upgrade is free until the renewal, and brings no credits"
        : "bills a change of plan with the next invoice, so an upgrade's credits wait for that";
    const fix = 'have it prorate and invoice at once (proration_behavior: "always_invoice")';
    return (
      enabled && behavior !== "always_invoice" && warning(`${id}${is_default ? ", the default," : ""} ${effect}.`, fix)
    );
  });
  return orOk(faults, "No change of plan waits for its invoice.");
}

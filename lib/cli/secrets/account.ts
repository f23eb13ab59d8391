import { pinDeployment, storeStripeAccount } from "../../aws/deployment.js";
import { accountOfKey } from "../../stripe/account.js";
import type { CallStripe } from "../../stripe/client.js";
import type { CliContext } from "../connect.js";

/** An outage must not stop a key from being stored. The functions then ask for themselves. */
export function accountIfTold(call: CallStripe): Promise<string | undefined> {
  return accountOfKey(call).catch(() => undefined);
}

/** Tells the functions whose sales count. With no id, they forget the last one, which a new key may not share. */
export async function rememberAccount({ table, mode, deployment }: CliContext, id: string | undefined): Promise<void> {
  if (id === deployment?.stripeAccount) return;
  // The functions raise the number of shards to their own.
  if (!deployment) await pinDeployment(table, { mode, indexShards: 1 }, Date.now());
  await storeStripeAccount(table, id);
}

export function accountLine({ deployment }: CliContext, id: string | undefined): string | undefined {
  const before = deployment?.stripeAccount;
  if (!id || id === before) return undefined;
  return `The key is of the Stripe account ${id}${before ? `, and the last one was of ${before}` : ""}.`;
}

import { type CliContext, stripeWith } from "../connect.js";
import { checkPermissions, READS } from "../doctor/permissions.js";
import { CliError, note } from "../output.js";
import { accountIfTold } from "../secrets/account.js";
import { askFor, valueIn } from "../secrets/input.js";

const KEY_NEEDED = 'a Stripe key with the permission "Webhook Endpoints: Write"';

/** The key that sets the endpoint up. */
export async function keyFor({ mode }: CliContext, stored: string | undefined): Promise<string> {
  const inherited = valueIn(process.env.STRIPE_API_KEY ?? "", "stripe-key", mode, "STRIPE_API_KEY");
  if (inherited) note("Using the key in STRIPE_API_KEY.");
  else if (process.stdin.isTTY) note(`This needs ${KEY_NEEDED}, from https://dashboard.stripe.com/apikeys.`);
  const question = `A ${mode} key${stored ? ", or Enter for the stored one" : ""}:`;
  const key = inherited ?? (await askFor("stripe-key", mode, question)) ?? stored;
  if (key) return key;
  throw new CliError("usage", `This needs ${KEY_NEEDED}. Paste it at the prompt, pipe it in, or set STRIPE_API_KEY.`);
}

export interface KeyPlan {
  /** A key for the functions, in place of the stored one. */
  readonly store?: string;
  /** Why there will still be none. */
  readonly unfit?: readonly string[];
  /** The Stripe account, if Stripe names it. */
  readonly account: string | undefined;
}

export interface KeyOptions {
  /** Without a word from the operator, a key is stored only where there is none. */
  readonly storeKey?: boolean;
  readonly dryRun?: boolean;
}

export async function planKey(
  context: CliContext,
  given: string,
  stored: string | undefined,
  { storeKey, dryRun }: KeyOptions,
): Promise<KeyPlan> {
  const account = await accountIfTold(await stripeWith(given, context));
  if (storeKey) return { account, store: given === stored ? undefined : given };
  const key = stored ?? (storeKey === false ? undefined : (!dryRun && (await saferKey(context, given))) || given);
  if (key === undefined) return { account };

  const theirs = await stripeWith(key, context);
  const theirAccount = key === given ? account : await accountIfTold(theirs);
  if (account && theirAccount && account !== theirAccount) {
    const problem = `This key is of the Stripe account ${account}, and the functions' key is of ${theirAccount}.`;
    throw new CliError("usage", `${problem} Give keys of one account, or add --store-key to use this one for both.`);
  }
  // With a key that may not read, events would fail that are processed or wait without one.
  const findings = stored ? [] : await checkPermissions(theirs, undefined, READS);
  const unfit = findings.filter(({ status }) => status === "problem").map(({ detail }) => detail);
  return { account: account ?? theirAccount, ...(unfit.length > 0 ? { unfit } : !stored && { store: key }) };
}

async function saferKey({ mode }: CliContext, given: string): Promise<string | undefined> {
  if (!process.stdin.isTTY || !given.startsWith("sk_")) return undefined;
  note("The functions need a key too. This one can do anything in the account, so a restricted key (rk_) is safer.");
  return askFor("stripe-key", mode, "A restricted key for the functions, or Enter to store this one:");
}

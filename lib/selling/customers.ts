import type { Worker } from "../apply/context.js";
import { linkCustomer } from "../apply/link.js";
import { digest, joinKey } from "../aws/keys.js";
import { hasEnded } from "../billing/subscriptions/subscription.js";
import { RequestError } from "../config/request-error.js";
import { type Account, readAccount } from "../ledger/accounts.js";
import { linkedTo } from "../ledger/links.js";
import { consult } from "../ledger/records.js";
import type { CallStripe } from "../stripe/client.js";
import { createCustomer, portalUrl } from "../stripe/customers.js";

/** Each can cost a call to Stripe. */
const MAX_CUSTOMERS = 5;

type Reader = Pick<Worker, "table" | "now" | "settings">;

export function readBuyer({ table, now, settings }: Reader, id: string): Promise<Account> {
  return readAccount(table, id, now(), settings);
}

/** One customer can pay for another account's subscription. That account gets neither its cards nor its portal. */
function withoutOthers({ table, settings }: Reader, account: Account, customers: string[]): Promise<string[]> {
  return consult(table, (books) =>
    customers.filter((customer) => {
      const owner = settings.accounts === "customer" ? customer : books.get("customer", customer)?.account;
      return owner === undefined || [account.id, ...account.formerIds].includes(owner);
    }),
  );
}

/** The account's Stripe customers: those of its running subscriptions, the linked ones, then those of ended ones. */
export async function customersOf(reader: Reader, account: Account): Promise<string[]> {
  const { table, settings } = reader;
  const ids = [account.id, ...account.formerIds];
  const paying = (ended: boolean): string[] =>
    account.subscriptions.flatMap(({ status, customer }) => (hasEnded(status) === ended && customer) || []);
  const found = new Set([...paying(false), ...(settings.accounts === "customer" ? ids : [])]);
  for (const id of settings.accounts === "customer" ? [] : ids)
    for await (const customer of linkedTo(table, id)) if (found.add(customer).size >= MAX_CUSTOMERS) break;
  const candidates = [...new Set([...found, ...paying(true)])].slice(0, MAX_CUSTOMERS);
  return withoutOthers(reader, account, candidates);
}

/** The customer that is to keep the account's card. It is made and linked first, so that no event has to bring it. */
export async function cardHolder(worker: Worker, stripe: CallStripe, id: string, email?: string): Promise<string> {
  const account = await readBuyer(worker, id);
  const [known] = await customersOf(worker, account);
  if (known !== undefined) return known;
  const metadata = { [worker.settings.metadataKeys.account]: account.id };
  let made = "";
  // For a day Stripe answers a key with the same customer, whose link may have moved since.
  do {
    const key = `paidonce_${digest(joinKey(worker.table.name, "customer", account.id, email ?? "", made))}`;
    made = await createCustomer(stripe, { email, metadata }, key);
  } while ((await withoutOthers(worker, account, [made])).length === 0);
  await linkCustomer(worker, made, account.id);
  return made;
}

export async function openPortal(worker: Worker, stripe: CallStripe, id: string, params: object): Promise<string> {
  const [customer] = await customersOf(worker, await readBuyer(worker, id));
  if (customer !== undefined) return portalUrl(stripe, customer, { ...params });
  throw new RequestError("no_customer", "The account has no Stripe customer of its own, by a subscription or a link.");
}

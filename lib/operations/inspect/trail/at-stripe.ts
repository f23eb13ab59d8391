import type Stripe from "stripe";
import { type CallStripe, StripeNotFoundError } from "../../../stripe/client.js";
import { kindOf } from "./related.js";

// What only Stripe can say about an address, a customer or a Charge, once its events have expired or were never sent.

const LATEST = { limit: 20 };
const MAX_CUSTOMERS = 5;

/** `ids` are of completed Sessions, successful payments and subscriptions. */
export interface StripeLeads {
  readonly ids: string[];
  readonly customers: string[];
  readonly sessions: Map<string, string>;
  readonly gaps: string[];
}

export function canAskAbout(id: string): boolean {
  return id.includes("@") || id.startsWith("cus_") || kindOf(id) === "charge";
}

/** A failure is a gap, since what is stored is worth showing without Stripe's part. */
export async function askStripe(stripe: CallStripe, id: string): Promise<StripeLeads> {
  // What could not be asked, or was cut off.
  const gaps = new Set<string>();
  const tried = async <Found>(what: string, read: (client: Stripe) => Promise<Found>): Promise<Found | undefined> => {
    try {
      return await stripe(what, read);
    } catch (error) {
      if (!(error instanceof StripeNotFoundError)) gaps.add((error as Error).message);
      return undefined;
    }
  };
  const latest = async <Item>(
    what: string,
    list: (client: Stripe) => Promise<Stripe.ApiList<Item>>,
  ): Promise<Item[]> => {
    const page = await tried(`list the ${what}`, list);
    if (page?.has_more) gaps.add(`Only the latest ${LATEST.limit} ${what} at Stripe were followed.`);
    return page?.data ?? [];
  };

  // By payment or subscription: its Session, a sync of which brings it.
  const sessions = new Map<string, string>();
  if (kindOf(id) === "charge") {
    const intent = (await tried(`read the charge ${id}`, (client) => client.charges.retrieve(id)))?.payment_intent;
    return { ids: typeof intent === "string" ? [intent] : [], customers: [], sessions, gaps: [...gaps] };
  }
  const ids: string[] = [];
  const customers = new Set(id.includes("@") ? [] : [id]);
  // Stripe matches an address by its exact case. A guest has no customer, and is found by the Session alone.
  for (const email of id.includes("@") ? new Set([id, id.toLowerCase()]) : []) {
    const listed = await latest("Sessions", (client) =>
      client.checkout.sessions.list({ customer_details: { email }, ...LATEST }),
    );
    for (const each of listed.filter(({ status }) => status === "complete")) {
      ids.push(each.id);
      sessions.set(`${each.payment_intent ?? each.subscription}`, each.id);
    }
    for (const each of await latest("customers", (client) => client.customers.list({ email, ...LATEST })))
      customers.add(each.id);
  }
  for (const customer of [...customers].slice(0, MAX_CUSTOMERS)) {
    const payments = await latest("payments", (client) => client.paymentIntents.list({ customer, ...LATEST }));
    const plans = await latest("subscriptions", (client) =>
      client.subscriptions.list({ customer, status: "all", ...LATEST }),
    );
    ids.push(...[...payments.filter(({ status }) => status === "succeeded"), ...plans].map((each) => each.id));
  }
  if (customers.size > MAX_CUSTOMERS)
    gaps.add(`Only ${MAX_CUSTOMERS} of the customers with this address were followed.`);
  return { ids, customers: [...customers], sessions, gaps: [...gaps] };
}

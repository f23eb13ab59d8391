import type { Reader } from "./changes.js";
import type { SubscriptionFacts, Witness } from "./facts.js";
import type { SubscriptionRecord } from "./records.js";

/**
 * Who is believed about a sale's account, product and order, best first. Arrival never counts. An invoice's own copy of
 * the metadata comes before the subscription's, so handing a subscription on leaves past months be.
 */
const RANKING = ["operator", "session", "intent", "invoice", "subscription", "formerly"] as const;

type Source = (typeof RANKING)[number];

/** What each source says about one payment, invoice or subscription. */
export type Testimony = Readonly<Partial<Record<Source, Witness>> & Pick<SubscriptionFacts, "claimed">>;

export function testimonyOf({ operator, session, state, copy, claimed }: SubscriptionFacts): Testimony {
  const account = state?.value.account;
  const subscription = account === undefined ? undefined : { account: { value: account, stamp: 0 } };
  return { operator, session, subscription, formerly: copy, claimed };
}

/** All that is said about one field, best first. Within a source, the earlier testimony is the better. */
export function claimsOn<Field extends keyof Witness>(
  testimonies: readonly Testimony[],
  field: Field,
  sources: readonly Source[] = RANKING,
): NonNullable<Witness[Field]>["value"][] {
  return sources
    .flatMap((source) => testimonies.map((each) => each[source]?.[field]?.value))
    .filter((value) => value !== undefined);
}

/** Metadata of any source comes before `client_reference_id`. */
export function namedAccount(testimonies: readonly Testimony[]): string | undefined {
  return claimsOn(testimonies, "account")[0] ?? claimsOn(testimonies, "reference")[0];
}

interface Owner {
  readonly account?: string;
  /** What the customer's link gave, to keep on the record. */
  readonly linked?: string;
  readonly isByLink?: boolean;
}

/** A claim yields to any witness. A link is the last resort, and only the app's: a customer can pay for two accounts. */
export function ownerOf(
  { rules, books }: Reader,
  testimonies: readonly Testimony[],
  customer: string | undefined,
  linked: string | undefined,
): Owner {
  const [assigned] = claimsOn(testimonies, "account", ["operator"]);
  const isByCustomer = rules.accounts === "customer";
  const claimed = testimonies.find((each) => each.claimed !== undefined)?.claimed;
  const account = assigned ?? (isByCustomer ? customer : namedAccount(testimonies)) ?? claimed;
  if (account !== undefined || isByCustomer) return { account, linked };
  const link = linked ?? (customer === undefined ? undefined : books.get("customer", customer)?.account);
  return { account: link, linked: link, isByLink: link !== undefined };
}

export function subscriberOf(reader: Reader, record: SubscriptionRecord | undefined, operator?: Witness): Owner {
  const { facts = {}, linked } = record ?? {};
  return ownerOf(reader, [{ operator }, testimonyOf(facts)], facts.customer?.value, linked);
}

/** As a list of contradictions. An operator's word settles the matter. */
export function overruledClaim(testimonies: readonly Testimony[], account: string | undefined): string[] {
  const isAssigned = claimsOn(testimonies, "account", ["operator"]).length > 0;
  return !isAssigned && testimonies.some(({ claimed = account }) => claimed !== account) ? ["account"] : [];
}

import type Stripe from "stripe";
import type { Fact } from "../billing/facts.js";
import type { Question } from "../billing/questions.js";
import { TOPICS } from "../billing/topics.js";
import type { MetadataKeys } from "../config/types.js";
import type { CallStripe } from "./client.js";
import { factsOf } from "./facts.js";
import { type Lister, listAll } from "./paging.js";
import { readLineItems } from "./read-checkout.js";
import { readInvoiceLines } from "./read-lines.js";
import { readPrices } from "./read-prices.js";
import { ifPermitted, invoicePayments, retrieve } from "./reads.js";
import type { Sighting } from "./sighting.js";

/** Nothing if the key may not read it. */
async function factsFor(call: CallStripe, question: Question, sighting: Sighting): Promise<Fact[] | undefined> {
  const { topic, id, objectId, byCharge, prices = [] } = question;
  const ofPayment = byCharge ? { charge: objectId } : { payment_intent: objectId };
  const all = <Item extends { readonly id: string }>(what: string, list: Lister<Item>): Promise<Item[]> =>
    listAll(call, `the ${what} of ${objectId}`, list);
  const read = (objects: readonly object[]): Fact[] => objects.flatMap((object) => factsOf(object, sighting));
  const lines = (): Promise<object[]> => all("lines", (stripe, page) => stripe.invoices.listLineItems(objectId, page));

  switch (topic) {
    case "refunds":
      return read(await all("refunds", (stripe, page) => stripe.refunds.list({ ...ofPayment, ...page })));
    case "capture": {
      const charge = await ifPermitted(retrieve(call, "charge", objectId, ["balance_transaction"]));
      return charge && read([charge]);
    }
    case "disputes":
      return read(await all("disputes", (stripe, page) => stripe.disputes.list({ ...ofPayment, ...page })));
    case "invoices":
      return read(await invoicePayments(call, { payment_intent: objectId }));
    case "lineItems": {
      const items = await all("line items", (stripe, page) => stripe.checkout.sessions.listLineItems(objectId, page));
      return [{ kind: "payment", id, facts: { lineItems: readLineItems(items) } }];
    }
    case "lines":
      return [{ kind: "invoice", id, facts: readInvoiceLines(await lines()) }];
    case "invoice": {
      const invoice = (await retrieve(call, "invoice", objectId)) as Stripe.Invoice;
      return read([invoice.lines.has_more ? { ...invoice, lines: { data: await lines() } } : invoice]);
    }
    case "intervals": {
      const reads = prices.map((price) => call(`read the price ${price}`, (stripe) => stripe.prices.retrieve(price)));
      const found = await ifPermitted(Promise.all(reads));
      return found && [{ kind: "invoice", id, facts: { prices: readPrices(found) } }];
    }
    case "payments": {
      const links = read(await invoicePayments(call, { invoice: objectId }));
      return links.length > 0 ? links : [{ kind: "invoice", id, facts: { paidOffStripe: true } }];
    }
    case "creditNotes": {
      const list: Lister<Stripe.CreditNote> = (stripe, page) => stripe.creditNotes.list({ invoice: objectId, ...page });
      const notes = await ifPermitted(all("credit notes", list));
      const whole = notes?.map(async (note) => {
        if (!note.lines?.has_more) return note;
        const data = await all("credited lines", (stripe, page) => stripe.creditNotes.listLineItems(note.id, page));
        return { ...note, lines: { data } };
      });
      return whole && read(await Promise.all(whole));
    }
    case "state": {
      const subscription = (await retrieve(call, "subscription", objectId)) as Stripe.Subscription;
      if (!subscription.items.has_more) return read([subscription]);
      const data = await all("items", (stripe, page) =>
        stripe.subscriptionItems.list({ subscription: objectId, ...page }),
      );
      return read([{ ...subscription, items: { data } }]);
    }
  }
}

/** Never empty: that nothing was found is an answer too. */
export async function answer(
  call: CallStripe,
  question: Question,
  keys: MetadataKeys,
  askedAtMs: number,
): Promise<Fact[]> {
  const { topic, id, wholeTruth } = question;
  const kind = TOPICS[topic];
  const found = await factsFor(call, question, { keys, atSeconds: Math.floor(askedAtMs / 1000) });
  const heading: Fact = { kind, id, facts: {}, answer: { topic, askedAtMs, isWholeTruth: found && wholeTruth } };
  // Only the record in question had its version taken before the read. A link to a payment never changes, so it is safe.
  const usable = (found ?? []).filter((fact) => fact.id === id || topic === "payments");
  return [heading, ...usable.map((fact) => (fact.id === id ? { ...fact, answer: { topic, askedAtMs } } : fact))];
}

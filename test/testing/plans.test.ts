import { expect, test } from "vitest";
import * as kit from "../../lib/testing/index.js";

// The builders' objects, as the billing rules read them.

const { stripeEvent: event } = kit;
const pro = { products: ["prod_pro"], credits: { points: 500 }, trialCredits: { points: 30 }, entitlements: ["pro"] };
const ann = { metadata: { account_id: "ann" } };

function story(name, eventsOf, expected) {
  test(name, () =>
    kit.withPaidOnce({ catalog: { pro } }, async (paidonce) => {
      const subscription = kit.subscription("price_pro", ann);
      await paidonce.deliver(...eventsOf(subscription, event("customer.subscription.created", subscription)));
      const { balances, ...account } = await paidonce.account("ann");
      expect({ ...account, points: balances.points ?? 0 }).toMatchObject(expected);
    }),
  );
}

story(
  "a trial gives its own credits, and its invoice none",
  () => {
    const trial = kit.trial("price_pro", ann);
    return [event("customer.subscription.created", trial), event("invoice.paid", kit.invoice(trial))];
  },
  { points: 30, entitlements: ["pro"] },
);

story(
  "a credit note takes back its share of an invoice that the balance paid",
  (subscription) => {
    const invoice = kit.invoice(subscription, { fromBalance: 1000 });
    return [event("invoice.paid", invoice), event("credit_note.created", kit.creditNote(invoice, { amount: 200 }))];
  },
  { points: 400 },
);

story(
  "a credit note and its refund count once",
  (subscription) => {
    const [invoice, intent] = [kit.invoice(subscription), kit.paymentIntent()];
    const refund = kit.refund(kit.charge(intent), { amount: 200 });
    return [
      event("invoice.paid", invoice),
      event("invoice_payment.paid", kit.invoicePayment(invoice, intent)),
      event("refund.created", refund),
      event("credit_note.created", kit.creditNote(invoice, { refund })),
    ];
  },
  { points: 400 },
);

story(
  "a bounced first debit ends access",
  (subscription, created) => [
    created,
    event("payment_intent.payment_failed", kit.bouncedDebit()),
    event("invoice.voided", kit.voidInvoice(subscription)),
  ],
  { points: 0, entitlements: [], subscriptions: [{ status: "active" }] },
);

story(
  "a scheduled cancellation keeps access, and shows its time",
  (subscription, created) => [created, event("customer.subscription.updated", kit.scheduledCancellation(subscription))],
  { entitlements: ["pro"], subscriptions: [{ cancelAt: expect.stringMatching(/Z$/) }] },
);

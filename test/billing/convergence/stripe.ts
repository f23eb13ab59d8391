/** What an API key reads at a given second: each object as the script last left it. It stands in for the SDK. */
export function stripeOf({ states, prices, lineItems }) {
  return (seconds) => {
    const held = new Map(states.filter(({ at }) => at <= seconds).map(({ object }) => [object.id, object]));
    const page = (data) => ({ data, has_more: false });
    const retrieve = async (id) => held.get(id);
    const list =
      (kind) =>
      async ({ limit: _, starting_after: __, payment, ...filter }) =>
        page(
          [...held.values()].filter(
            (each) =>
              each.object === kind &&
              each.payment?.payment_intent === (payment ?? each.payment)?.payment_intent &&
              Object.entries(filter).every(([field, value]) => each[field] === value),
          ),
        );
    const sdk = {
      paymentIntents: { retrieve },
      charges: { retrieve },
      refunds: { retrieve, list: list("refund") },
      disputes: { retrieve, list: list("dispute") },
      creditNotes: { retrieve, list: list("credit_note") },
      invoicePayments: { retrieve, list: list("invoice_payment") },
      invoices: { retrieve, listLineItems: async (id) => held.get(id).lines },
      subscriptions: { retrieve },
      prices: { retrieve: async (id) => prices.find((price) => price.id === id) },
      checkout: { sessions: { retrieve, listLineItems: async (id) => page(lineItems.get(id) ?? []) } },
    };
    return (_, call) => call(sdk);
  };
}

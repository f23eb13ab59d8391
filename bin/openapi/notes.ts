/** The finer points of a route that the manual leaves out, by its name. They are here so that no function bundles them. */
export const NOTES: Readonly<Record<string, readonly string[]>> = {
  getAccount: ["It lists up to 100 subscriptions, the running ones first."],
  listEntries: [
    "Pass `next` as `cursor` until it is null, even after an empty page. The entry of a month or an expiry has the `purchaseId` that gave those credits.",
  ],
  adjust: [
    "A negative amount may take the balance below zero. `reason` and `by` are kept for good.",
    "With `source` set to `paid`, `priceMinor` and `currency` say what the whole amount cost, before tax: 900 and `usd` is $9.00.",
  ],
  mergeAccount: [
    "If both accounts have this month's free credits, `into` keeps only its own. The keys of either id answer their repeats under both, and earlier entries stay under the old id. The surviving account's choice of top-ups stands, if it ever made one, and both accounts' top-ups count towards its limit. The next checkout of a product expires the old id's Session for it.",
    "A repeat is 200, and merging the old id into a third account is 409 `merged_elsewhere`. An account can take in 20 ids, and one merge moves at most 25 units. A spend on a merged account takes three calls to the table in place of one.",
  ],
  linkCustomer: [
    "A subscription that names its account, or that was claimed, does not move with a new link. Nor do one-off purchases or a trial's credits.",
    "With Stripe's Accounts v2, link the `customer_account` if Stripe's objects show no `customer`. Where customers are the accounts, the answer is 409 `links_unused`.",
  ],
  returnSpend: [
    "`spend` is the key of a spend or a hold. It is 404 if that took nothing, and 400 for more than is left.",
  ],
  captureHold: [
    "Once a hold has ended, repeating the request that ended it is 200, and any other capture or release is 409 `hold_ended`.",
  ],
  giveEntitlement: ["Without `until`, it lasts until you take it back. A second request replaces the first."],
  getPurchase: [
    "It is 404 until Stripe has reported something. A plain order's `items` are empty, and prorations are not listed.",
  ],
  claimPurchase: [
    "A pending purchase grants when it is paid. Claiming a subscription's Session or invoice claims the whole subscription. On a 404, sync the Session first.",
    "If Stripe later reports metadata or a `client_reference_id` that names another account, the purchase moves to that one, and `contradictions` has `account`.",
  ],
  expirePurchase: [
    "Its entitlements, its bonuses and a yearly plan's later months stay. It cannot be undone. The ledger shows a `correction` of zero, and then the `expiry`.",
  ],
  listPurchases: [
    "It has one-off purchases and paid invoices. A Session that expires is left out, and a purchase that moves to another account moves to its list.",
  ],
  eraseAccount: [
    "The sweeper begins within a minute, takes one request at a time, and covers the ids that were merged into the account. Work that is `unfinished` is erased within an hour of its end, or at the next request.",
    "Until it is `done`, the request keeps the e-mail addresses that it has found. Events that Stripe sends after that are stored as usual, so delete the customer at Stripe too.",
  ],
  openCheckout: [
    "`session` takes up to 5,000 values, in the API version of the installed `stripe` package. paidonce adds the metadata, and fills in `line_items`, `mode` and `customer` if you leave them out. The customer is the one that the portal would open or, for an order, the account's linked customer if it has exactly one.",
    "A key that cannot read prices always sells the first. For a price that `interval` cannot name, such as a quarterly one, give `session.line_items`. A trial in `session.subscription_data` comes before the product's `trialDays`. `saveCard` makes and links a customer if the account has none. Where customers are the accounts, leave `account` out for a new buyer.",
    "`already_subscribed` includes a subscription that is past due, unpaid or paused. `payment_pending` includes one with an unpaid first invoice, and `order_paid` an order that was refunded.",
    "Parameters that could charge for one thing and grant another get 400, such as `adjustable_quantity` on a one-off sale.",
  ],
  openPortal: [
    "It opens the customer of the account's newest running subscription, or else a linked one, or else that of an ended subscription. A customer that is linked to another account is passed over. With none, the answer is 409 `no_customer`.",
  ],
  syncCheckout: [
    "Each call counts towards Stripe's read limits, so to watch a pending payment, poll the purchase instead.",
    "Unless `grantsFrom` is set, a completed Session that was opened before the deployment's first use gets 404 until its events arrive, since another system may have served it.",
  ],
  setTopUp: [
    "`sku` needs credits and a one-off price. With `below` at 0, only a refusal or a debt buys. Held credits count as the account's until they are captured. A top-up is called off if the account has enough again when its turn comes. It counts in the month in which it ends, and opting out and in again keeps the count.",
    "It charges the price's amount at that time, to the customer who had a card at this request: their default card, or else the newest. A card that a checkout saves does not replace a default. A decline also sends `purchase.failed`. 3D Secure pauses top-ups with `authentication_required`, and a card, product or price that has gone with `no_saved_card`, `unknown_sku` or `invalid_request`.",
    "Top-ups are the outbox job `paidonce.top-up`, which is always safe to resend: its PaymentIntent is stored before it is confirmed. While they are on, a spend takes two calls to the table in place of one.",
  ],
  stopTopUp: ["It calls off a top-up that has not reached the card yet."],
};

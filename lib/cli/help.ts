import type { Command } from "commander";
import { fitted } from "./output.js";

// What a command's --help says after its flags: the limits and the finer points that the manual leaves out.

const HELP_COLUMNS = 80;

export const HELP_NOTES: Readonly<Record<string, readonly string[]>> = {
  setup: [
    "It never removes an event type, and deletes an endpoint that you made by hand only with --replace.",
    "Stripe gives an endpoint's secret only once. If a run stops before storing it, the next run replaces that endpoint. It knows by the endpoint's metadata, paidonce_secret and paidonce_pending.",
    "Events come in the API version of the bundled Stripe SDK. Use --account-api-version when Stripe will pin no more versions in the account. The billing rules read every version, but your handlers get that version's shapes.",
    "It asks for a key with Webhook Endpoints: Write, unless STRIPE_API_KEY is set, and refuses one of another Stripe account than the stored key's. Behind a proxy, give --url each time, and to doctor too.",
  ],
  secret: [
    "A webhook value begins whsec_. A stripe-key begins rk_ or sk_ and is of the deployment's mode, or is a sandbox's rkcs_test_. One that Stripe rejects is not stored.",
    "A token has 24 characters or more, and differs from the other tokens. A notify value is 24 to 64 bytes in base64, with or without whsec_.",
    "Quotes, line ends and a NAME= before a value are dropped. A fingerprint is the first 8 digits of its SHA-256.",
    "Up to 5 values of a secret are in force at once. The functions see a first value within 5 seconds. Change a secret from one terminal at a time, since the last write wins.",
    "To change a token or notify with no gap, rotate it with --generate, wait a minute, give your app the value from show, and revoke. For webhook, roll it in the Dashboard with the old one expiring later, rotate, and revoke once that has expired. stripe-key has one value: set the new one, wait a minute, and expire the old one at Stripe.",
  ],
  doctor: [
    "A Lambda quota is a warning if it leaves ingest and the API under 20 runs at once, and a problem under 2. A skipped check leaves the exit code at 0.",
    "A live stack with no Stripe key is a problem. A portal that changes plans without invoicing at once is a warning. It checks up to 2,500 prices. It exits with 4 for a problem, and not for a warning.",
  ],
  smoke: [
    "Its account is paidonce-smoke/..., or cus_paidonce_smoke_... where customers are the accounts. It also reads that account through /v1, unless that uses IAM authorization.",
    "Its records stay in the table. If you check sourceAddresses in test mode, allow your own address first.",
  ],
  status: [
    "It exits with 4 for dead events, dead letters, failed or held outbox rows, and a last sweep that failed or is over 15 minutes old.",
    "Counting stops at 5,000 each of processed, waiting, dead and other unfinished events, and says so.",
    "Accounts with something due have an expiry, a new month or a hold's timeout that the sweeper has yet to post. Their balances read right meanwhile, so only a growing number matters.",
    "A period with no paid invoice is shown from 3 hours after its start until 35 days after. Its event was missed, or a bank debit or an invoice on terms is still open. A subscription that a release before 0.3 stored is watched from its next event on.",
  ],
  events: [
    "Filters combine. --object finds only the events that hold that very object; show finds a whole purchase's.",
    "Stripe can report one change in two events. Such lookalikes are harmless, and many are rightful updates.",
    "On a large table give --since or --state, since types and errors have no index.",
  ],
  show: [
    "It needs neither the configuration nor a Stripe key. It follows each payment's latest 50 events, a subscription's latest 12 invoices, and an account's latest 20 entries and purchases. A subscription's Session is found by its own id.",
    "It searches 2,000 each of the latest, the unfinished and the unmatched events for mentions, and stops at 50 found. With a key, it also asks Stripe for a customer's or an address's latest 20 Sessions, payments and subscriptions.",
    "A Charge with no event of its own is found at Stripe, or in the latest 2,000 sales, or by a scan of up to 200 MB. One that version 0.1 recorded needs a key once its events have expired.",
    "An event keeps its first and latest delivery, its last 10 failures and its latest decision. Once it has expired, a refund's or a dispute's id no longer leads to the purchase.",
    "Up to 10 of an account's expiries, holds and entitlements by hand are listed; --json has them all.",
  ],
  audit: [
    "It also checks each account's entitlements and passes against its purchases and subscriptions, and each request's key against its entry. It skips waiting purchases.",
    "It looks again at each suspect, and counts a check that traffic kept from finishing as busy. Its memory does not grow with the table.",
    "A subscription is reported if its plan's entitlements have changed since its last event; sync brings it up to date.",
    "It scans the table one to three times. --fix cannot bring back entitlements by hand or top-up settings, which have no entries. It leaves an account whose entries are missing, unless you add --force: restore from a backup instead.",
  ],
  replay: [
    "It stops waiting when no event has finished for 45 seconds. Replaying the last dead event clears the dead-letter queue.",
    "A handler that you have since added for a Stripe event type does run. A dry run counts the balances of the first 500 events, and runs no handler.",
  ],
  redrive: [
    "--rate is a whole number up to 500, and the local runner ignores it. The queue forgets a message after 14 days; replay --state dead needs none.",
  ],
  backfill: [
    "It names the latest 50 new events, and --json the latest 1,000. --type takes whole types, with no *.",
    "With --before-installation, a previous system's sales grant again unless grantsFrom is set.",
    "--undelivered misses the events that Stripe never tried to send to this endpoint.",
    "The hourly run takes events over 15 minutes old, back to this deployment's first use, and no types that exist only as thin events. It takes 720 more reads a month for each further 20 types that your handlers take, and about 15 for each 1,000 events.",
  ],
  sync: [
    "For a payment made through Checkout, it reads the Session. An adopted subscription that names no account waits for a link, or for assign.",
    "Stripe's refunds and disputes replace the stored ones. Of a subscription's latest 24 paid invoices it brings those that never arrived, and only lists those that a previous system may have granted. --subscriptions takes about four reads for each running invoice.",
  ],
  assign: [
    "--sku keeps the quantity that the purchase states. A Session whose line items have not been read states none, and needs --quantity.",
    "Assigning the sku that it has already changes nothing; reprice applies today's catalog. Assigning an invoice covers that invoice alone.",
  ],
  adjust: [
    "The same key with another change is refused. --expires takes no span, so that a repeat asks for the same. A date means the start of that day.",
  ],
  erase: [
    "--since and --until narrow any selection. A notification's body is kept, since it holds only ids and amounts. Backups keep what they held until they expire. The exit code is 3 if nothing was found, and 4 if unfinished work still needs its data.",
    "--account leaves another account's events, and a guest's purchase that shares only the address; --email takes those. Nothing can erase an address from an account id, a key or an entry's reason.",
    "For a subscription, give --object its Session's id, since that holds the buyer's details. It reads the table up to three times. An erased job cannot be resent, and replaying an erased event needs a Stripe key.",
  ],
  reconcile: [
    "It compares a purchase's amount, currency, product, quantity, account, refunds, disputes and credit notes, and a subscription's status and prices.",
    "Without grantsFrom, sales count as yours from the installation, or from the first granted sale if that is up to 3 days earlier.",
    "The lists take at least 7 reads. A difference, or a purchase too old for the lists, takes 1 to 5 more. After a 429 or an outage it pauses and tries again, three times.",
    "It does not start if its estimate is above --max-reads. If it gets there later, it says so and exits with 4. The reads of --fix come on top.",
    "It leaves out waiting and void purchases, other systems' sales, and what changed at Stripe in the last 10 minutes. To keep a grant from --fix, assign it first. A dry run counts the balances of the first 100 differences.",
    "It searches from 35 days before the period, so give an earlier --since for an invoice that took longer to be paid. It does not find a missed sale on a test clock, or a missed Charge with no PaymentIntent.",
  ],
  reprice: [
    "Without --since, it refuses if the purchases to change come from several periods of different terms, and offers a command for each of the latest 10.",
    "It scans the table once. A void purchase takes the new terms too, for when it is restored. It also grants lines whose price the catalog lacked at the time. The preview does not run your handlers.",
    "An invoice from before the proration rules is read from Stripe, or with no key from its stored invoice.paid. If that has expired, the invoice is left alone and the exit code is 4.",
    "A later expiry can bring expired credits back, and past spends stay with the grants that they drew on. An invoice that an earlier release settled is worked out by today's rules. A new amount sends purchase.reversed and then purchase.restored.",
  ],
  report: [
    "--json has timeZone, since, until and complete, which is false until a minute after the period has ended.",
    "units.UNIT has opening, byKind, closing, sources, held, deferred and unpriced. A sum beyond 2^53 is a string of digits.",
    "value.CURRENCY has openingMinor, soldMinor, returnedMinor, usedMinor, expiredMinor and closingMinor, of unused paid credits. valueByMonth has the closing values of twelve months.",
    "money.CURRENCY has payments, takenMinor, refundedMinor, disputedMinor, voidedMinor and netMinor. products has the same for each product, and datedOutside the net that Stripe dates in other months.",
    "A hold that ends is released whole, and its captured part is a spend. A returned spend comes off used, and an undone refund off returned.",
    "What a credit note says that you paid back outside Stripe is a refund. An upgrade's money is the new plan's. A purchase of several products that a release before 0.3 recorded is one line.",
    "From an hour after a month's end, a report stores a cache that makes the next one quick. The support policy cannot store it, so have an operator report each month once. An account with more than about 10,000 grants is read from the last month that was stored for it.",
    "Payments that a release before 0.3 recorded are dated as Stripe dates them. For a period before that upgrade, the split into paid and free is an estimate. If the sweeper was down at a month's end, so is which credits had paid a debt by then, and the next month makes up the difference.",
  ],
  export: [
    "The amount of money, and the net of purchases, add up to the report's net. Balances are those of now, of just before --at, or of the end of --month.",
    "Times carry their offset, and date is the day alone, for grouping. --json gives the same rows under data, and adds no apostrophes.",
    "Files are UTF-8 with a byte-order mark, and text that begins with =, +, - or @ gets an apostrophe. Prefer --output to >, which changes the encoding in Windows PowerShell. Purchases and balances take memory for each row.",
    "In purchases, the status moved means that the money has become another purchase's. In balances, balance adds up to the account's, beside held and to_come. A debt is a row of its own, where the report takes it off the account's other source.",
  ],
  import: [
    "Optional columns are expires_at, customer, key, reason, source, price, currency and subscription, and those of export balances. To link a customer and no more, leave unit and amount empty. An amount of zero posts nothing.",
    "Amounts can be written 340.00, 1 200, 1,234,567, or (25) for -25. Dates can be written 2027-04-01, 2027/4/1 9:00, 2027年4月1日 or 1 Apr 2027. Full-width digits are read, and the apostrophe that export adds is dropped.",
    "It refuses a row with more cells than the header, a column such as expiry that would be ignored, a unit that looks like a slip, and an id that a spreadsheet has turned into 1.23457E+15.",
    "Cells can be separated by commas, semicolons, tabs or bars. It skips unknown columns, blank rows and up to 50 rows above the header. NULL is an empty cell. An expiry that has passed, or a customer who is linked to another account, is refused.",
    "A row is recognised by its account and key or, with no key, by its account, unit, dates, source, currency and subscription. An edit of a posted row's amount or price is refused, so post the difference in a new row with a key.",
    "An exported row whose expiry has passed since pays any debt, and the rest expire. Otherwise it keeps its debt, value, waits_until and free_month, and its to_come arrives at usable_at, unless grantsFrom is at most a week before the export: then sync --subscriptions brings it. A row whose exported_from history is already here is skipped.",
  ],
  repost: [
    "A restored table is closed until this has finished: the functions answer 503, and other commands refuse. You can stop it and run it again. It never writes to the old table, though later erasures do.",
    "It takes each item that the backup lacks, and each later version of one that it has. Where the old table's is missing, unreadable or altered, the backup's stands. Then it audits the table, and works each wrong account out again from its entries.",
    "The exit code is 4 if the audit still finds a problem, or if there are erasures for you to repeat. The table is open all the same.",
  ],
  dismiss: [
    "For 45 days, replay brings the event back. Its purchase can still grant if the missing fact arrives; void prevents that.",
  ],
  outbox: [
    "A row keeps its last 25 attempts. A job that is held, sent or dismissed may have acted already, so resend --state leaves it alone: check with its provider, then resend it by its id. Given both, it resends only those ids that are still in that state.",
  ],
  void: [
    "Sent mail, writes to your tables and bonuses without tiedToPurchase stay. --undo gives back what the purchase is worth by then, and leaves alone an invoice that you voided separately.",
  ],
  journal: [
    "It leaves out secret and setup. The name is PAIDONCE_OPERATOR, or else your user name, host and AWS profile, and is not verified.",
  ],
  dev: [
    "It generates and prints each of these that you have not set: STRIPE_WEBHOOK_SECRET, PAIDONCE_API_TOKEN, PAIDONCE_READ_TOKEN, PAIDONCE_SPEND_TOKEN and PAIDONCE_NOTIFY_SECRET. Set STRIPE_API_KEY for checkouts and reads from Stripe. STRIPE_API_BASE points those at a server of your own.",
    "It prints a line for each step of an event: accepted, duplicate or refused when it is delivered, and then its outcome, or waiting, retrying or dead. A notification or a job ends in sent. The folder of --data keeps the table, the clock and the generated secrets, and has its own .gitignore. Even after kill -9, the next start finishes every accepted event.",
    "The fake Stripe takes any key, follows the runner's clock, and forgets everything at exit. Its front page refunds payments, and has Payment Links such as /link/price_pro?client_reference_id=user_1. Its portal can make the card fail, and Checkout offers konbini in yen. It has no disputes.",
    "A Session expires after a day, and a konbini voucher after three. The portal switches plans as always_invoice and continue_trial do. Your app can call the fake too: it creates Sessions, Payment Links, customers, portal sessions, PaymentIntents and refunds, and reads prices and what those make. Other calls get 400.",
    "Its prices are the catalog's, at 1,000 minor units each. One with year or annual in its id is yearly. Any other is monthly if its product has every, trialDays, trialCredits, expires.periods, or entitlements with no accessDays. The rest are one-off.",
    "Every price has USD, EUR, GBP, JPY, CAD and AUD, unless one of its product's ids names a currency, as price_pro_jpy does. Then those that name none are in dollars. Billing is flexible, unless the Session's subscription_data.billing_mode.type is classic.",
  ],
  advance: [
    'The clock never goes back: to return to today, restart without your data folder. From another language, POST {"now":"2030-01-31T09:00:00Z"} to /local/clock with the token.',
    "Signatures, an event's retries, Date.now() in your own code and the real Stripe keep the real time. For a real subscription, move one of Stripe's test clocks by the same span.",
  ],
  console: [
    "A preview is good for 15 minutes, and a confirmed change goes on if you close the page. Under the support policy every screen works, but changes and calls to Stripe are denied. After you restart this command, open its new link.",
    "A list shows up to 500 items, and an account's plots cover its latest 1,000 entries. The overview groups up to 5,000 events and 1,000 outbox rows of each state.",
  ],
};

export function addHelpNotes(program: Command): void {
  for (const command of program.commands) {
    const notes = HELP_NOTES[command.name()];
    if (!notes) continue;
    const paragraphs = notes.flatMap((note) => ["", note]);
    command.addHelpText("after", () => fitted(paragraphs, HELP_COLUMNS).join("\n"));
  }
}

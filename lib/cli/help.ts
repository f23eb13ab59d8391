import type { Command } from "commander";
import { fitted } from "./output.js";

// What a command's --help says after its flags: the limits and the finer points that the manual leaves out.

const HELP_COLUMNS = 80;

export const HELP_NOTES: Readonly<Record<string, readonly string[]>> = {
  setup: [
    "It never removes an event type, and deletes an endpoint that you made by hand only with --replace.",
    "Stripe gives an endpoint's secret only once. If a run stops before storing it, the next run replaces that endpoint. It knows by the endpoint's metadata, paidonce_secret and paidonce_pending.",
    "Events come in the API version of the bundled Stripe SDK. Use --account-api-version when Stripe will pin no more versions in the account. The billing rules read every version, but your handlers get that version's shapes.",
  ],
  secret: [
    "A webhook value begins whsec_. A stripe-key begins rk_ or sk_ and is of the deployment's mode, or is a sandbox's rkcs_test_. One that Stripe rejects is not stored.",
    "A token has 24 characters or more, and differs from the other tokens. A notify value is 24 to 64 bytes in base64, with or without whsec_.",
    "Quotes, line ends and a NAME= before a value are dropped. A fingerprint is the first 8 digits of its SHA-256.",
    "Up to 5 values of a secret are in force at once. The functions see a first value within 5 seconds. Change a secret from one terminal at a time, since the last write wins.",
  ],
  doctor: [
    "A Lambda quota is a warning if it leaves ingest and the API under 20 runs at once, and a problem under 2. A skipped check leaves the exit code at 0.",
  ],
  smoke: [
    "Its account is paidonce-smoke/..., or cus_paidonce_smoke_... where customers are the accounts. It also reads that account through /v1, unless that uses IAM authorization.",
  ],
  status: [
    "It exits with 4 for dead events, dead letters, failed or held outbox rows, and a last sweep that failed or is over 15 minutes old.",
    "Counting stops at 5,000 each of processed, waiting, dead and other unfinished events, and says so.",
    "Accounts with something due have an expiry, a new month or a hold's timeout that the sweeper has yet to post. Their balances read right meanwhile, so only a growing number matters.",
  ],
  events: [
    "Filters combine. --object finds only the events that hold that very object; show finds a whole purchase's.",
    "Stripe can report one change in two events. Such lookalikes are harmless, and many are rightful updates.",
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
  ],
  replay: [
    "It stops waiting when no event has finished for 45 seconds. A replayed dead event leaves its message in the dead-letter queue, which redrive clears.",
  ],
  redrive: [
    "--rate is a whole number up to 500, and the local runner ignores it. The queue forgets a message after 14 days; replay --state dead needs none.",
  ],
  backfill: [
    "It names the latest 50 new events, and --json the latest 1,000. --type takes whole types, with no *.",
    "With --before-installation, a previous system's sales grant again unless grantsFrom is set.",
    "--undelivered misses the events that Stripe never tried to send to this endpoint.",
  ],
  sync: [
    "For a payment made through Checkout, it reads the Session. An adopted subscription that names no account waits for a link, or for assign.",
  ],
  assign: [
    "--sku keeps the quantity that the purchase states. A Session whose line items have not been read states none, and needs --quantity.",
    "Assigning the sku that it has already changes nothing; reprice applies today's catalog. Assigning an invoice covers that invoice alone.",
  ],
  adjust: [
    "The same key with another change is refused. --expires takes no span, so that a repeat asks for the same. A date means the start of that day.",
  ],
  erase: [
    "--since and --until narrow any selection. A notification's body is kept, since it holds only ids and amounts. Backups keep what they held until they expire.",
    "--account leaves another account's events, and a guest's purchase that shares only the address; --email takes those. Nothing can erase an address from an account id, a key or an entry's reason.",
  ],
  reconcile: [
    "It compares a purchase's amount, currency, product, quantity, account, refunds, disputes and credit notes, and a subscription's status and prices.",
    "Without grantsFrom, sales count as yours from the installation, or from the first granted sale if that is up to 3 days earlier.",
    "The lists take at least 7 reads. A difference, or a purchase too old for the lists, takes 1 to 5 more. After a 429 or an outage it pauses and tries again, three times.",
    "It does not start if its estimate is above --max-reads. If it gets there later, it says so and exits with 4. The reads of --fix come on top.",
  ],
  reprice: [
    "It scans the table once. It leaves void purchases alone, and also grants lines whose price the catalog lacked at the time. The preview does not run your handlers.",
    "An invoice from before the proration rules is read from Stripe, or with no key from its stored invoice.paid. If that has expired, the invoice is left alone and the exit code is 4.",
  ],
  report: [
    "--json has timeZone, since, until and complete, which is false until a minute after the period has ended.",
    "units.UNIT has opening, byKind, closing, sources, held, deferred and unpriced. A sum beyond 2^53 is a string of digits.",
    "value.CURRENCY has openingMinor, soldMinor, returnedMinor, usedMinor, expiredMinor and closingMinor, of unused paid credits. valueByMonth has the closing values of twelve months.",
    "money.CURRENCY has payments, takenMinor, refundedMinor, disputedMinor, voidedMinor and netMinor. products has the same for each product, and datedOutside the net that Stripe dates in other months.",
    "A hold that ends is released whole, and its captured part is a spend.",
  ],
  export: [
    "The amount of money, and the net of purchases, add up to the report's net. Balances are those of now, of just before --at, or of the end of --month.",
    "Times carry their offset, and date is the day alone, for grouping. --json gives the same rows under data, and adds no apostrophes.",
  ],
  import: [
    "Optional columns are expires_at, customer, key, reason, source, price, currency and subscription, and those of export balances. To link a customer and no more, leave unit and amount empty. An amount of zero posts nothing.",
    "Amounts can be written 340.00, 1 200, 1,234,567, or (25) for -25. Dates can be written 2027-04-01, 2027/4/1 9:00, 2027年4月1日 or 1 Apr 2027. Full-width digits are read, and the apostrophe that export adds is dropped.",
    "It refuses a row with more cells than the header, a column such as expiry that would be ignored, a unit that looks like a slip, and an id that a spreadsheet has turned into 1.23457E+15.",
  ],
  repost: [
    "A restored table is closed until this has finished: the functions answer 503, and other commands refuse. You can stop it and run it again. It never writes to the old table.",
    "It takes each item that the backup lacks, and each later version of one that it has. Where the old table's is missing, unreadable or altered, the backup's stands. Then it audits the table, and works each wrong account out again from its entries.",
    "The exit code is 4 if the audit still finds a problem, or if there are erasures for you to repeat. The table is open all the same.",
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

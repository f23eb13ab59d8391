import { digest } from "../aws/keys.js";
import { errorFields } from "../aws/telemetry.js";
import type { Rules } from "../billing/changes.js";
import { decide } from "../billing/decide.js";
import type { Fact } from "../billing/facts.js";
import { same } from "../billing/merge.js";
import type { SubscriptionRecord } from "../billing/records.js";
import { hasEnded } from "../billing/subscriptions/subscription.js";
import type { Inbox } from "../inbox/context.js";
import { acceptOwn } from "../inbox/own-events.js";
import { recordKey } from "../ledger/keys.js";
import { loadUntilComplete } from "../ledger/records.js";
import { ACCESS_SHARDS } from "../ledger/subscriptions.js";
import { parsedData } from "../migrations/packing.js";
import { RESERVE_MS } from "./due-accounts.js";
import type { Scan } from "./scans.js";
import { visitInTurns } from "./turns.js";

// Access also changes with no event from Stripe: paid time ends, or a deploy changes the catalog. A read of the account
// shows both at once. The sweeper has each such subscription settled again, which stores the change and tells the app.

/** Once for each occasion, however many passes see it. */
function settleAgain(inbox: Inbox, fact: Fact, occasion: string): Promise<string> {
  const object = { object: fact.kind, id: fact.id };
  return acceptOwn(inbox, "paidonce.access", object, { facts: [fact] }, digest(`${fact.id} ${occasion}`));
}

/** One pass over the subscriptions whose paid time has run out. */
export function sweepEndedAccess(inbox: Inbox, remainingMs: () => number = () => Infinity): Promise<void> {
  return visitInTurns(inbox.table, "access", ACCESS_SHARDS, async ({ id, dueAt }) => {
    if (dueAt > inbox.now() || remainingMs() < RESERVE_MS) return false;
    try {
      await settleAgain(inbox, { kind: "subscription", id, facts: { clockSeconds: dueAt / 1000 } }, `${dueAt}`);
    } catch (error) {
      // One subscription's trouble must not keep the rest from their turn.
      inbox.telemetry.log("warn", "sweep", { subscriptionId: id, ...errorFields(error) });
    }
    return true;
  });
}

/** Finds the subscriptions to which the deployed rules give something else. Its name changes with those rules. */
export function outdatedAccess(inbox: Inbox & { readonly settings: Rules }): Scan {
  const { table, settings } = inbox;
  const plans = [...settings.catalog.bySku.values()].flatMap(({ sku, prices, products, entitlements, limits }) =>
    prices.length + products.length > 0 ? [[sku, prices, products, entitlements, limits]] : [],
  );
  const name = `access ${digest(JSON.stringify([settings.access, plans]))}`;
  const prefix = recordKey({ kind: "subscription", id: "" }).pk;
  const gist = ({ access }: SubscriptionRecord): unknown => [
    access?.entitlements,
    access?.terms,
    access?.plans.length === 0,
  ];

  async function visit({ pk, version, data }: Parameters<Scan["visit"]>[0]): Promise<void> {
    const stored = parsedData<SubscriptionRecord>(data);
    if (hasEnded(stored.facts.state?.value.status ?? "") && !stored.access?.plans.length) return;
    // An id has no character that a key escapes.
    const fact: Fact = { kind: "subscription", id: pk.slice(prefix.length), facts: {} };
    const input = { facts: [fact], knownSinceMs: inbox.now() };
    const [{ written }] = await loadUntilComplete(table, (loaded) => decide(settings, loaded, input));
    const due = written.find(({ kind, id }) => kind === fact.kind && id === fact.id)?.record as SubscriptionRecord;
    if (!same(gist(stored), gist(due))) await settleAgain(inbox, fact, `${version} ${name}`);
  }
  return { name, prefix, visit };
}

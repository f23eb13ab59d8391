import assert from "node:assert/strict";
import { MAX_WRITES } from "../../lib/aws/transaction.js";
import { Books } from "../../lib/billing/books.js";
import { decide } from "../../lib/billing/decide.js";
import { grantTermsOf } from "../../lib/billing/grants/given.js";
import { purchaseData } from "../../lib/billing/grants/notices.js";
import { findPurchase } from "../../lib/billing/lookup.js";
import { compareText } from "../../lib/billing/merge.js";
import { waitingFor } from "../../lib/billing/purchase.js";
import { nameOf } from "../../lib/billing/records.js";
import { settingsOf } from "../../lib/config/settings.js";
import { noticeKey, postingKey } from "../../lib/ledger/keys.js";
import { factsOf } from "../../lib/stripe/facts.js";

export const CATALOG = {
  "pack-100": { prices: ["price_pack"], credits: { points: 100 } },
  bundle: { credits: { points: 100 }, entitlements: ["bundle"] },
  ebook: { prices: ["price_ebook"], entitlements: ["ebook"] },
  pro: { prices: ["price_pro"], credits: { points: 500 }, entitlements: ["pro"] },
  team: { prices: ["price_team"], credits: { points: 2000 }, entitlements: ["pro", "team"] },
  "pro-year": { prices: ["price_pro_year"], credits: { points: 6000 }, entitlements: ["pro"] },
  hobby: { prices: ["price_hobby"], credits: { points: 10 }, entitlements: ["hobby"], grantsWhenFree: true },
};

export const rulesOf = (config) => settingsOf({ catalog: CATALOG, ...config });

/**
 * The readers and `decide` over a map of records, with no API key. No sweeper runs here: a waiting event is tried again
 * only when a decision or a link names a record that it waits on. With `readsAhead`, no record is ever missing, so each
 * decision takes one pass.
 */
export function newBookkeeper(initialRules = rulesOf(), { readsAhead = false } = {}) {
  let rules = initialRules;
  const records = new Map();
  const [waiters, outcomes, subscriptions] = [new Map(), new Map(), new Map()];
  const [entries, sources, notices] = [[], [], []];
  const usedKeys = new Set();

  const whole = { get: (name) => records.get(name), has: () => true };

  function decided(input) {
    if (readsAhead) return decide(rules, whole, input);
    for (const loaded = new Map(); ; ) {
      const decision = decide(rules, loaded, input);
      if (decision.missing.length === 0) return { ...decision, reads: loaded.size };
      for (const id of decision.missing) loaded.set(nameOf(id), records.get(nameOf(id)) ?? { ...id, version: 0 });
    }
  }

  function commit(decision) {
    const { written, onlyRead } = decision;
    assert(written.length + onlyRead.length + 3 * decision.entries.length + decision.notices.length < MAX_WRITES);
    const keys = decision.entries.map(({ posting }) => postingKey(posting));
    for (const name of [...keys, ...decision.notices.map((notice) => noticeKey("app", notice))]) {
      assert(!usedKeys.has(name), `${name} is used twice`);
      usedKeys.add(name);
    }
    for (const each of written) records.set(nameOf(each), JSON.parse(JSON.stringify(each)));
    for (const { subscriptionId, after } of decision.access) subscriptions.set(subscriptionId, after);
    entries.push(...decision.entries);
    sources.push(...decision.entitlements);
    notices.push(...decision.notices);
  }

  function wake(name) {
    for (const { event, waitsOn } of [...waiters.values()]) if (waitsOn.includes(name)) deliver(event);
  }

  function apply(facts, newBonuses, occasion) {
    const decisions = [];
    do {
      decisions.push(decided({ facts, knownSinceMs: 0, newBonuses, occasion }));
      commit(decisions.at(-1));
    } while (decisions.at(-1).unfinished);
    return decisions;
  }

  function deliver(event, newBonuses, occasion) {
    const facts = factsOf(event.data.object, {
      keys: rules.metadataKeys,
      atSeconds: event.created,
      event,
      previous: event.data.previous_attributes,
    });
    const decisions = apply(facts, newBonuses, occasion);
    const { standing } = decisions.at(-1);
    waiters.delete(event.id);
    if (standing.waitingFor) waiters.set(event.id, { event, ...standing });
    for (const name of decisions.flatMap(({ unblocked }) => unblocked)) wake(name);
    outcomes.set(event.id, decisions);
  }

  function totals(changes, account, name, amount) {
    const sums = new Map();
    for (const each of changes.filter((change) => change.account === account)) {
      sums.set(each[name], (sums.get(each[name]) ?? 0) + each[amount]);
    }
    return sums;
  }

  return {
    notices,
    deliver,
    play(...events) {
      for (const event of events.flat()) deliver(event);
    },
    /** As an operator's replay does. */
    replay: (event) => deliver(event, undefined, "replay"),
    /** Facts that no event brings, such as an answer from Stripe. */
    apply,
    /** The decisions of an event's last attempt. */
    decisions: (event) => outcomes.get(event.id),
    /** How many records that attempt read. */
    reads: (event) => outcomes.get(event.id).reduce((total, { reads }) => total + reads, 0),
    link(id, account) {
      const name = nameOf({ kind: "customer", id });
      records.set(name, { kind: "customer", id, version: (records.get(name)?.version ?? 0) + 1, record: { account } });
      wake(name);
    },
    reconfigure(config) {
      rules = rulesOf(config);
    },
    account(id) {
      const counts = [...totals(sources, id, "entitlement", "by")];
      assert(counts.every(([, count]) => count >= 0));
      const own = [...subscriptions].filter(([, { account }]) => account === id);
      return {
        balances: Object.fromEntries(totals(entries, id, "unit", "amount")),
        entitlements: counts.flatMap(([name, count]) => (count > 0 ? name : [])).sort(),
        subscriptions: own.map(([id, { status }]) => ({ id, status })),
      };
    },
    /** What the account shows of a subscription, beside its status. */
    details: (id) => subscriptions.get(id)?.details,
    records,
    accountIds: () => [...new Set([...entries, ...sources, ...subscriptions.values()].map(({ account }) => account))],
    entries: (id) => entries.filter(({ account }) => account === id),
    /** What the entries have given each grant, under its last terms. Each change must name the terms that it found. */
    grants(account) {
      const grants = new Map();
      for (const { was, ...change } of entries.flatMap((entry) => (entry.account === account ? entry.grants : []))) {
        const known = grants.get(change.id);
        if (known?.amount) assert.deepEqual(grantTermsOf(was ?? change), grantTermsOf(known));
        const amount = (known?.amount ?? 0) + change.amount;
        grants.set(change.id, { ...change, amount, price: change.price ?? known?.price });
      }
      return [...grants.values()].filter(({ amount }) => amount !== 0).sort((a, b) => compareText(a.id, b.id));
    },
    purchase(id) {
      const purchase = findPurchase({ rules, books: new Books(records) }, id);
      if (!purchase) return undefined;
      const { grant, contradictions, unconfirmed, voided } = purchase;
      const data = purchaseData(purchase, grant, 0);
      return { ...data, waitingFor: waitingFor(purchase) ?? null, contradictions, unconfirmed, voided };
    },
    waiting: () => [...waiters.values()].map((waiter) => waiter.waitingFor),
  };
}

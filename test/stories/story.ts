import assert from "node:assert/strict";
import fc from "fast-check";
import { legacyEvents } from "../stripe-legacy.js";

/*
 * A story is a name, some events, and how things must stand after them in any order of arrival.
 *
 *   events     Stripe's, in today's shapes. `link(customer, account)` may stand among them.
 *   config     Changes to the configuration.
 *   shape      "current" or "legacy", if it can only happen in one.
 *   accounts   What each holds. Any other account must hold nothing.
 *   entries    Each account's entries, as "reason amount", where they do not depend on the order.
 *   purchases  Some fields of the purchase that each id finds, or undefined for none.
 *   notices    How many of each type. Types that depend on the order are left out.
 *   details    Some fields of what the account shows of each subscription.
 *   waiting    What is still waited for. By default, nothing.
 *   mayWait    What an event waits for in some orders only.
 */

export const link = (customer, account) => ({ customer, account });
export const isLink = (step) => "customer" in step;
export const holds = (points, ...entitlements) => ({ balances: points ? { points } : {}, entitlements });

export function shapesOf({ events, shape }) {
  const legacy = [...events.filter(isLink), ...legacyEvents(events.filter((step) => !isLink(step)))];
  return Object.entries({ current: events, legacy }).filter(([name]) => (shape ?? name) === name);
}

const MOST_PERMUTED = 5;

function permutations(steps) {
  if (steps.length <= 1) return [steps];
  return steps.flatMap((step, i) => permutations(steps.toSpliced(i, 1)).map((rest) => [step, ...rest]));
}

/** Seeded orders in which each step comes twice. */
export function ordersWithRepeats(steps, numRuns) {
  const twice = [...steps, ...steps];
  return fc.sample(fc.shuffledSubarray(twice, { minLength: twice.length }), { seed: 1, numRuns });
}

/** Every order of a short story, and a sample with repeats, which is all that a long one gets. */
export function ordersOf(steps) {
  if (steps.length <= MOST_PERMUTED) return [...permutations(steps), ...ordersWithRepeats(steps, 4)];
  return [steps, steps.toReversed(), ...ordersWithRepeats(steps, Math.ceil(120 / steps.length))];
}

const pick = (object, fields) => object && Object.fromEntries(Object.keys(fields).map((key) => [key, object[key]]));

/** `state` reads a bookkeeper or a deployment. */
export async function assertEnding(story, state) {
  const { accounts = {}, entries = {}, purchases = {}, notices = {}, waiting = [] } = story;
  for (const id of new Set([...Object.keys(accounts), ...(await state.accountIds())])) {
    const { balances, entitlements, subscriptions } = await state.account(id);
    const actual = {
      balances: Object.fromEntries(Object.entries(balances).filter(([, amount]) => amount !== 0)),
      entitlements,
      subscriptions: Object.fromEntries(subscriptions.map(({ id, status }) => [id, status])),
    };
    const expected = { ...holds(0), subscriptions: {}, ...(Object.hasOwn(accounts, id) && accounts[id]) };
    assert.deepEqual({ id, ...actual }, { id, ...expected });
  }
  for (const [id, expected] of Object.entries(entries)) {
    const posted = (await state.entries(id)).map(({ reason, amount }) => `${reason} ${amount}`);
    assert.deepEqual(posted.sort(), expected.toSorted());
  }
  for (const [id, expected] of Object.entries(purchases)) {
    assert.deepEqual([id, pick(await state.purchase(id), expected ?? {})], [id, expected]);
  }
  for (const [id, expected] of Object.entries(story.details ?? {})) {
    assert.deepEqual([id, pick(await state.details(id), expected)], [id, expected]);
  }
  for (const [type, count] of Object.entries(notices)) {
    assert.deepEqual([type, state.notices.filter((notice) => notice.type === type).length], [type, count]);
  }
  const waits = new Set(await state.waiting());
  waits.delete(story.mayWait);
  assert.deepEqual([...waits], waiting);
}

export const SILENT = {
  "purchase.paid": 0,
  "purchase.failed": 0,
  "purchase.reversed": 0,
  "purchase.restored": 0,
  "order.paid_twice": 0,
};
/** Paid once, and nothing else to tell. */
export const PAID = { ...SILENT, "purchase.paid": 1 };
export const PAID_ONCE = { "purchase.paid": 1 };

import { expect, test } from "vitest";
import { transact } from "../../lib/aws/transaction.js";
import { MAX_BALANCE } from "../../lib/config/limits.js";
import { readAccount } from "../../lib/ledger/accounts.js";
import { catchUp } from "../../lib/ledger/catch-up.js";
import { totalsWrites } from "../../lib/ledger/commit-totals.js";
import { giveEntitlement } from "../../lib/ledger/gifts.js";
import { requestEnding } from "../../lib/ledger/holds.js";
import { postRequest } from "../../lib/ledger/requests.js";
import { postAdjustment } from "../../lib/operations/correct/adjust.js";
import { directClients } from "./clients.js";
import { without } from "./guards.js";
import { DAY, START_MS } from "./scheduler.js";
import { newTable, TABLE_NAME } from "./table.js";
import { sdkError } from "./wire.js";

// Each guard on an account, with the shortest race that needs it. The race is run with the guard, and then without.

const [NOW, EXPIRY, LATER] = [START_MS, START_MS + DAY, START_MS + 2 * DAY];
const ANN = { account: "ann", unit: "points" };

function accountWithout(...guards) {
  const { operations, items } = newTable({ onWrite() {}, lag: () => 0 });
  const rewrite = without(...guards);
  const rivals = new Map();
  async function wire(operation, input) {
    const rival = rivals.get(operation);
    rivals.delete(operation);
    await rival?.();
    try {
      return await operations[operation](rewrite(operation, input));
    } catch (error) {
      throw sdkError(error);
    }
  }
  const table = { client: directClients(wire).dynamo, name: TABLE_NAME };
  let keys = 0;
  const post = (kind, amount, { at = NOW, low, ...fields } = {}) =>
    postRequest(table, { ...ANN, kind, amount, reason: kind, idempotencyKey: `${++keys}`, ...fields }, at, { low });
  return {
    table,
    items,
    operations,
    post,
    give: (amount, expiresAt) => post("adjust", amount, { expiresAt }),
    hold: async (amount) => (await post("hold", -amount, { timeoutSeconds: 60 })).entry.holdId,
    balance: async (at = LATER) => (await readAccount(table, "ann", at)).balances.points,
    /** Lets a rival run just before the next call of this kind. */
    before: (operation, rival) => rivals.set(operation, rival),
  };
}

/** A commit's entry, which changes one paid grant. */
const changeOf = (amount, terms) => {
  const grant = { id: "pi_1", unit: "points", amount, source: "paid", ...terms };
  return { ...ANN, key: "purchase#pi_1", reason: amount > 0 ? "purchase" : "refund", amount, grants: [grant] };
};

const LOW = { thresholds: new Map([["points", 50]]), notice: () => ({}) };
async function wentLow(request) {
  let isTold;
  await request({ ...LOW, notice: () => ({ committed: () => (isTold = true) }) });
  return isTold;
}
const WRITE = "TransactWriteItems";
const operatorAt = (table) => ({ table, operator: "kim", inbox: { now: () => NOW } });
const GOODWILL = { ...ANN, amount: 25, key: "ticket-1", reason: "goodwill" };

const RACES = [
  {
    guard: "the spend's funds",
    prevents: "an overdraft",
    balances: [40, -20],
    async play({ give, post }) {
      await give(100, EXPIRY + 2 * DAY);
      await Promise.all([post("spend", -60), post("spend", -60)]);
    },
  },
  {
    guard: "the spend's due time",
    prevents: "spending expired credits",
    results: ["not_enough", "posted"],
    async play({ give, post }) {
      await give(100, EXPIRY);
      return (await post("spend", -60, { at: EXPIRY })).outcome;
    },
  },
  {
    guard: "the commit's due time",
    prevents: "expired credits paying for a later refund",
    balances: [-30, 0],
    async play({ give, table }) {
      await give(100, EXPIRY);
      const commit = (overdue) => transact(table, totalsWrites([changeOf(-30)], [], { now: LATER, overdue }));
      if ((await commit()).length > 0) await commit(new Set(["ann"]));
    },
  },
  {
    guard: "the account's revision",
    prevents: "a hold being both captured and released",
    results: ["other_ending", "ended"],
    async play({ give, hold, before, table }) {
      await give(100);
      const id = await hold(60);
      before(WRITE, () => requestEnding(table, id, { state: "captured", captured: 60 }, NOW));
      return (await requestEnding(table, id, { state: "released", captured: 0 }, NOW)).outcome;
    },
  },
  {
    guard: "the account's revision",
    prevents: "an entitlement by hand erasing a new lot",
    balances: [0, 100],
    async play({ give, before, table }) {
      before(WRITE, () => give(100, EXPIRY));
      await giveEntitlement(table, "ann", { name: "pro" }, NOW);
    },
  },
  {
    guard: "the account's entry count",
    prevents: "expiring what a slower clock has just spent",
    balances: [0, -60],
    async play({ give, post, before, table }) {
      await give(100, EXPIRY);
      before(WRITE, () => post("spend", -60, { at: EXPIRY - 1 }));
      await catchUp(table, "ann", EXPIRY);
    },
  },
  {
    guard: "the closed grant's revision",
    prevents: "a read counting a refund of expired credits twice",
    results: [0, -100],
    async play({ before, balance, table }) {
      await transact(table, totalsWrites([changeOf(100, { expiresAt: EXPIRY, isFirst: true })], [], { now: NOW }));
      await catchUp(table, "ann", EXPIRY);
      await transact(table, totalsWrites([changeOf(-100, { expiresAt: EXPIRY })], [], { now: LATER }));
      before("GetItem", () => catchUp(table, "ann", LATER));
      return balance();
    },
  },
  {
    guard: "the low-balance condition",
    prevents: "a balance going low untold",
    results: [true, undefined],
    async play({ give, post }) {
      await give(100);
      return wentLow((low) => post("spend", -60, { low }));
    },
  },
  {
    guard: "the low-balance condition",
    prevents: "a hold and a spend that each leave enough going low untold",
    results: [true, undefined],
    async play({ give, post, before }) {
      await give(100);
      before(WRITE, () => post("spend", -30, { low: LOW }));
      return wentLow((low) => post("hold", -30, { low, timeoutSeconds: 60 }));
    },
  },
  {
    guard: "the account's format",
    prevents: "writing to an account that a later release stored",
    results: ["NewerFormatError", "posted"],
    async play({ operations, post }) {
      const Item = { pk: { S: "account#ann" }, sk: { S: "-" }, v: { N: "99" }, "balance:points": { N: "100" } };
      await operations.PutItem({ TableName: TABLE_NAME, Item });
      const { outcome, name } = await post("spend", -60).catch((error) => error);
      return outcome ?? name;
    },
  },
  {
    guard: "the request's key",
    prevents: "an operator's adjustment being posted twice",
    balances: [25, 50],
    async play({ table }) {
      for (const _ of [1, 2]) await postAdjustment(operatorAt(table), GOODWILL);
    },
  },
  {
    guard: "the journal's key",
    prevents: "one adjustment being listed twice",
    results: [1, 2],
    async play({ table, items }) {
      for (const _ of [1, 2]) await postAdjustment(operatorAt(table), GOODWILL);
      return items("journal").length;
    },
  },
];

test.each(RACES)("$guard prevents $prevents", async ({ guard, play, results, balances }) => {
  const ending = async (account) => {
    const result = await play(account);
    return balances ? account.balance() : result;
  };
  expect([await ending(accountWithout()), await ending(accountWithout(guard))]).toEqual(results ?? balances);
});

test("an adjustment takes no expired credits, and stops at the limit", async () => {
  const [lapsed, full] = [accountWithout(), accountWithout()];
  await lapsed.give(100, EXPIRY);
  await lapsed.post("adjust", -30, { at: LATER });
  await full.give(MAX_BALANCE);
  expect([await lapsed.balance(), (await full.give(1)).outcome]).toEqual([-30, "invalid"]);
});

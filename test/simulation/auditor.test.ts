import { deflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { Auditor } from "./auditor.js";

// Each check on a write, shown to fail on a write that breaks it.

const entry = (key, amount, fields) => ({
  after: { pk: "entries#ann", key, account: "ann", unit: "points", amount, createdAt: 5, ...fields },
});
const item = (balance, fields) => ({
  pk: "account#ann",
  sk: "-",
  account: "ann",
  "balance:points": balance,
  ...fields,
});
const totals = (balance, fields) => ({ after: item(balance, fields) });
const grant = [entry("grant", 100, { purchaseId: "pi_1" }), totals(100)];
const scheduled = (some) => ({ schedule: deflateRawSync(JSON.stringify(some)), dueAt: 5 });
const expiring = scheduled({ grants: [{ unit: "points", amount: 100, expiresAt: 5 }] });
const SPEND = { reason: "spend" };

const writing = (changes) => (auditor) => auditor.onWrite(changes);

test.each([
  ["balance", writing([totals(101)])],
  ["taken back", writing([entry("refund", -101, { purchaseId: "pi_1" }), totals(-1)])],
  ["taken back", writing([entry("unused", -1, { purchaseId: "in_1" }), totals(99)])],
  ["no overdraft", writing([entry("spend", -101, SPEND), totals(-1)])],
  ["told when low", writing([entry("spend", -60, SPEND), totals(40)])],
  ["told when low", writing([{ after: { pk: "outbox#1", type: "balance.low" } }])],
  ["in time", writing([entry("spend", -1, SPEND), { before: item(100, expiring), ...totals(99, expiring) }])],
  ["in time", writing([totals(100, { ...expiring, dueAt: 6 })])],
  ["lots add up", writing([totals(100, scheduled({ holds: [{ unit: "points", amount: 1, timesOutAt: 5 }] }))])],
  ["ends once", writing([{ before: { pk: "hold#1", state: "captured" }, after: { pk: "hold#1", state: "released" } }])],
  ["stored", (auditor) => auditor.acknowledged("evt_1", { taken: new Set() })],
  ["stored", writing([{ before: { pk: "event#evt_1", id: "evt_1", state: "waiting" } }])],
])("the check %j can fail", (check, breakIt) => {
  const failed = new Set();
  const auditor = new Auditor({ fail: (violation) => failed.add(violation.check) }, () => {}, [], 50);
  auditor.onWrite(grant);
  expect([...failed]).toEqual([]);
  breakIt(auditor);
  expect([...failed]).toContain(check);
});

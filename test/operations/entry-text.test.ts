import { expect, it } from "vitest";
import { withKind } from "../../lib/ledger/kinds.js";
import { entryOfMovement } from "../../lib/ledger/wallet-writes.js";
import { reasonText } from "../../lib/operations/entry-text.js";

const MOVEMENTS = ["month", "expiry", "expiry_undone", "capture", "release", "timeout", "free_plan"];
const OF_BILLING = ["purchase", "trial", "refund", "refund_failed", "dispute", "dispute_won", "credit_note"];
const RULINGS = ["credit_note_void", "correction", "void", "unvoid", "reprice"];

it("has words of their own for each of the ledger's reasons", () => {
  const texts = [
    ...MOVEMENTS.map((cause) => entryOfMovement("ann", { cause, serial: 1, amount: 1, holdId: "hold_1" })),
    ...[...OF_BILLING, ...RULINGS].map((reason) => withKind({ key: "purchase#pi_1", reason })),
    withKind({ key: "purchase#in_1", reason: "purchase", amount: -1 }),
  ].map(reasonText);
  expect(texts.filter((text) => !/^[A-Z][a-z ,]+$/.test(text))).toEqual([]);
  expect(new Set(texts).size).toBe(texts.length);
});

it.each([
  [{ key: "request#1", kind: "spend", reason: "expiry_undone" }, "Spent: expiry_undone"],
  [{ key: "request#1", kind: "spend", reason: "capture" }, "Spent: capture"],
  [{ key: "request#1", kind: "return", reason: "return" }, "Returned"],
  [{ key: "handler#1", kind: "bonus", reason: "trial" }, "Bonus: trial"],
  [{ key: "request#1", kind: "adjustment", reason: "constructor" }, "Adjusted: constructor"],
])("leaves the typed reason of %j as it is", (entry, text) => expect(reasonText(entry)).toBe(text));

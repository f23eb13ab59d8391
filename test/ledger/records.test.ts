import { expect, it } from "vitest";
import { transact } from "../../lib/aws/transaction.js";
import { consult, recordWrite } from "../../lib/ledger/records.js";
import { allItems } from "../../lib/testing/sandbox.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();

const orderOf = (count) => ({
  paidIds: [],
  attempts: Array.from({ length: count }, (_, n) => ({ id: `pi_注文${n}`, status: "pending", createdSeconds: n })),
  signups: [],
});

it.each([
  ["a short record is text", 2, true],
  ["a record of 2 KB is compressed into one write unit", 35, false],
])("%s, and reads back whole", async (_, count, isText) => {
  const { table } = await newWorld();
  await transact(table, [recordWrite({ kind: "order", id: "o1", version: 1, record: orderOf(count) })]);
  const { data } = (await allItems(table)).find(({ pk }) => pk === "order#o1");
  expect(typeof data === "string").toBe(isText);
  expect(Buffer.byteLength(data)).toBeLessThan(800);
  expect(await consult(table, (books) => books.get("order", "o1"))).toEqual(orderOf(count));
});

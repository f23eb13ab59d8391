import { randomUUID } from "node:crypto";
import { DescribeTableCommand } from "@aws-sdk/client-dynamodb";
import { BatchWriteCommand, TransactWriteCommand } from "@aws-sdk/lib-dynamodb";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { dynamoClient } from "../../lib/aws/clients.js";
import { cancellationReasons } from "../../lib/aws/contention.js";
import { dueItems } from "../../lib/aws/due.js";
import { updateOf } from "../../lib/aws/expression.js";
import { getItem, getItems, putNew, queryAll, type Table, updateItem } from "../../lib/aws/table.js";
import { transact } from "../../lib/aws/transaction.js";
import { type Engines, startEngines } from "../../lib/local/engines.js";
import { ALIKE, all, books, COUNTER, countedEntry } from "./dynamo-writes.js";

let engines: Engines;
let table: Table;
beforeAll(async () => {
  engines = await startEngines();
});
afterAll(() => engines.close());
beforeEach(async () => {
  table = await engines.createTable(randomUUID());
});

const key = (pk) => ({ pk, sk: "-" });
const put = (pk, more = {}) => ({ Put: { TableName: table.name, Item: key(pk), ...more } });
const addOne = () => ({ Update: { TableName: table.name, ...updateOf(COUNTER, { add: { count: 1 } }) } });
const onKey = (pk, ConditionExpression) => ({ TableName: table.name, Key: key(pk), ConditionExpression });
const send = (TransactItems, ClientRequestToken?) =>
  table.client.send(new TransactWriteCommand({ TransactItems, ClientRequestToken }));

describe("a transaction", () => {
  test("applies every kind of action, across tables", async () => {
    const other = await engines.createTable(randomUUID());
    await send([put("checked"), put("doomed")]);
    await send([
      put("checked", { TableName: other.name }),
      addOne(),
      { Delete: onKey("doomed", "attribute_exists(pk)") },
      { ConditionCheck: onKey("checked", "attribute_exists(pk)") },
    ]);
    expect(await getItem(other, key("checked"))).toEqual(key("checked"));
    expect(await getItem(table, COUNTER)).toEqual({ ...COUNTER, count: 1 });
    expect(await getItem(table, key("doomed"))).toBeUndefined();
    expect(await getItem(table, key("checked"))).toEqual(key("checked"));
  });

  test("that is cancelled gives each reason by position, and writes no item or index row", async () => {
    await putNew(table, { ...key("text"), count: "one" });
    const error = await send([
      put("new", { Item: { ...key("new"), lane: "open#0", dueAt: 1 } }),
      { ConditionCheck: onKey("absent", "attribute_exists(pk)") },
      addOne(),
      put("also absent", { ConditionExpression: "attribute_exists(pk)" }),
      { Update: { TableName: table.name, ...updateOf(key("text"), { add: { count: 1 } }) } },
    ]).catch((thrown) => thrown);
    expect(error.name).toBe("TransactionCanceledException");
    const failed = "ConditionalCheckFailed";
    expect(cancellationReasons(error).map(({ Code }) => Code)).toEqual([
      "None",
      failed,
      "None",
      failed,
      "ValidationError",
    ]);
    expect(await getItems(table, [key("new"), COUNTER])).toEqual([]);
    expect(await all(dueItems(table, "open", 0))).toEqual([]);
  });

  test("moves and removes index rows", async () => {
    const due = async (lane) => (await all(dueItems(table, lane, 0))).map(({ dueAt }) => dueAt);
    const change = (set) => transact(table, [{ Update: updateOf(key("job"), { set }) }]);
    await change({ lane: "open#0", dueAt: 1 });
    await change({ lane: "dead#0", dueAt: 2 });
    expect([await due("open"), await due("dead")]).toEqual([[], [2]]);
    await change({ lane: undefined });
    expect(await due("dead")).toEqual([]);
  });

  test("happens once for its token, and a token is for one request", async () => {
    const token = randomUUID();
    await Promise.all([send([addOne()], token), send([addOne()], token)]);
    await expect(send([put("other")], token)).rejects.toMatchObject({ name: "IdempotentParameterMismatchException" });
    expect(await getItems(table, [COUNTER, key("other")])).toEqual([{ ...COUNTER, count: 1 }]);
  });

  test("that was cancelled can be tried again with its token", async () => {
    const attempt = () => send([{ ConditionCheck: onKey("gate", "attribute_exists(pk)") }, addOne()], "same-token");
    await expect(attempt()).rejects.toMatchObject({ name: "TransactionCanceledException" });
    await putNew(table, key("gate"));
    await attempt();
    expect((await books(table)).count).toBe(1);
  });

  test("holds 100 actions", async () => {
    const ids = Array.from({ length: 100 }, (_, index) => `item ${index}`);
    await send(ids.map((id) => put(id)));
    expect(await getItems(table, ids.map(key))).toHaveLength(100);
  });

  test.each([
    ["101 actions", () => Array.from({ length: 100 }, (_, index) => put(`item ${index}`)), /1 to 100/],
    ["two actions on one item", () => [{ ConditionCheck: onKey("first", "attribute_not_exists(pk)") }], /one item/],
    ["a check with no condition", () => [{ ConditionCheck: onKey("other", undefined) }], /ConditionExpression/],
    ["a bad expression", () => [put("other", { ConditionExpression: "pk = :missing" })], /:missing/],
    ["an unknown table", () => [put("other", { TableName: "nowhere" })], /not found/],
  ])("with %s is refused whole", async (_, rest, message) => {
    await expect(send([put("first"), ...rest()])).rejects.toThrow(message);
    expect(await getItem(table, key("first"))).toBeUndefined();
  });
});

test("a batch write puts and deletes", async () => {
  await putNew(table, key("old"));
  const requests = [{ PutRequest: { Item: key("new") } }, { DeleteRequest: { Key: key("old") } }];
  await table.client.send(new BatchWriteCommand({ RequestItems: { [table.name]: requests } }));
  expect(await getItems(table, [key("old"), key("new")])).toEqual([key("new")]);
});

test("200 transactions and 50 plain writes at once on one counter lose nothing, and no read sees half", async () => {
  // On a busy machine the last in the queue would time out, and the SDK would send a plain write twice.
  table = { ...table, client: dynamoClient({ ...engines.connections.dynamo, requestHandler: {}, maxAttempts: 1 }) };
  let writing = true;
  const seen = [];
  const reader = (async () => {
    while (writing) seen.push(await books(table));
  })();
  const plain = () => updateItem(table, updateOf(COUNTER, { add: { plain: 1 } }));
  await Promise.all(
    Array.from({ length: 200 }, (_, id) => Promise.all([transact(table, countedEntry(`${id}`)), id % 4 || plain()])),
  );
  writing = false;
  await reader;
  expect(await getItem(table, COUNTER)).toEqual({ ...COUNTER, count: 200, plain: 50 });
  expect(seen.map(({ count }) => count)).toEqual(seen.map(({ ids }) => ids.length));
});

test("describes a table, and refuses one that it lacks", async () => {
  const describeTable = (TableName) => table.client.send(new DescribeTableCommand({ TableName }));
  expect((await describeTable(table.name)).Table).toMatchObject({ TableName: table.name, TableStatus: "ACTIVE" });
  await expect(describeTable("no-such-table")).rejects.toMatchObject({ name: "ResourceNotFoundException" });
});

test("an item is refused past 400 KB, which is counted in bytes", async () => {
  const text = (bytes) => "あ".repeat(bytes / 3);
  expect(await putNew(table, { ...key("fits"), text: text(409_500) })).toBe(true);
  await expect(putNew(table, { ...key("big"), text: text(409_602) })).rejects.toThrow(/Item size/);
  const grown = { Update: updateOf(key("fits"), { set: { more: text(300) } }) };
  await expect(transact(table, [grown, put("beside")])).rejects.toThrow(/Item size/);
  expect(await getItems(table, [key("big"), key("beside")])).toEqual([]);
});

test("an index keeps apart, pages through and deletes rows whose keys dynalite hashes alike", async () => {
  const query = { IndexName: "due", KeyConditionExpression: "lane = :lane", Limit: 1 };
  const listed = async (ScanIndexForward) => {
    const rows = queryAll(table, { ...query, ScanIndexForward, ExpressionAttributeValues: { ":lane": "open#0" } });
    return (await all(rows)).map(({ id }) => id).sort();
  };
  for (const item of ALIKE) await putNew(table, item);
  const ids = ALIKE.map(({ id }) => id).sort();
  expect([await listed(true), await listed(false)]).toEqual([ids, ids]);
  await send([{ Delete: onKey(ids[0], "attribute_exists(pk)") }]);
  expect(await listed(true)).toEqual([ids[1]]);
});

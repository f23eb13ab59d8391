import { expect, test } from "vitest";
import { newTable, TABLE_NAME } from "./table.js";

test("a request that is sent again is the same request, so its token answers for it", async () => {
  const { operations, items } = newTable({ onWrite() {}, lag: () => 0 });
  const Update = {
    TableName: TABLE_NAME,
    Key: { pk: { S: "account#ann" }, sk: { S: "-" } },
    UpdateExpression: "ADD balance :one",
    ExpressionAttributeValues: { ":one": { N: "1" } },
    ReturnValuesOnConditionCheckFailure: "ALL_OLD",
  };
  const request = { TransactItems: [{ Update }], ClientRequestToken: "token" };
  await operations.TransactWriteItems(request);
  await operations.TransactWriteItems(request);
  expect(items("account#")).toMatchObject([{ balance: 1 }]);
});

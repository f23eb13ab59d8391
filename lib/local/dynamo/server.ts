import { type Operation, serveAwsJson } from "../aws-json.js";
import type { Listener } from "../loopback.js";
import { draftOn } from "./draft.js";
import { type ActionName, closeStore, openStore, runAction, type Store } from "./dynalite.js";
import { upgradeIndexes } from "./indexes.js";
import { transactWriteItems } from "./transaction.js";

/**
 * Writes take turns, and each is one LevelDB batch that holds its items and their index rows.
 * So a get or a query, which reads a snapshot, sees all of a write or none, and so does the next start after a kill.
 */
export function engineOn(store: Store) {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn =
    (operation: Operation): Operation =>
    (input) => {
      const result = last.then(() => operation(input));
      last = result.catch(() => undefined);
      return result;
    };
  const direct =
    (name: ActionName): Operation =>
    (input) =>
      runAction(store, name, input);
  const drafted = (name: ActionName): Operation =>
    inTurn(async (input) => {
      const draft = draftOn(store);
      const output = await runAction(draft, name, input);
      if (draft.writes.length > 0) await store.db.batch(draft.writes);
      return output;
    });

  const operations = {
    CreateTable: inTurn(direct("createTable")),
    DescribeTable: direct("describeTable"),
    GetItem: direct("getItem"),
    Query: direct("query"),
    Scan: direct("scan"),
    // It reads its items one by one, so it takes a turn like a write.
    BatchGetItem: drafted("batchGetItem"),
    PutItem: drafted("putItem"),
    UpdateItem: drafted("updateItem"),
    DeleteItem: drafted("deleteItem"),
    BatchWriteItem: drafted("batchWriteItem"),
    TransactWriteItems: inTurn(transactWriteItems(store)),
  };
  return { operations, lastWrite: () => last };
}

/** DynamoDB on loopback. */
export async function startDynamo(path?: string): Promise<Listener> {
  const store = await openStore(path);
  await upgradeIndexes(store.db);
  const { operations, lastWrite } = engineOn(store);
  const listener = await serveAwsJson(operations);
  return {
    url: listener.url,
    async close() {
      await listener.close();
      await lastWrite();
      await closeStore(store);
    },
  };
}

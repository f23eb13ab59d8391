import { type Input, type Operation, serveAwsJson } from "../aws-json.js";
import type { Listener } from "../loopback.js";
import { draftOn } from "./draft.js";
import { type ActionName, closeStore, openStore, runAction, type Store } from "./dynalite.js";
import { upgradeIndexes } from "./indexes.js";
import { transactWriteItems } from "./transaction.js";

/**
 * Writes take turns, and each is one LevelDB batch that holds its items and their index rows.
 * So a get or a query, which reads a snapshot, sees all of a write or none, and so does the next start after a kill.
 */
export function engineOn(store: Store): { operations: Record<string, Operation>; lastWrite(): Promise<unknown> } {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (work: () => Promise<object>): Promise<object> => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
  const drafted = (name: ActionName, input: Input): Promise<object> =>
    inTurn(async () => {
      const draft = draftOn(store);
      const output = await runAction(draft, name, input);
      if (draft.writes.length > 0) await store.db.batch(draft.writes);
      return output;
    });
  const transact = transactWriteItems(store);

  const operations = {
    CreateTable: (input) => inTurn(() => runAction(store, "createTable", input)),
    DescribeTable: (input) => runAction(store, "describeTable", input),
    GetItem: (input) => runAction(store, "getItem", input),
    Query: (input) => runAction(store, "query", input),
    Scan: (input) => runAction(store, "scan", input),
    // It reads its items one by one, so it takes a turn like a write.
    BatchGetItem: (input) => drafted("batchGetItem", input),
    PutItem: (input) => drafted("putItem", input),
    UpdateItem: (input) => drafted("updateItem", input),
    DeleteItem: (input) => drafted("deleteItem", input),
    BatchWriteItem: (input) => drafted("batchWriteItem", input),
    TransactWriteItems: (input) => inTurn(() => transact(input)),
  } satisfies Record<string, Operation>;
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

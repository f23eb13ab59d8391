import { createRequire } from "node:module";
import type { Input } from "../aws-json.js";

// The parts of dynalite that this folder builds on. They are not its public interface, so its version is pinned.

const require = createRequire(import.meta.url);

export type Callback<Result = unknown> = (error: Error | null, result?: Result) => void;

export type LevelWrite = { readonly type: "put" | "del"; readonly key: string; readonly value?: unknown };

export type Item = Readonly<Record<string, unknown>>;
export type TableDescription = { readonly TableName: string; readonly GlobalSecondaryIndexes?: readonly object[] };
export type IndexRow = { readonly index: string; readonly key: string; readonly item?: Item };

/** The LevelDB that holds every table and index. */
export interface Level {
  open(): Promise<void>;
  close(done: Callback): void;
  getSync(key: string): unknown;
  batch(writes: readonly LevelWrite[]): Promise<void>;
  clear(range: object): Promise<void>;
  iterator(range: object): AsyncIterable<[string, Item]>;
}

export interface Store {
  readonly db: Level;
  readonly tableDb: { put(name: string, table: object, done: Callback): void };
  getTable(name: string, ...rest: [Callback<object>] | [checkStatus: boolean, Callback<object>]): void;
}

/** A file in dynalite/actions. */
export type ActionName = "createTable" | "describeTable" | "query" | "scan" | `${string}Item`;

export const database: {
  create(options: object): Store;
  itemSize(item: unknown): number;
  createKey(item: Item, table: TableDescription): string;
  createIndexKey(item: Item, table: TableDescription, schema: object): string;
  getIndexActions(
    indexes: object,
    before: unknown,
    after: unknown,
    table: object,
  ): Record<"puts" | "deletes", IndexRow[]>;
} = require("dynalite/db");
const validations: {
  checkTypes(input: Input, types: object): Input;
  checkValidations(input: Input, types: object, custom: unknown, store: Store): void;
} = require("dynalite/validations");

/** In memory, unless it is given a folder. */
export async function openStore(path: string | undefined): Promise<Store> {
  const store = database.create({ path, createTableMs: 0 });
  await store.db.open();
  const tables = new Map<string, object>();
  return {
    ...store,
    tableDb: {
      ...store.tableDb,
      // dynalite activates a table in a second write, and a kill between the two would leave it unusable.
      put: (name, table, done) => store.tableDb.put(name, { ...table, TableStatus: "ACTIVE" }, done),
    },
    // No operation that is served here changes or deletes a table.
    getTable(name, ...rest) {
      const done = rest.length === 1 ? rest[0] : rest[1];
      if (tables.has(name)) return done(null, tables.get(name));
      store.getTable(name, (error, table) => {
        if (table) tables.set(name, table);
        done(error, table);
      });
    },
  };
}

/** Not `promisify`: this `close` returns a promise too, and Node 24 warns of that. */
export function closeStore(store: Store): Promise<void> {
  return new Promise((resolve, reject) => store.db.close((error) => (error ? reject(error) : resolve())));
}

/** Validates the input, and runs one of dynalite's actions on it. */
export async function runAction(store: Store, name: ActionName, input: Input): Promise<object> {
  const { types, custom }: { types: object; custom: unknown } = require(`dynalite/validations/${name}`);
  const action: (store: Store, input: Input, done: Callback<object>) => void = require(`dynalite/actions/${name}`);
  const checked = validations.checkTypes(input, types);
  validations.checkValidations(checked, types, custom, store);
  return new Promise((resolve, reject) => {
    action(store, checked, (error, output) => (error ? reject(error) : resolve(output ?? {})));
  });
}

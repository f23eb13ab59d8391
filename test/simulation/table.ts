import { Readable } from "node:stream";
import { unmarshall } from "@aws-sdk/util-dynamodb";
import { openStore } from "../../lib/local/dynamo/dynalite.js";
import { engineOn } from "../../lib/local/dynamo/server.js";
import { ensureTable } from "../../lib/local/resources.js";
import { cacheParsers } from "./parse-cache.js";

cacheParsers();

export const TABLE_NAME = "paidonce";
const ITEMS = `item-${TABLE_NAME}~`;
const DUE = `index-global~${TABLE_NAME}~due~`;

// The table's description is made once. Each history then has the engine's own actions over a Map of its own.
const described = await openStore(undefined);
const send = ({ input }) => engineOn(described).operations.CreateTable(JSON.parse(JSON.stringify(input)));
await ensureTable({ name: TABLE_NAME, client: { send } });
await engineOn(described).operations.DescribeTable({ TableName: TABLE_NAME });

function streamOf(rows, prefix, { gte = "", gt = "", lt, lte, reverse, limit }) {
  const inRange = (key) =>
    key >= gte && key > gt && (lt === undefined || key < lt) && (lte === undefined || key <= lte);
  const keys = [...rows.keys()].filter((key) => key.startsWith(prefix) && inRange(key.slice(prefix.length))).sort();
  if (reverse) keys.reverse();
  return Readable.from(keys.slice(0, limit < 0 ? undefined : limit).map((key) => rows.get(key)));
}

function write(rows, changes) {
  for (const { type, key, value } of changes) type === "put" ? rows.set(key, value) : rows.delete(key);
  return rows;
}

/** As JSON would carry it, without the cost of the text. */
function copyOf(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy = {};
  for (const name in value) if (value[name] !== undefined) copy[name] = copyOf(value[name]);
  return copy;
}

const unmarshalled = new WeakMap();

function plainOf(stored) {
  if (stored && !unmarshalled.has(stored)) {
    const { payload: _, ...attributes } = stored;
    unmarshalled.set(stored, unmarshall(attributes));
  }
  return unmarshalled.get(stored);
}

/** `onWrite` gets each atomic write's items as `{ before, after }`. `lag(n)` says how many of n writes the due index lacks. */
export function newTable({ onWrite, lag = () => 0 } = {}) {
  const [rows, items, indexWrites] = [new Map(), new Map(), []];
  const batch = async (changes) => {
    // As LevelDB does, which drops the attributes that a row lacks.
    const stored = changes.map((each) => (each.key.startsWith(ITEMS) ? each : copyOf(each)));
    write(rows, stored);
    const due = stored.filter(({ key }) => key.startsWith(DUE));
    if (due.length > 0) indexWrites.push(due);
    const changed = changes.filter(({ key }) => key.startsWith(ITEMS));
    const told = onWrite
      ? changed.map(({ value, key }) => ({
          before: plainOf(items.get(key)),
          after: plainOf(value),
          key,
          stored: value,
        }))
      : [];
    for (const { key, value } of changed) value ? items.set(key, value) : items.delete(key);
    onWrite?.(told);
  };
  const dueIndex = () => indexWrites.slice(0, indexWrites.length - lag(indexWrites.length)).reduce(write, new Map());
  const engine = engineOn({
    ...described,
    db: { getSync: (key) => rows.get(key), batch },
    getItemDb: () => ({
      get: (key, done) => done(null, rows.get(ITEMS + key)),
      createValueStream: (range) => streamOf(rows, ITEMS, range),
    }),
    getIndexDb: (_kind, _table, index) => ({
      createValueStream: (range) => streamOf(index === "due" ? dueIndex() : rows, DUE.replace("due", index), range),
    }),
  });
  // dynalite edits its input. Over a socket that is a copy, and a retry sends the request as it was.
  const operations = Object.fromEntries(
    Object.entries(engine.operations).map(([name, run]) => [name, (input) => run(copyOf(input))]),
  );
  return {
    operations,
    items: (prefix) => [...items.values()].filter(({ pk }) => pk.S.startsWith(prefix)).map(plainOf),
  };
}

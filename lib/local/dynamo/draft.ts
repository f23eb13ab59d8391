import { type Refusal, refusal } from "../aws-json.js";
import { type Callback, database, type LevelWrite, type Store } from "./dynalite.js";

const MAX_ITEM_BYTES = 400 * 1024;

/** DynamoDB counts text in UTF-8 bytes, and dynalite in characters. Only text can differ between the two in JSON. */
function sizeRefusal(item: unknown): Refusal | undefined {
  const json = JSON.stringify(item);
  const extra = Buffer.byteLength(json) - json.length;
  if (extra === 0 || database.itemSize(item) + extra <= MAX_ITEM_BYTES) return undefined;
  return refusal("ValidationException", "Item size has exceeded the maximum allowed size");
}

export interface Draft extends Store {
  /** To items and to their indexes. */
  readonly writes: LevelWrite[];
  /** The keys of the items that were looked at. */
  readonly items: string[];
  getItemDb(table: string): object;
}

/**
 * A store that reads the real one and holds its writes back, so that the caller can write them in one batch, or not at
 * all. The caller lets no other write run until it has written or dropped the draft.
 */
export function draftOn(real: Store): Draft {
  const writes: LevelWrite[] = [];
  const items: string[] = [];
  const section = (prefix: string): object => ({
    lock: (_key: string, locked: (release: (done: Callback) => Callback) => void) => locked((done) => done),
    get(key: string, done: Callback) {
      items.push(prefix + key);
      done(null, real.db.getSync(prefix + key));
    },
    put(key: string, value: unknown, done: Callback) {
      writes.push({ type: "put", key: prefix + key, value });
      done(sizeRefusal(value) ?? null);
    },
    del(key: string, done: Callback) {
      writes.push({ type: "del", key: prefix + key });
      done(null);
    },
  });
  // The prefix is dynalite's own, so that its queries find what is written here.
  return { ...real, writes, items, getItemDb: (table) => section(`item-${table}~`) };
}

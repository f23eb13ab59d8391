import type { Key } from "../../../aws/keys.js";
import type { Kind as RecordKind } from "../../../billing/records.js";
import { type EventItem, unpacked } from "../../../inbox/event-item.js";
import type { StoredItem } from "../../../migrations/migration.js";
import { parsedData, unpacked as unpackedRow } from "../../../migrations/packing.js";
import { LANES } from "../../../outbox/rows.js";
import { recordIn } from "../../verify/audit/terms.js";

// What a restore does with each kind of item. The backup is trusted and the old table is not. So the old table's item is
// taken only if the backup lacks it, or if paidonce itself could have made it from the backup's.

export type Item = Key & StoredItem;

interface Kind {
  /** How the plan counts it. */
  readonly name: string;
  /** Absent if it never changes. Both items are in today's shape. */
  isLater?(old: Item, backup: Item): boolean;
  /** It may also throw. */
  isSound?(item: Item): boolean;
  /** Why the old table may lack one. Without this, only damage explains it. */
  readonly goes?: "deleted" | "expired";
  /** `record`: it is made from a record, and follows that. `table`: each table keeps its own. */
  readonly belongsTo?: "record" | "table";
}

function rising(counter: string): (old: Item, backup: Item) => boolean {
  return (old, backup) => Number(old[counter]) > Number(backup[counter]);
}

const recordOf = ({ data }: Item): Record<string, unknown> => parsedData(data);

/** A record that was deleted starts again with its next event, and may outgrow its former version without its past. */
function keepsItsPast(old: Item, backup: Item): boolean {
  const [later, earlier] = [recordOf(old), recordOf(backup)];
  const known = (record: typeof later): string[] => [
    ...Object.keys(record.facts ?? {}),
    ...["grant", "trialGrant", "history"].filter((field) => record[field]),
  ];
  return known(earlier).every((field) => known(later).includes(field));
}

const RECORD: Kind = {
  name: "records",
  isLater: (old, backup) => rising("version")(old, backup) && keepsItsPast(old, backup),
  isSound: (item) =>
    Number.isInteger(item.version) && Boolean(recordIn(item) ? recordIn(item)?.record : recordOf(item)),
};

const RECORDS: Record<RecordKind, Kind> = {
  ...{ payment: RECORD, invoice: RECORD, subscription: RECORD, session: RECORD, order: RECORD },
  ...{ invoices: RECORD, balance: RECORD, balances: RECORD, period: RECORD },
  customer: {
    ...RECORD,
    isLater: (old, backup) =>
      rising("version")(old, backup) || rising("sinceMs")(recordOf(old) as Item, recordOf(backup) as Item),
  },
};

const CHECKOUT: Kind = {
  name: "checkouts",
  isLater: (...both) => rising("version")(...both) || rising("startedAt")(...both),
};
const LISTING: Kind = { name: "rows of lists", belongsTo: "record" };
const OWN: Kind = { name: "", belongsTo: "table" };

/** By the first part of the partition key. */
export const KINDS: Readonly<Record<string, Kind>> = {
  ...RECORDS,
  entries: {
    name: "entries",
    isSound: ({ account, unit, key, amount, createdAt }) =>
      [account, unit, key].every((each) => typeof each === "string") && [amount, createdAt].every(Number.isInteger),
  },
  money: { name: "entries of money", isSound: ({ entries }) => Array.isArray(entries) },
  key: { name: "keys" },
  shifts: { name: "rows of grants", isSound: ({ data }) => "shifts" in unpackedRow<object>(data as Uint8Array) },
  lots: { name: "rows of grants", isLater: rising("revision"), isSound: ({ grant }) => "amount" in (grant as object) },
  /** accounts.ts chooses between two items. */
  account: { name: "accounts" },
  hold: { name: "holds", isLater: (old, backup) => backup.state === "open" && old.endedAt !== undefined },
  returned: { name: "returns", isLater: rising("returned") },
  event: {
    name: "events",
    // One that was deleted and delivered again has forgotten its erasure.
    isLater: (old, backup) => old.receivedAt === backup.receivedAt,
    isSound: (item) => typeof item.state === "string" && unpacked(item as unknown as EventItem).id === item.id,
    goes: "expired",
  },
  waiters: { name: "rows of lists", goes: "deleted" },
  outbox: {
    name: "outbox rows",
    // The sweeper puts a row off without a new revision.
    isLater: (old, backup) =>
      old.receivedAt === backup.receivedAt
        ? rising("revision")(old, backup) || (old.revision === backup.revision && rising("dueAt")(old, backup))
        : backup.state !== "sent",
    isSound: ({ state, body }) => Object.hasOwn(LANES, `${state}`) && typeof body === "string",
    goes: "expired",
  },
  disabled: { name: "switches", isLater: rising("disabledAt"), goes: "deleted" },
  erasure: {
    name: "erasures",
    isLater: (...both) => rising("revision")(...both) || rising("requestedAt")(...both),
  },
  // A change's outcome is added when it ends.
  journal: { name: "journal rows", isLater: (old, backup) => old.outcome !== backup.outcome },
  ...{ checkout: CHECKOUT, cart: CHECKOUT, links: LISTING, purchases: LISTING },
  // The sweeper goes on from the backup's places, and so looks again at all that came after.
  ...{ deployment: OWN, sweeper: OWN, closes: OWN },
};

const UNKNOWN: Kind = { name: "items that are not paidonce's" };

export function kindNameOf({ pk }: Key): string {
  return pk.split("#", 1)[0] ?? "";
}

export function kindOf(item: Key): Kind {
  const name = kindNameOf(item);
  if (name === "account" && item.sk !== "-") return LISTING;
  return (Object.hasOwn(KINDS, name) && KINDS[name]) || UNKNOWN;
}

/** A script can delete by the table's TTL. What it has marked would be deleted from the restored table too. */
export function withoutStrayExpiry(item: Item): Item {
  const { expiresAt, ...lasting } = item;
  const kind = kindOf(item);
  return expiresAt === undefined || kind.goes === "expired" || kind === UNKNOWN ? item : (lasting as Item);
}

export function isRecord(item: Key): boolean {
  return Object.hasOwn(RECORDS, kindNameOf(item));
}

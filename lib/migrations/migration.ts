/** An item of the table, with whatever attributes the release that wrote it gave it. */
export type StoredItem = Readonly<Record<string, unknown>>;

/** Reads other items as they are stored, each in the format of its own `v`. A kind and its ids name a partition. */
export interface OtherItems {
  one(kind: string, ...ids: readonly string[]): Promise<StoredItem | undefined>;
  all(kind: string, ...ids: readonly string[]): AsyncIterable<StoredItem>;
  /** As many of a partition's last items as a request can wait for, in their order. */
  latest(kind: string, ...ids: readonly string[]): Promise<StoredItem[]>;
  /** Unlike the others, in today's shape. */
  opened(kind: string, ...ids: readonly string[]): Promise<StoredItem | undefined>;
}

/**
 * Gives an older item the shape of a later format, each time that it is read.
 *
 * An update of some attributes leaves `v` alone, and the release of format 2 wrote `v: 1` wherever the one before could
 * read the item. So an older item may have newer attributes already, and a migration must keep those.
 */
export type Migration = (item: StoredItem, others: OtherItems) => StoredItem | Promise<StoredItem>;

/** For the kinds whose record is JSON text in `data`. Each step takes what the one before has made. */
export function ofRecord(...steps: ((record: never, others: OtherItems, id: string) => object)[]): Migration {
  return async (item, others) => {
    const id = `${item.pk}`.replace(/^\w+#/, "").replace(/\\([\\#])/g, "$1");
    let record = JSON.parse(item.data as string);
    for (const step of steps) record = await step(record as never, others, id);
    return { ...item, data: JSON.stringify(record) };
  };
}

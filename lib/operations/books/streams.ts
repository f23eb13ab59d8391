import { pMapIterable } from "p-map";

type Stream<Each> = Iterable<Each> | AsyncIterable<Each>;

/** None is empty. */
export async function* inBatches<Each>(all: Stream<Each>, size: number): AsyncGenerator<Each[]> {
  const batch: Each[] = [];
  for await (const each of all) if (batch.push(each) === size) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}

/** One query after another. Only the first pages of the next few are read ahead, so a long one is never held whole. */
export async function* joined<Source, Each>(
  sources: Stream<Source>,
  query: (source: Source) => AsyncGenerator<Each>,
  concurrency: number,
): AsyncGenerator<Each> {
  const begin = async (source: Source): Promise<[IteratorResult<Each>, AsyncGenerator<Each>]> => {
    const found = query(source);
    return [await found.next(), found];
  };
  for await (const [first, rest] of pMapIterable(sources, begin, { concurrency })) {
    if (!first.done) yield first.value;
    yield* rest;
  }
}

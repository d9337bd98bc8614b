const BATCH_ITEMS = 1000;

interface Cursor<T> {
  source: AsyncIterator<T[]>;
  batch: T[];
  next: number;
}

/** Interleaves streams of batches by time. Each keeps its own order, and the earlier stream wins a tie. */
export async function* mergeByTime<T extends { t: number }>(
  streams: readonly AsyncIterable<T[]>[],
): AsyncGenerator<T[]> {
  if (streams.length === 1) return yield* streams[0]!;
  let cursors: Cursor<T>[] = streams.map((stream) => ({ source: stream[Symbol.asyncIterator](), batch: [], next: 0 }));
  const timeOf = ({ batch, next }: Cursor<T>): number => batch[next]!.t;

  for (;;) {
    for (const cursor of cursors) await refill(cursor);
    cursors = cursors.filter(({ batch }) => batch.length > 0);
    if (cursors.length === 0) return;
    const merged: T[] = [];
    for (let isDry = false; !isDry && merged.length < BATCH_ITEMS;) {
      const earliest = cursors.reduce((best, cursor) => (timeOf(cursor) < timeOf(best) ? cursor : best));
      merged.push(earliest.batch[earliest.next++]!);
      isDry = earliest.next === earliest.batch.length;
    }
    yield merged;
  }
}

async function refill<T>(cursor: Cursor<T>): Promise<void> {
  while (cursor.next === cursor.batch.length) {
    const result = await cursor.source.next();
    Object.assign(cursor, { batch: result.done ? [] : result.value, next: 0 });
    if (result.done) return;
  }
}

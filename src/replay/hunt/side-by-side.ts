import { defaultMaxListeners, setMaxListeners } from 'node:events';

/** Works on the items in order, `jobs` at a time. After an error or an abort it starts no more, and lets the others end. */
export async function sideBySide<T>(
  items: readonly T[],
  { jobs, signal }: { jobs: number; signal: AbortSignal },
  work: (item: T, index: number) => Promise<void>,
): Promise<void> {
  // Each job listens for the abort, and Node would warn of a leak.
  setMaxListeners(defaultMaxListeners + jobs, signal);
  let next = 0;
  const errors: unknown[] = [];
  async function worker(): Promise<void> {
    while (next < items.length && !signal.aborted && errors.length === 0) {
      const index = next++;
      await work(items[index]!, index).catch((error: unknown) => errors.push(error));
    }
  }
  await Promise.all(Array.from({ length: Math.min(jobs, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
}

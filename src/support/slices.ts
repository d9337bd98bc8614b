/** Runs work that is written in slices to its end. */
export function finished<T>(work: Generator<unknown, T>): T {
  for (;;) {
    const slice = work.next();
    if (slice.done) return slice.value;
  }
}

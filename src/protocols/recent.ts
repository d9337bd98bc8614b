/** A map that forgets its oldest keys, so that a rule's memory does not grow with the recording. */
export class Recent<K, V> extends Map<K, V> {
  readonly #limit: number;

  constructor(limit: number) {
    super();
    this.#limit = limit;
  }

  override set(key: K, value: V): this {
    super.set(key, value);
    if (this.size <= 2 * this.#limit) return this;
    // In one go, because finding the oldest key gets slower with each one that is deleted.
    for (const oldest of [...this.keys()].slice(0, this.#limit)) this.delete(oldest);
    return this;
  }
}

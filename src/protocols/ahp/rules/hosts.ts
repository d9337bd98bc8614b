// Which connections lead to the same host. One recording may hold several hosts, and each has a root channel.
import type { Tracker, Watcher } from '../../../core/parts/rule.js';

export class Hosts implements Tracker {
  readonly #addresses = new Map<number, string>();

  readonly watcher: Watcher = {
    open: ({ entry }) => {
      if (entry.event === 'open' && typeof entry.url === 'string')
        this.#addresses.set(entry.conn, entry.url.split('?')[0]!);
    },
  };

  /** True unless the recording says otherwise. */
  areSame(conn: number, otherConn: number): boolean {
    const [address, other] = [this.#addresses.get(conn), this.#addresses.get(otherConn)];
    return address === undefined || other === undefined || address === other;
  }
}

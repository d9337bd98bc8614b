// Tells apart the hosts of one recording. Ids, sequence numbers and states mean something only within one of them.
import type { OpenBody } from './entry.js';

/** Who is talking on a connection. */
export interface Peer {
  /** What a person calls this pair of client and host: the recorded name, or else the host's program or address. */
  hop: string;
  /** Counted from 1. All the processes of one agent are one host, since they share its sessions. */
  host: number;
  /** Unique in the recording. It stays the same across connections where the protocol lets a client reconnect. */
  client: string;
}

export class Hosts {
  /** By protocol and address. */
  #known = new Map<string, Omit<Peer, 'client'>>();
  #latest = new Map<string, Omit<Peer, 'client'>>();

  /**
   * A connection leads to the host that has its address: its hop's name, its URL less the query, or its command. With no
   * address it leads to its protocol's latest host. An editor may change an agent's arguments, so a new command leads there
   * too; but if that host is still connected, or the connection has a parent, the command is another hop.
   */
  find(protocol: string, open: OpenBody | undefined, isInUse: (host: number) => boolean): Omit<Peer, 'client'> {
    const { hop, parent, url, command } = open ?? {};
    const place = hop ?? url?.split('?')[0];
    const address = place ?? command?.join(' ');
    const key = `${protocol} ${parent === undefined} ${address}`;
    const latest = this.#latest.get(protocol);
    const continues = (): boolean =>
      parent === undefined && (address === undefined || (place === undefined && !isInUse(latest!.host)));
    const name = place ?? command?.[0]?.split(/[\\/]/).at(-1) ?? '';
    const host = this.#known.get(key) ?? (latest && continues() ? latest : { hop: name, host: this.#known.size + 1 });
    if (address !== undefined || host !== latest) this.#known.set(key, host);
    if (parent === undefined) this.#latest.set(protocol, host);
    return host;
  }

  fork(): Hosts {
    const copy = new Hosts();
    copy.#known = new Map(this.#known);
    copy.#latest = new Map(this.#latest);
    return copy;
  }
}

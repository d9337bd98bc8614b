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

/** These only start the program that is meant. */
const LAUNCHER = /^(env|node|npx|bunx?|deno|pnpm|yarn|uvx?|pipx|python[\d.]*|(ba|z)?sh|cmd|run|dlx|exec)$/i;
const OPTION_OR_SETTING = /^-|^\/c$|^\w+=|\s/;
const VAGUE_NAME = /^(index|main|cli|server|bin|dist|build|lib|src|out|\.*)$/;

/** The name that it was given, or else its address less the query, or its program. */
export function hopName({ hop, url, command }: Omit<OpenBody, 'event'> = {}): string | undefined {
  if (hop !== undefined || !command) return hop ?? url?.split('?')[0];
  const programOf = (word: string): string | undefined =>
    word
      .replace(/(?<=.)@[^\\/]*$|\.([cm]?[jt]s|py|sh|exe|cmd)$/, '')
      .split(/[\\/]/)
      .findLast((part) => !VAGUE_NAME.test(part));
  const names = command
    .filter((word, index) => index === 0 || !OPTION_OR_SETTING.test(word))
    .flatMap((word) => programOf(word) ?? []);
  return names.find((name) => !LAUNCHER.test(name)) ?? names[0];
}

export class Hosts {
  /** By protocol and address. */
  private known = new Map<string, Omit<Peer, 'client'>>();
  private latest = new Map<string, Omit<Peer, 'client'>>();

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
    const latest = this.latest.get(protocol);
    const continues = (): boolean =>
      parent === undefined && (address === undefined || (place === undefined && !isInUse(latest!.host)));
    const name = hopName(open) ?? '';
    const host = this.known.get(key) ?? (latest && continues() ? latest : { hop: name, host: this.known.size + 1 });
    if (address !== undefined || host !== latest) this.known.set(key, host);
    if (parent === undefined) this.latest.set(protocol, host);
    return host;
  }

  fork(): Hosts {
    const copy = new Hosts();
    copy.known = new Map(this.known);
    copy.latest = new Map(this.latest);
    return copy;
  }
}

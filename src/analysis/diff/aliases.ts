// Gives the ids of a recording names that depend only on the order in which they appear.
import { Decoder } from '../../protocols/decoder.js';
import { spokenIn } from '../../core/parts/replay.js';
import type { Recording } from '../../store/recording.js';
import { IdMap } from '../../core/ids.js';
import { ISO_TIME, UUID } from '../../support/patterns.js';

/** What looks generated, wherever it stands: a UUID, a time, or a long run of hex digits. */
const GENERATED = new RegExp(`${UUID.source}|${ISO_TIME.source}|(?<![0-9a-f])[0-9a-f]{24,}`, 'g');
/** The ids of messages only group the chunks, and the order of the chunks says as much. */
const MESSAGE_ID = /("(?:messageId|partId)":")[^"]*/g;

interface Introductions {
  /** Each id with its kind, in the order of their first use. */
  ids: Map<string, string>;
  folders: Set<string | undefined>;
}

/** An id that both recordings have is the same thing in both, wherever it comes. */
export function aliasesFor(first: Recording, second: Recording): [Aliases, Aliases] {
  const [a, b] = [introductionsIn(first), introductionsIn(second)];
  const shared = [...a.ids.keys()].filter((id) => b.ids.has(id));
  return [new Aliases(a, shared), new Aliases(b, shared)];
}

/** A pass of its own, since an id can be mentioned before the frame that introduces it. */
function introductionsIn(recording: Recording): Introductions {
  const decoder = new Decoder();
  const found: Introductions = { ids: new Map(), folders: new Set() };
  for (const entry of recording.entries()) {
    const spoken = spokenIn(decoder.decode(entry));
    if (!spoken) continue;
    const { protocol, facts } = spoken.step;
    const { ids = [], folders = [] } = protocol.replay.particulars(spoken.message, facts.method);
    for (const folder of folders) found.folders.add(folder);
    for (const id of ids)
      if (id && !found.ids.has(id)) found.ids.set(id, /^[\w+-]+:\//.exec(id)?.[0] ?? `${facts.type ?? facts.method}`);
  }
  return found;
}

export class Aliases {
  readonly #ids = new IdMap();

  constructor({ ids, folders }: Introductions, shared: readonly string[]) {
    this.#ids.learn({ folders: [...folders] }, { folders: [...folders].map(() => '/folder') });
    // Each kind is counted apart, because kinds overtake one another.
    const counts = new Map<string, number>();
    for (const id of [...shared, ...ids.keys()]) {
      if (this.#ids.isBound(id)) continue;
      const kind = ids.get(id)!;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      this.#ids.learn({ ids: [id] }, { ids: [`${kind}#${counts.get(kind)}`] });
    }
  }

  id(value: string): string {
    return this.#ids.value(value).replace(GENERATED, '*');
  }

  /** JSON text. */
  text(json: string): string {
    return this.#ids.text(json).replace(GENERATED, '*').replace(MESSAGE_ID, '$1*');
  }
}

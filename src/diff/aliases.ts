// Gives the ids of a recording names that depend only on the order in which they appear.
import { Decoder } from '../protocols/decoder.js';
import { spokenIn } from '../protocols/replay.js';
import type { Recording } from '../recording/recording.js';
import { IdMap } from '../replay/ids.js';
import { ISO_TIME, UUID } from '../support/patterns.js';

/** What looks generated, wherever it stands: a UUID, a time, or a long run of hex digits. */
const GENERATED = new RegExp(`${UUID.source}|${ISO_TIME.source}|(?<![0-9a-f])[0-9a-f]{24,}`, 'g');
/** The ids of messages only group the chunks, and the order of the chunks says as much. */
const MESSAGE_ID = /("(?:messageId|partId)":")[^"]*/g;

export class Aliases {
  readonly #ids = new IdMap();

  /** It reads the whole recording first, since an id can be mentioned before the frame that introduces it. */
  constructor(recording: Recording) {
    const decoder = new Decoder();
    const counts = new Map<string, number>();
    for (const entry of recording.entries()) {
      const spoken = spokenIn(decoder.decode(entry));
      if (!spoken) continue;
      const { protocol, facts } = spoken.step;
      const { ids = [], folders = [] } = protocol.replay.particulars(spoken.message, facts.method);
      this.#ids.learn({ folders }, { folders: folders.map(() => '/(folder)') });
      for (const id of ids) {
        if (!id || this.#ids.isBound(id)) continue;
        // Each kind is counted apart, because kinds overtake one another.
        const kind = /^[\w+-]+:\//.exec(id)?.[0] ?? `${facts.type ?? facts.method}`;
        counts.set(kind, (counts.get(kind) ?? 0) + 1);
        this.#ids.learn({ ids: [id] }, { ids: [`${kind}#${counts.get(kind)}`] });
      }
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

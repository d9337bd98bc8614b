// Gives the ids of a recording names that depend only on the order in which they appear.
import type { Particulars } from '../protocols/replay.js';
import { IdMap } from '../replay/ids.js';
import { ISO_TIME, UUID } from '../support/patterns.js';

/** What looks generated, wherever it stands: a UUID, a time, or a long run of hex digits. */
const GENERATED = new RegExp(`${UUID.source}|${ISO_TIME.source}|(?<![0-9a-f])[0-9a-f]{24,}`, 'g');
/** The ids of messages only group the chunks, and the order of the chunks says as much. */
const MESSAGE_ID = /("(?:messageId|partId)":")[^"]*/g;

export class Aliases {
  readonly #ids = new IdMap();
  #count = 0;
  readonly #folders = new Set<string>();

  learn({ ids = [], folders = [] }: Particulars): void {
    for (const id of ids) {
      if (!id || this.#ids.isBound(id)) continue;
      this.#ids.learn({ ids: [id] }, { ids: [`${/^[\w+-]+:\//.exec(id)?.[0] ?? ''}#${++this.#count}`] });
    }
    for (const folder of folders) {
      if (folder && !this.#folders.has(folder)) this.#ids.learn({ folders: [folder] }, { folders: ['/(folder)'] });
      if (folder) this.#folders.add(folder);
    }
  }

  /** JSON text. */
  text(json: string): string {
    return this.#ids.text(json).replace(GENERATED, '*').replace(MESSAGE_ID, '$1*');
  }
}

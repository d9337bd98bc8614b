// Gives the ids of a recording names that depend only on the order in which they appear.
import type { EntrySource } from '../../core/entry.js';
import { IdMap } from '../../core/ids.js';
import type { Id } from '../../core/step.js';
import { stepsOf } from '../../protocols/index.js';
import { isObject, objectOf, parseJson } from '../../support/json.js';
import { ISO_TIME, UUID } from '../../support/patterns.js';
import { VERBATIM } from '../meaning.js';

const GENERATED = new RegExp(`${UUID.source}|${ISO_TIME.source}`, 'g');
const LONG_HEX = /(?<![0-9a-f])[0-9a-f]{24,}/g;
const ID_KEY = /(^id|Id|_id|ID|channel|resource)$/;
/** The ids of messages only group the chunks, and the order of the chunks says as much. */
const GROUPING_KEY = /^(messageId|partId)$/;

/** An id that both recordings have is the same thing in both, wherever it comes. */
export function aliasesFor(first: EntrySource, second: EntrySource): [Aliases, Aliases] {
  const [a, b] = [idsIn(first), idsIn(second)];
  const shared = [...a].filter(([key, { scope }]) => scope === undefined && b.has(key)).map(([, id]) => id);
  return [new Aliases([...shared, ...a.values()]), new Aliases([...shared, ...b.values()])];
}

/** A pass of its own, since an id can be mentioned before the frame that introduces it. */
function idsIn(recording: EntrySource): Map<string, Id> {
  const found = new Map<string, Id>();
  for (const { ids } of stepsOf(recording.entries()))
    for (const id of ids) if (id.value && id.kind !== 'time') found.set(`${id.scope} ${id.value}`, id);
  return found;
}

export class Aliases {
  readonly #ids = new IdMap();

  constructor(ids: readonly Id[]) {
    // Each kind is counted apart, and within its scope, because kinds and channels overtake one another.
    const counts = new Map<string, number>();
    for (const id of ids) {
      if (this.#ids.isBound(id)) continue;
      const kind = /^[\w+-]+:\//.exec(id.value!)?.[0] ?? id.kind;
      const number = (counts.get(`${id.scope} ${kind}`) ?? 0) + 1;
      counts.set(`${id.scope} ${kind}`, number);
      this.#ids.learn([id], [{ ...id, value: id.kind === 'folder' ? '/folder' : `${kind}#${number}` }]);
    }
  }

  id(value: string): string {
    return this.#ids.value(value).replace(GENERATED, '*');
  }

  /** A value of a channel, with aliases for its ids, and `*` for what else was generated and is nobody's text. */
  of(value: unknown, channel: string | undefined): unknown {
    return masked(objectOf(parseJson(this.#ids.text(JSON.stringify({ channel, value })))).value, '');
  }
}

function masked(value: unknown, key: string): unknown {
  if (VERBATIM.test(key)) return value;
  if (Array.isArray(value)) return value.map((item) => masked(item, key));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, masked(member, name)]));
  if (typeof value !== 'string' || key === 'text' || key === 'content' || /\s/.test(value)) return value;
  return GROUPING_KEY.test(key)
    ? '*'
    : (ID_KEY.test(key) ? value.replace(LONG_HEX, '*') : value).replace(GENERATED, '*');
}

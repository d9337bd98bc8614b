// Says what the protocols' schemas define at a place in a message. A member's name alone may be a user's own.
import type { Vocabulary } from '../../core/parts/sharing.js';
import type { JsonPath } from '../../support/json-text.js';
import { obtain } from '../../support/maps.js';

export class SchemaPositions {
  /** By shape and key. Where two protocols have a method or a shape of the same name, it can be either. */
  readonly #members = new Map<string, Map<string, string[]>>();
  readonly #freeForm: ReadonlySet<string>;

  constructor(vocabularies: readonly Vocabulary[], freeForm: ReadonlySet<string>) {
    this.#freeForm = freeForm;
    for (const [shape, members] of vocabularies.flatMap(({ shapes }) => Object.entries(shapes))) {
      const known = obtain(this.#members, shape, () => new Map<string, string[]>());
      for (const [key, kinds] of Object.entries(members)) obtain(known, key, () => []).push(...kinds.split(' '));
    }
  }

  /** All the alternatives of a union are followed at once. */
  kindsAt(method: string | undefined, path: JsonPath): ReadonlySet<string> {
    let kinds = new Set(['@', `@${method ?? ''}`]);
    for (const key of path) {
      if (typeof key === 'number') continue;
      if (kinds.size === 0 || this.#freeForm.has(key)) return new Set();
      const members = Array.from(kinds, (shape) => this.#members.get(shape));
      kinds = new Set(members.flatMap((known) => known?.get(key) ?? known?.get('*') ?? []));
    }
    return kinds;
  }
}

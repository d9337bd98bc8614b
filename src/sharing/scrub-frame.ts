// Scrubs one frame's text. It keeps what a protocol's vocabulary lists and replaces everything else.
import { PROTOCOLS, protocolNamed } from '../protocols/index.js';
import type { ProtocolName } from '../protocols/protocol.js';
import type { Vocabulary } from '../protocols/sharing.js';
import { rewriteTokens, tokenText, type JsonPath } from '../support/json-text.js';
import { parseJson } from '../support/json.js';
import { obtain } from '../support/maps.js';
import { filler, StandIns } from './stand-ins.js';

const setOf = (...lists: string[]): Set<string> => new Set(lists.flatMap((list) => list.match(/\S+/g) ?? []));
const VOCABULARIES = PROTOCOLS.map(({ sharing }) => sharing.vocabulary);
/** From every protocol, so that a frame comes out the same before and after its connection is recognised. */
const shared = (list: Exclude<keyof Vocabulary, 'words'>): Set<string> =>
  setOf(...VOCABULARIES.map((own) => own[list]));

const VERSION_KEY = /^(version|protocolVersions?)$/;
const VERSION = /^\d{1,4}(\.\d{1,4}){0,2}$/;
const TIME_KEY = /At$|^timestamp$/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/;
/** Such an id may be a number that a peer sent back as a string, which is a finding. */
const COUNTED_ID = /^\d{1,9}$/;

export class FrameScrubber {
  readonly #keys = shared('keys');
  readonly #numbers = shared('numbers');
  readonly #freeForm = shared('freeForm');
  readonly #words = new Map<string, Set<string>>();
  readonly #own = new Map<ProtocolName | undefined, { streamed: Set<string>; requestIds: Set<string> }>();
  readonly standIns: StandIns;

  constructor() {
    for (const [key, list] of VOCABULARIES.flatMap(({ words }) => Object.entries(words))) {
      this.#words.set(key, setOf(list, ...(this.#words.get(key) ?? [])));
    }
    const reserved = [...this.#keys, ...[...this.#words.values()].flatMap((words) => [...words])];
    this.standIns = new StandIns({ reserved, schemes: shared('schemes'), segments: shared('segments') });
  }

  /** JSON stays JSON, and anything else stays not JSON. `chosen` has stand-ins for streamed texts, in place of filler. */
  frame(text: string, protocol: ProtocolName | undefined, chosen?: ReadonlyMap<string, string>): string {
    if (parseJson(text) !== undefined) return this.#json(text, protocol, chosen);
    // Noise around a good frame is another finding than noise alone.
    const [start, end] = [text.indexOf('{"'), text.lastIndexOf('}') + 1];
    const inner = text.slice(start, end);
    if (start === -1 || parseJson(inner) === undefined) return noise(text);
    return noise(text.slice(0, start)) + this.#json(inner, protocol) + noise(text.slice(end));
  }

  #json(text: string, protocol: ProtocolName | undefined, chosen?: ReadonlyMap<string, string>): string {
    const { streamed, requestIds } = obtain(this.#own, protocol, () => {
      const { vocabulary } = protocolNamed(protocol).sharing;
      return { streamed: setOf(vocabulary.streamed), requestIds: setOf(vocabulary.requestIds) };
    });
    // The depth of the outermost key that is unknown or free-form, while we are under one.
    let foreignFrom = Infinity;

    return rewriteTokens(text, (token, path, isKey) => {
      const value = tokenText(token);
      if (isKey) {
        const isKnown = this.#keys.has(value!);
        if (path.length <= foreignFrom) foreignFrom = isKnown && !this.#freeForm.has(value!) ? Infinity : path.length;
        return isKnown ? undefined : JSON.stringify(this.standIns.text(value!));
      }
      if (path.length < foreignFrom) foreignFrom = Infinity;
      const isForeign = foreignFrom !== Infinity;
      const key = keyOf(path);
      if (value === undefined) {
        const isKept = /^[tfn]/.test(token) || (!isForeign && this.#numbers.has(key));
        return isKept ? undefined : this.standIns.number(token);
      }
      if (streamed.has(key)) return JSON.stringify(chosen?.get(value) ?? filler(value));
      const isRequestId = path.length === 1 ? key === 'id' : path.length === 2 && requestIds.has(key);
      const isKept =
        this.#words.get(key)?.has(value) ||
        (!isForeign && (isRequestId ? COUNTED_ID.test(value) : isTimeOrVersion(key, value)));
      return isKept ? undefined : JSON.stringify(this.standIns.text(value));
    });
  }
}

/** The key of a member, or of the list that an item is in. */
function keyOf(path: JsonPath): string {
  const key = typeof path.at(-1) === 'number' ? path.at(-2) : path.at(-1);
  return typeof key === 'string' ? key : '';
}

function isTimeOrVersion(key: string, value: string): boolean {
  return (TIME_KEY.test(key) && TIME.test(value)) || (VERSION_KEY.test(key) && VERSION.test(value));
}

/** A blank frame stays blank, one that was cut short keeps its brace, and an escape sequence keeps its ends. */
function noise(text: string): string {
  if (text.trim() === '') return text;
  return text.replace(
    /(^\{|\u001b[[\]]?|\u0007|\r)|[^\u001b\u0007\r]+/g,
    (run, control?: string) => control ?? filler(run),
  );
}

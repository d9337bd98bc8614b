// Scrubs one frame's text. It keeps what a protocol's vocabulary lists and replaces everything else.
import type { Vocabulary } from '../../core/parts/sharing.js';
import type { Facts } from '../../core/step.js';
import { protocolNamed, PROTOCOLS } from '../../protocols/index.js';
import { rewriteTokens, tokenText, type JsonPath } from '../../support/json-text.js';
import { objectOf, parseJson, stringOf } from '../../support/json.js';
import { obtain } from '../../support/maps.js';
import { FrameTemplate } from './frame-template.js';
import { SchemaPositions } from './scrub-positions.js';
import { filler, StandIns } from './stand-ins.js';

const setOf = (...lists: string[]): Set<string> => new Set(lists.flatMap((list) => list.match(/\S+/g) ?? []));
const vocabularies = (): Vocabulary[] => PROTOCOLS.map(({ sharing }) => sharing.vocabulary);
/** The lists of all protocols are joined, so that a frame comes out the same before and after its connection is recognised. */
const shared = (list: Exclude<keyof Vocabulary, 'words' | 'shapes'>): Set<string> =>
  setOf(...vocabularies().map((own) => own[list]));

const VERSION = /^\d{1,4}(\.\d{1,4}){0,2}$/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/;
/** An id of digits is kept, because a rule reports a peer that sends a numeric id back as a string. */
const COUNTED_ID = /^\d{1,9}$/;
const [MOST_TEMPLATES, LONGEST_TEMPLATE] = [500, 2000];

/** A response has the method of its request. */
export type Origin = Pick<Facts, 'protocol' | 'method' | 'channel'>;

export class FrameScrubber {
  readonly #keys = shared('keys');
  readonly #positions = new SchemaPositions(vocabularies(), shared('freeForm'));
  readonly #words = new Map<string, Set<string>>();
  readonly #own = new Map<string | undefined, { streamed: Set<string>; requestIds: Set<string> }>();
  /** By channel: that of its last frame. */
  readonly #templates = new Map<string | undefined, { origin: Origin; template: FrameTemplate }>();
  readonly standIns: StandIns;

  constructor() {
    for (const [key, list] of vocabularies().flatMap(({ words }) => Object.entries(words))) {
      this.#words.set(key, setOf(list, ...(this.#words.get(key) ?? [])));
    }
    const reserved = [...this.#keys, ...[...this.#words.values()].flatMap((words) => [...words])];
    this.standIns = new StandIns({ reserved, schemes: shared('schemes'), segments: shared('segments') });
  }

  /** The name of a hop, which stays if it is that of a known program. */
  hop(name: string): string {
    return ['hop', 'name'].some((key) => this.#words.get(key)?.has(name)) ? name : this.standIns.text(name);
  }

  /** JSON stays JSON, and anything else stays not JSON. `chosen` has stand-ins for streamed texts, in place of filler. */
  frame(text: string, { protocol, method }: Origin, chosen?: ReadonlyMap<string, string>): string {
    const json = parseJson(text);
    if (json !== undefined)
      return this.json(text, { protocol, method: stringOf(objectOf(json).method) ?? method }, chosen);
    // JSON inside other text stays JSON, because that gives a different finding than text alone.
    const [start, end] = [text.indexOf('{"'), text.lastIndexOf('}') + 1];
    const inner = text.slice(start, end);
    if (start === -1 || parseJson(inner) === undefined) return noise(text);
    return noise(text.slice(0, start)) + this.frame(inner, { protocol }) + noise(text.slice(end));
  }

  /** For a text that is known to be JSON. `origin` has its own method, if it has one. */
  json(text: string, origin: Origin, chosen?: ReadonlyMap<string, string>): string {
    const { protocol, method, channel } = origin;
    const standInFor = (value: string): string =>
      chosen?.has(value) ? JSON.stringify(chosen.get(value)) : `"${filler(value)}"`;
    const last = this.#templates.get(channel);
    const isAlike = last && last.origin.protocol === protocol && last.origin.method === method;
    const filled = isAlike && last.template.fill(text, (token) => standInFor(tokenText(token)!));
    if (filled) return filled;

    const { streamed, requestIds } = obtain(this.#own, protocol, () => {
      const { vocabulary } = protocolNamed(protocol).sharing;
      return { streamed: setOf(vocabulary.streamed), requestIds: setOf(vocabulary.requestIds) };
    });
    const template = new FrameTemplate(text);
    if (this.#templates.size === MOST_TEMPLATES) this.#templates.clear();
    if (text.length <= LONGEST_TEMPLATE) this.#templates.set(channel, { origin, template });

    return rewriteTokens(text, (token, path, isKey, at) => {
      const replaced = (replacement: string): string => (template.addReplaced(token, at, replacement), replacement);
      const varying = (replacement: string): string => (template.addVarying(token, at), replacement);
      const value = tokenText(token);
      if (isKey) return this.#keys.has(value!) ? undefined : replaced(JSON.stringify(this.standIns.text(value!)));
      const key = keyOf(path);
      const isDefinedAs = (kind: string): boolean => this.#positions.kindsAt(method, path).has(kind);
      if (value === undefined && /^[tfn]/.test(token)) return undefined;
      if (value === undefined) return isDefinedAs('#number') ? varying(token) : replaced(this.standIns.number(token));
      if (streamed.has(key)) return varying(standInFor(value));
      const isRequestId = path.length === 1 ? key === 'id' : path.length === 2 && requestIds.has(key);
      const isKept =
        this.#words.get(key)?.has(value) ||
        (isRequestId && COUNTED_ID.test(value) && isDefinedAs('#number')) ||
        (TIME.test(value) && isDefinedAs('#time')) ||
        (VERSION.test(value) && isDefinedAs('#version'));
      return isKept ? undefined : replaced(JSON.stringify(this.standIns.text(value)));
    });
  }
}

/** The key of a member, or of the list that an item is in. */
function keyOf(path: JsonPath): string {
  const key = typeof path.at(-1) === 'number' ? path.at(-2) : path.at(-1);
  return typeof key === 'string' ? key : '';
}

/** A blank frame stays blank, one that was cut short keeps its brace, and an escape sequence keeps its ends. */
function noise(text: string): string {
  if (text.trim() === '') return text;
  return text.replace(
    /(^\{|\u001b[[\]]?|\u0007|\r)|[^\u001b\u0007\r]+/g,
    (run, control?: string) => control ?? filler(run),
  );
}

// Works out from the first messages of a log what holds for all of it: its shape, its marks, and whose side it has.
import { opposite, senderOf, type Direction } from '../../core/entry.js';
import { isResponse, type Message, type RpcId } from '../../core/message.js';
import { clip } from '../../support/display.js';
import { parseJson } from '../../support/json.js';
import { DirectionMarks } from './directions.js';
import { isHandshake } from './rebuilt.js';
import { FENCE, FRAMED, type ScannedItem } from './scanner.js';
import { NotALogError } from './source.js';
import type { LogTime } from './times.js';

export interface ParsedItem extends ScannedItem {
  /** One, or those of a batch. Of a message that was cut short, only the outline is known. */
  messages: { message: Message; settled: Direction | undefined }[];
}

export class LogSurvey {
  readonly marks = new DirectionMarks();
  /** The time of the first message that has one. */
  readonly start: LogTime | undefined;
  /** One line for the user. */
  readonly description: string;
  /** The direction of every message so far, in a log of one side. */
  only: Direction | undefined;
  readonly #shape: string | undefined;
  readonly #isStrict: boolean;
  readonly #isFenced: boolean;

  /** `isGrowing` says that the other side may just not have spoken yet. */
  constructor(path: string, items: readonly ParsedItem[], isGrowing: boolean) {
    const candidates = items.filter(({ kind }) => kind !== 'other');
    if (candidates.length === 0) throw new NotALogError(path, whatItIs(items));
    const strict = candidates.filter(({ isLoose }) => !isLoose);
    this.#isStrict = strict.some(({ kind }) => kind === 'message');
    this.#shape = commonestShape(this.#isStrict ? strict : candidates);
    this.#isFenced = items.some(({ kind, text }) => kind === 'other' && FENCE.test(text));
    const frames = candidates.filter((item) => this.isFrame(item));
    this.start = frames.find(({ time }) => time)?.time;

    for (const frame of frames) this.learn(frame);
    const { totals } = this.marks;
    if (totals.c2s === 0 || totals.s2c === 0)
      for (const [{ marks }, dir] of exchangesIn(frames)) this.marks.learn(marks, dir);
    const mayLackSide =
      !frames[0]!.dir && !(isGrowing && frames.every(({ messages }) => messages[0]?.message.kind === 'request'));
    if (mayLackSide && totals.c2s > 0 !== totals.s2c > 0) this.only = totals.c2s > 0 ? 'c2s' : 's2c';

    const what =
      this.isCapturedStream && !this.#shape ? 'a captured stdout' : clip(this.#shape ?? 'JSON-RPC messages', 100);
    const side = this.only ? `; it has only the ${senderOf(this.only)}'s side` : '';
    this.description = `read ${path} as ${what}${this.#isFenced ? ' in Markdown' : ''}, ${this.start ? 'with' : 'without'} times${side}`;
  }

  /** Every line of it went over the wire. */
  get isCapturedStream(): boolean {
    return this.only === 's2c' && (this.#shape === undefined || this.#shape === FRAMED) && !this.#isFenced;
  }

  /** Among proper messages, an object with no `jsonrpc` member must be wrapped as they are, and be more than a `method`. */
  isFrame({ kind, isLoose, shape, messages: [first] }: ParsedItem): boolean {
    if (kind === 'other' || !isLoose || !this.#isStrict) return kind !== 'other';
    return shape === this.#shape && (first?.settled ?? first?.message.id) !== undefined;
  }

  learn({ marks, dir, messages: [first] }: ParsedItem): void {
    const known = dir === 'stderr' ? undefined : (dir ?? first?.settled);
    if (!known) return;
    this.marks.learn(marks, known);
    if (known !== this.only) this.only = undefined;
  }
}

/**
 * The directions that show both sides where no method does: those of requests and their responses. Both sides count their
 * own ids, so in a log of one side a response can seem to answer a request. It takes a handshake that is answered at
 * once, or else a log in which no response lacks its request.
 */
function exchangesIn(frames: readonly ParsedItem[]): [ParsedItem, Direction][] {
  const open = new Map<RpcId, { item: ParsedItem; dir: Direction | undefined; isOpening: boolean }>();
  const found: [ParsedItem, Direction][] = [];
  for (const [index, item] of frames.entries()) {
    const { message, settled } = item.messages[0] ?? {};
    if (message?.kind === 'request') {
      const dir = settled ?? (index === 0 ? 'c2s' : undefined);
      open.set(message.id, { item, dir, isOpening: isHandshake(message) });
    }
    if (!message || !isResponse(message) || message.id === null) continue;
    const request = open.get(message.id);
    if (!request || (settled && settled === request.dir)) return [];
    open.delete(message.id);
    if (!request.dir) continue;
    if (request.isOpening && frames[index - 1] !== request.item && message.kind !== 'error' && !settled) return [];
    found.push([request.item, request.dir], [item, opposite(request.dir)]);
    if (request.isOpening) break;
  }
  return found;
}

function commonestShape(frames: readonly ParsedItem[]): string | undefined {
  const counts = new Map<string | undefined, number>();
  for (const { shape } of frames) counts.set(shape, (counts.get(shape) ?? 0) + 1);
  // One message with a prefix does not make the others any less bare.
  return [...counts].sort((a, b) => b[1] - a[1] || (a[0] === undefined ? -1 : 1))[0]![0];
}

function whatItIs(items: readonly ParsedItem[]): string {
  if (items.length === 0) return 'empty';
  if (items.some(({ text }) => text.includes('\0'))) return 'binary data';
  const isJson = items.every(({ text }) => /^[{["]/.test(text) && parseJson(text.replace(/,$/, '')) !== undefined);
  return `${isJson ? 'JSON' : 'text'} with no JSON-RPC message in it`;
}

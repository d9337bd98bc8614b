// Turns the lines of any log into messages and other lines.
//
// An object that is still open at the end of its line is held for as long as the next lines can continue it. If it never
// closes, it is either a message that was cut short, or a broken document, whose lines are then searched again without its
// opening brace. That happens at most `RETRIES` times to any line, so the work stays linear.
import { containerEnd, stringEnd } from '../../support/json-text.js';
import { isObject, parseJson } from '../../support/json.js';
import { badLine, LINE_LIMIT_BYTES, tooLong, type FileRecord } from './records.js';
import { aroundText, NO_SURROUNDINGS } from './surroundings.js';
import { messagesIn, messagesInText, otherItem, startsAsMessage, withPlainSpaces, type LogItem } from './wrapping.js';

export interface ScannedItem extends LogItem {
  /** The line on which it starts. */
  record: FileRecord;
  /** It is the only message on that one line. */
  isAlone: boolean;
}

interface Held {
  records: FileRecord[];
  /** Where the object opens in the first of them. */
  start: number;
  /** The brackets that are open. */
  open: string[];
  chars: number;
}

export const FRAMED = 'messages with Content-Length headers';
export const FENCE = /^(```|~~~)/;

const RETRIES = 3;
/** The punctuation of an array and the headers of framing say nothing. */
const LAYOUT = /^([[\]{},\s]*|content-(length|type):.*)$/i;
/** A line of pretty-printed JSON, or what a person wrote in place of some. */
const CONTINUATION = /^("|[}\]]|\[\s*($|["{[\]])|\[[\d\s,.-]*\],?$|(-?\d[\d.e+-]*|true|false|null),?$|\.\.\.|…|\/\/)/i;

export class Scanner {
  #held: Held | undefined;
  /** The line before, if it was text: some loggers put the time and direction above a message. */
  #heading = '';
  #isFirst = true;
  #isFramed = false;

  constructor(private readonly retries = RETRIES) {}

  push(record: FileRecord): ScannedItem[] {
    if (this.#held) return this.#continue(this.#held, record);
    const { text, value } = record;
    const start = value === undefined ? unclosedObjectIn(text) : undefined;
    if (start === undefined) return this.#scan(record, false);
    this.#held = { records: [record], start, open: followBrackets([], text.slice(start)), chars: text.length };
    return [];
  }

  end(): ScannedItem[] {
    return this.#held ? this.#release(this.#held) : [];
  }

  #continue(held: Held, record: FileRecord): ScannedItem[] {
    const before = held.records.at(-1)!.text.at(-1)!;
    const expectsValue = before === ':' || (held.open.at(-1) === '[' && '[,'.includes(before));
    if (!(record.text.startsWith('{') ? expectsValue : CONTINUATION.test(record.text)))
      return [...this.#release(held), ...this.push(record)];
    held.records.push(record);
    held.chars += record.text.length;
    if (held.chars > LINE_LIMIT_BYTES) throw tooLong(held.records[0]!);
    return followBrackets(held.open, record.text).length > 0 ? [] : this.#release(held);
  }

  #release({ records, start }: Held): ScannedItem[] {
    this.#held = undefined;
    const first = records[0]!;
    const text = records.map((record) => record.text).join('');
    const json = text.slice(start, containerEnd(text, start));
    if (
      startsAsMessage(json) ||
      this.retries === 0 ||
      (json.endsWith('}') && parseJson(withPlainSpaces(json)) !== undefined)
    ) {
      const [isUtf8, isOpen] = [records.every((record) => record.isUtf8), records.at(-1)!.isOpen];
      return this.#scan({ ...first, text, isUtf8, isOpen }, records.length > 1);
    }
    const inner = new Scanner(this.retries - 1);
    const opened = { ...first, text: `${first.text.slice(0, start)} ${first.text.slice(start + 1)}`.trim() };
    return [...records.with(0, opened).flatMap((record) => inner.push(record)), ...inner.end()];
  }

  #scan(record: FileRecord, isJoined: boolean): ScannedItem[] {
    const { text, value } = record;
    const items = this.#messagesIn(record, isJoined);
    this.#isFirst = false;
    if (items.length === 0 && LAYOUT.test(text)) {
      this.#isFramed ||= /^content-length/i.test(text);
      return [];
    }
    if (!FENCE.test(text)) this.#heading = items.length === 0 && value === undefined && !isJoined ? text : '';
    const shape = this.#isFramed ? FRAMED : isJoined ? 'pretty-printed messages' : undefined;
    this.#isFramed = false;
    if (items.length === 0) return [Object.assign(otherItem(value, text), { record, isAlone: true })];
    const isAlone = items.length === 1 && !isJoined && !Array.isArray(value);
    for (const item of items) item.shape ??= shape;
    return items.map((item) => Object.assign(item, { record, isAlone }));
  }

  #messagesIn(record: FileRecord, isJoined: boolean): LogItem[] {
    const { text, value } = record;
    // An array of messages is a batch, unless it is the document itself.
    if (!this.#isFirst && isBatch(value)) return [{ kind: 'message', text, marks: [] }];
    // A label such as `Params:` has neither time nor direction, which are then on the line above.
    const isBare = /^((params|result|data|body|payload):\s*)?(\{|\[\s*\{)/i.test(text);
    const around = this.#heading !== '' && isBare ? aroundText(this.#heading) : NO_SURROUNDINGS;
    try {
      return value === undefined ? messagesInText(text, around, !isJoined) : messagesIn(value, around, text);
    } catch (error) {
      throw error instanceof RangeError ? badLine(record, 'this is nested too deep') : error;
    }
  }
}

function isBatch(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0 && value.every((item) => isObject(item) && item.jsonrpc === '2.0');
}

/** Where an object starts that the next line may go on with. */
function unclosedObjectIn(text: string): number | undefined {
  if (!'{[,'.includes(text.at(-1)!)) return undefined;
  const opener = /\{\s*("|$)/g;
  for (let match; (match = opener.exec(text));) {
    opener.lastIndex = containerEnd(text, match.index);
    if (opener.lastIndex === text.length) return match.index;
  }
  return undefined;
}

/** Updates the brackets that are open with those of a line. No JSON string spans lines. */
function followBrackets(open: string[], text: string): string[] {
  for (let at = 0; at < text.length; at++) {
    const char = text[at]!;
    if (char === '"') at = stringEnd(text, at) - 1;
    else if (char === '{' || char === '[') open.push(char);
    else if (char === '}' || char === ']') open.pop();
  }
  return open;
}

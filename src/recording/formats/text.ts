// agent-tape's own text format: one entry per line.
import { createReadStream } from 'node:fs';
import { safeJson } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { isObject, parseJson } from '../../support/json.js';
import { LineSplitter } from '../../wire/lines.js';
import { contentOf, type Draft, type Entry } from '../entry.js';
import { DIRECTIONS } from '../schema.js';

export function textLine(entry: Entry): string {
  const exactAsBase64 = entry.dir && entry.base64 !== undefined;
  return safeJson({ ...entry, n: undefined, ...(exactAsBase64 && { line: undefined }) });
}

export async function* readText(path: string): AsyncGenerator<Draft[]> {
  const splitter = new LineSplitter();
  let number = 0;
  const draftsOf = (bytes: Buffer): Draft[] => {
    number++;
    const text = bytes.toString().trim();
    if (text === '') return [];
    const draft = draftOf(parseJson(text));
    if (!draft) throw new UserError(`${path} is not a recording: line ${number} is not an entry`);
    return [draft];
  };
  for await (const chunk of createReadStream(path)) yield splitter.push(chunk as Buffer).flatMap(draftsOf);
  const rest = splitter.end();
  if (rest) yield draftsOf(rest);
}

function draftOf(value: unknown): Draft | undefined {
  if (!isObject(value) || typeof value.t !== 'number' || !Number.isSafeInteger(value.conn)) return undefined;
  const { n: _number, ...draft } = value;
  if (typeof value.event === 'string') return draft as unknown as Draft;
  if (!DIRECTIONS.some((dir) => dir === value.dir)) return undefined;
  if (typeof value.base64 === 'string') Object.assign(draft, contentOf(Buffer.from(value.base64, 'base64')));
  return typeof draft.line === 'string' ? (draft as unknown as Draft) : undefined;
}

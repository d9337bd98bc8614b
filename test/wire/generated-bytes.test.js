import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ContentLengthReader } from '../../src/wire/framing.js';
import { eventReader } from '../../src/wire/http/events.js';
import { damagedText, fuzz, inChunks } from '../support/generated.js';

const size = fc.integer({ min: 1, max: 30 });

function framesOf(chunks) {
  const reader = new ContentLengthReader();
  return [...Array.from(chunks, (chunk) => reader.push(chunk)).flat(), ...reader.end()];
}

function eventsOf(chunks) {
  const heard = [];
  const reader = eventReader({ frame: (data) => heard.push(data) });
  for (const chunk of chunks) reader.push(chunk);
  reader.end();
  return heard;
}

test.each([
  [
    'Content-Length frames',
    framesOf,
    'Content-Type: a\r\nContent-Length: 7\r\n\r\n{"a":1}',
    ['0', '-', '9'.repeat(20)],
  ],
  ['events', eventsOf, 'event: a\r\nid: 1\ndata: {"a":\rdata:1}\n\n:\n\n', ['data', 'retry: x', '\ufeff']],
])('damaged %s are read the same wherever the chunks end', (_name, read, message, pieces) =>
  fuzz(300, damagedText(fc.constant(message.repeat(5)), [...pieces, ...'\r\n: \0é']), size, async (text, bytes) => {
    const stream = Buffer.from(text);
    expect(JSON.stringify(read(inChunks(stream, bytes)))).toBe(JSON.stringify(read([stream])));
  }),
);

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventOf, eventReader, KEEP_ALIVE } from '../../../src/wire/http/events.js';
import { check } from '../../support/properties.js';

test('however a stream of events is cut, it gives back the bytes of its frames', () => {
  const frame = fc
    .array(fc.constantFrom(0x0a, 0x20, 0x3a, 0x64, 0xef, 0xbb, 0xbf, 0xff, 0))
    .map((bytes) => Buffer.from(bytes));
  check(fc.array(frame), fc.integer({ min: 1, max: 20 }), (frames, size) => {
    const bytes = Buffer.concat(frames.flatMap((data) => [eventOf(data), KEEP_ALIVE]));
    const heard = [];
    const reader = eventReader({ frame: (data) => heard.push(data) });
    for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
    reader.end();
    expect(heard).toEqual(frames);
  });
});

test('an event with no end is refused once it is over the limit', () => {
  let refusals = 0;
  const reader = eventReader({ tooLarge: () => refusals++ });
  const chunk = Buffer.alloc(1024 * 1024, 'x');
  reader.push(Buffer.from('data: '));
  for (let count = 0; count < 128; count++) reader.push(chunk);
  expect(refusals).toBe(0);
  for (const more of [chunk, chunk]) reader.push(more);
  expect(refusals).toBe(1);
});

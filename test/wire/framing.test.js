// Properties of the code that cuts bytes into frames, and that edits frames as text.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WindowSender } from '../../src/protocols/ahp/replay/window.js';
import { bytesOf } from '../../src/core/entry.js';
import { BatchPacker, BatchUnpacker } from '../../src/proxy/recorder/batch.js';
import { IdMap } from '../../src/core/ids.js';
import { rewriteTokens, tokenText } from '../../src/support/json-text.js';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const anyText = fc.string({ unit: 'binary', maxLength: 300 });

test('however a stream is cut into chunks and batches, its lines add up to its bytes', () => {
  const chunk = fc
    .array(fc.constantFrom(0x0a, 0x0d, 0x7b, 0xe2, 0x80, 0xa8, 0xff, 0))
    .map((bytes) => Buffer.from(bytes));
  check(fc.array(fc.tuple(chunk, fc.boolean())), (chunks) => {
    const [unpacker, drafts] = [new BatchUnpacker(), []];
    const flush = () => drafts.push(...unpacker.unpack(packer.take() ?? Buffer.alloc(0)));
    const packer = new BatchPacker(flush);
    for (const [data, endsBatch] of chunks) {
      packer.addFrame(0, 1, 's2c', { data, shape: 'chunk' }, false);
      if (endsBatch) flush();
    }
    packer.addEvent(0, 1, { event: 'close' });
    flush();
    const frames = drafts.filter(({ dir }) => dir);
    expect(frames.some((frame) => bytesOf(frame).includes(0x0a))).toBe(false);
    const joined = frames.flatMap((frame) => [bytesOf(frame), Buffer.from(frame.unterminated ? '' : '\n')]);
    expect(Buffer.concat(joined)).toEqual(Buffer.concat(chunks.map(([data]) => data)));
  });
});

test('a window delivers every message whole and in order, within its limits', () => {
  check(
    fc.array(anyText, { maxLength: 8 }),
    fc.integer({ min: 1, max: 3000 }),
    fc.integer({ min: 250, max: 1000 }),
    (texts, windowBytes, frameBytes) => {
      const messages = texts.map((text) => JSON.stringify({ text }));
      const [received, pieces] = [[], []];
      let [sent, credited] = [0, 0];
      const sender = new WindowSender('c', { windowBytes, frameBytes }, (frame) => {
        expect([sent - credited < windowBytes, frame.length * 2 <= frameBytes]).toEqual([true, true]);
        sent += frame.length * 2;
        const { data = frame, final = true } = JSON.parse(frame).params ?? {};
        expect(data.isWellFormed()).toBe(true);
        pieces.push(data);
        if (final) received.push(pieces.splice(0).join(''));
      });
      for (const message of messages) sender.send(message);
      while (sender.backlog > 0) sender.credit((credited = sent));
      expect(received).toEqual(messages);
    },
  );
});

test('the token scanner gives every scalar of any JSON its path', () => {
  check(fc.jsonValue(), fc.constantFrom(undefined, 2), (value, indent) => {
    const text = JSON.stringify(value, undefined, indent);
    const copy = rewriteTokens(text, (token, path, isKey) => {
      if (isKey) expect(tokenText(token)).toBe(path.at(-1));
      else expect(path.reduce((holder, place) => holder[place], JSON.parse(text))).toEqual(JSON.parse(token));
    });
    expect(copy).toBe(text);
  });
});

test('the token scanner ends on any text', () => {
  check(
    fc.string({ unit: fc.constantFrom(...'{}[]",:\\ a1') }),
    (text) => rewriteTokens(text, (token) => token) === text,
  );
});

test("a short id is replaced where an id stands, and never in someone's text", () => {
  check(anyText, anyText.filter(Boolean), (text, live) => {
    const ids = new IdMap();
    ids.learn({ ids: ['t1'] }, { ids: [live] });
    const frame = (turnId) => ({ turnId, content: `t1 "turnId":"t1" ${text}`, n: 1 });
    for (let again = 0; again < 2; again++)
      expect(JSON.parse(ids.text(JSON.stringify(frame('t1'))))).toEqual(frame(live));
  });
});

test('a folder is replaced in paths, commands and URIs, and not inside another name', () => {
  const ids = new IdMap();
  ids.learn({ folders: ['/rec/ws'] }, { folders: ['/my proj'] });
  const recorded = ['/rec/ws/a.ts', 'ls /rec/ws && cd "/rec/ws"', 'file:///rec/ws/a.ts', '/rec/ws2', '/old/rec/ws'];
  expect(JSON.parse(ids.text(JSON.stringify(recorded)))).toEqual([
    '/my proj/a.ts',
    'ls /my proj && cd "/my proj"',
    'file:///my%20proj/a.ts',
    '/rec/ws2',
    '/old/rec/ws',
  ]);
});

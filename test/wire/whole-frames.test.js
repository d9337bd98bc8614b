import { EventEmitter } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFrames } from '../../src/wire/stdio.js';
import { runs } from '../support/slow.js';

test('no byte is lost or doubled, and no whole frame is half a line, wherever the reading changes', () => {
  const piece = fc.oneof(fc.boolean(), fc.string({ unit: fc.constantFrom('a', 'b', '\n'), minLength: 1 }));
  const check = fc.property(fc.array(piece), (pieces) => {
    const stream = new EventEmitter();
    let passed = '';
    const needWholeFrames = readFrames(stream, 'chunks', {
      frame({ data, shape }) {
        if (!shape) expect(passed).toMatch(/^$|\n$/);
        passed += shape ? data : `${data}\n`;
      },
      end() {},
    });
    for (const item of pieces) {
      if (typeof item === 'boolean') void needWholeFrames(item);
      else stream.emit('data', Buffer.from(item));
    }
    stream.emit('end');
    expect(passed).toBe(pieces.filter((item) => typeof item === 'string').join(''));
  });
  fc.assert(check, { seed: 17, numRuns: runs(300) });
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sender } from 'ws';
import { Burst, LONGEST_IN_BURST } from '../../src/wire/burst.js';

test('a burst has the bytes that ws would send', () => {
  const length = fc.oneof(fc.constantFrom(0, 125, 126, 127, LONGEST_IN_BURST), fc.nat(LONGEST_IN_BURST));
  const messages = fc.array(fc.tuple(length, fc.boolean()), { maxLength: 80, size: 'max' });
  fc.assert(
    fc.property(messages, (shapes) => {
      const [written, expected] = [[], []];
      const burst = new Burst((bytes) => written.push(bytes));
      shapes.forEach(([bytes, isBinary], index) => {
        const data = Buffer.alloc(bytes, index);
        burst.add(data, isBinary);
        expected.push(...Sender.frame(data, { fin: true, opcode: isBinary ? 2 : 1 }));
      });
      burst.flush();
      expect(Buffer.concat(written).equals(Buffer.concat(expected))).toBe(true);
    }),
    { seed: 1, numRuns: 30 },
  );
});

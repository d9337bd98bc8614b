import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countingIn, newCounter } from '../../../src/proxy/control/shared-count.js';
import { usePrivateSockets } from '../../support/control.js';

usePrivateSockets();

test('each number is taken once, in any order of takers, and nothing is left', () => {
  const check = fc.property(fc.integer({ min: 1, max: 6 }), fc.array(fc.nat(2), { minLength: 8 }), (last, takers) => {
    const name = newCounter('r');
    const counts = [0, 1, 2].map(() => countingIn(name, last));
    expect(takers.map((taker) => counts[taker]())).toEqual(takers.map((_, at) => (at < last ? at + 1 : Infinity)));
    expect(readdirSync(process.env.AGENT_TAPE_SOCKETS)).toEqual([]);
  });
  fc.assert(check, { seed: 17, numRuns: 30 });
});

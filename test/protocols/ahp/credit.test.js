import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CreditLedger } from '../../../src/protocols/ahp/credit.js';
import { stepsOf } from '../../../src/protocols/index.js';
import { check } from '../../support/properties.js';
import { CHAT, Script, delta } from '../../support/script.js';

const FATES = {
  passes: (line) => line,
  lost: () => undefined,
  injected: (line) => line,
  shortened: (line) => line.slice(0, -9),
  lengthened: (line) => `${line}    `,
};

test('whatever faults do to a window, credit never exceeds what was sent, never goes back, and catches up', () => {
  check(fc.array(fc.tuple(fc.constantFrom(...Object.keys(FATES)), fc.string(), fc.boolean())), (frames) => {
    const script = new Script();
    const editor = script.ahp().subscribeWindowed({ windowBytes: 2 ** 20, maxFrameBytes: 2 ** 20 });
    let [sent, received] = Array(2).fill(2 * script.entries.at(-1).line.length);
    const [fates, sentBy] = [new Map(), new Map()];
    for (const [index, [fate, words, isCredited]] of [...frames, ['passes', '', true]].entries()) {
      const n = editor.action(index + 1, delta('t1', words), {}, { injected: fate === 'injected' || undefined });
      const { line } = script.entries.at(-1);
      fates.set(n, fate);
      sent += fate === 'injected' ? 0 : 2 * line.length;
      received += 2 * (FATES[fate](line)?.length ?? 0);
      if (isCredited)
        sentBy.set(editor.notify('c2s', 'channel/credit', { channel: CHAT, consumedBytes: received }), sent);
    }

    const ledger = new CreditLedger();
    let credited = 0;
    for (const step of stepsOf(script.entries)) {
      const { n, line } = step.entry;
      const passed = ledger.pass(step, FATES[fates.get(n) ?? 'passes'](line));
      if (!sentBy.has(n)) continue;
      const { consumedBytes } = JSON.parse(passed).params;
      expect(consumedBytes).toBeGreaterThanOrEqual(credited);
      expect((credited = consumedBytes)).toBeLessThanOrEqual(sentBy.get(n));
    }
    expect(credited).toBe(sent);
  });
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameScrubber } from '../../../src/formats/scrub/scrub-frame.js';
import { runs } from '../../support/slow.js';

test('a frame is scrubbed the same, whatever frame came before it in its channel', () => {
  const value = fc.constantFrom('a', 'b"\\', '', 7, -1.5e21, null, { text: 'c' }, ['d']);
  const key = fc.constantFrom('content', 'turnId', 'mine');
  const frame = fc.record({
    params: fc.record({ action: fc.dictionary(key, value, { maxKeys: 2 }), serverSeq: value }),
  });
  const scrubber = new FrameScrubber();
  let fresh = 0;
  const scrub = (text, channel) => scrubber.json(text, { protocol: 'ahp', method: 'action', channel });
  fc.assert(
    fc.property(frame, value, key, (first, other, changed) => {
      const { action, serverSeq } = first.params;
      const next = [
        { action, serverSeq: other },
        { action: { ...action, [changed]: other }, serverSeq },
      ];
      for (const params of next) {
        scrub(JSON.stringify(first), 'chat');
        const text = JSON.stringify({ params });
        expect(scrub(text, 'chat')).toBe(scrub(text, `new ${fresh++}`));
      }
    }),
    { seed: 5, numRuns: runs(1000) },
  );
});

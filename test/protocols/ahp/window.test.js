import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WindowSender } from '../../../src/protocols/ahp/window.js';
import { anyText, check } from '../../support/properties.js';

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

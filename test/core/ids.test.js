import { expect, test } from 'vitest';
import { IdMap } from '../../src/core/ids.js';
import { anyText, check } from '../support/properties.js';

test("a short id is replaced where an id stands, and never in someone's text", () => {
  check(anyText, anyText.filter(Boolean), (text, live) => {
    const ids = new IdMap();
    ids.learn([{ kind: 'turn', value: 't1' }], [{ kind: 'turn', value: live }]);
    const frame = (turnId) => ({ turnId, content: `t1 "turnId":"t1" ${text}`, n: 1 });
    for (let again = 0; again < 2; again++)
      expect(JSON.parse(ids.text(JSON.stringify(frame('t1'))))).toEqual(frame(live));
  });
});

test('a folder is replaced in paths, commands and URIs, and not inside another name', () => {
  const ids = new IdMap();
  ids.learn([{ kind: 'folder', value: '/rec/ws' }], [{ kind: 'folder', value: '/my proj' }]);
  const recorded = ['/rec/ws/a.ts', 'ls /rec/ws && cd "/rec/ws"', 'file:///rec/ws/a.ts', '/rec/ws2', '/old/rec/ws'];
  expect(JSON.parse(ids.text(JSON.stringify(recorded)))).toEqual([
    '/my proj/a.ts',
    'ls /my proj && cd "/my proj"',
    'file:///my%20proj/a.ts',
    '/rec/ws2',
    '/old/rec/ws',
  ]);
});

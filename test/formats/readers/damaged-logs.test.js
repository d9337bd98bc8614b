import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkEntries } from '../../../src/analysis/checker.js';
import { readTextEntry, textLine } from '../../../src/formats/text.js';
import { UserError } from '../../../src/support/errors.js';
import { acpHandshake, acpSession, acpTurn, spaced } from '../../support/frames.js';
import { damagedText, damagedValue, fuzz } from '../../support/generated.js';
import { anyShape, SHAPES } from '../../support/log-shapes.js';
import { fileWith, imported } from '../../support/recordings.js';

const TALK = spaced([...acpHandshake(), ...acpSession(1, 's'), ...acpTurn(2, 's', 'a "b" {c}', ['d', 'é'])]);
const PIECES = [
  ...'{}[]",:\\\n\r\0\u00a0…',
  '{\n',
  '{"',
  '{\\"',
  '\n```\n',
  '\x1b[',
  'null',
  '1e999',
  '"__proto__":',
  '"t_s":9e14,',
  '"_direction":"incoming",',
  '9999-99-99T99:99:99Z ',
  '\nContent-Length: 9\r\n\r\n',
  '['.repeat(3000),
];
const RECORDS = TALK.flatMap(({ t, dir, line }) => {
  const message = JSON.parse(line);
  const [way, type] = [dir === 'c2s' ? 'outgoing' : 'incoming', message.method ? 'request' : 'response'];
  return [
    message,
    [message, message],
    [t, '>', line],
    { t_s: t, dir: way, connection: 'a', message },
    { _direction: way, _type: type, id: message.id, method: 'initialize', params: message.params ?? message.result },
  ];
});
const shape = fc.oneof(anyShape, fc.constantFrom(...Object.values(SHAPES)));
const text = shape.map((write) => write(TALK));
const records = fc.array(damagedValue(RECORDS), { minLength: 1, maxLength: 8 });

test.each([
  ['text', damagedText(text, PIECES)],
  ['records', records.map((values) => values.map((value) => `${JSON.stringify(value)}\n`).join(''))],
])('a log with damaged %s is refused for the user, or gives entries that our own format takes', async (_name, logs) => {
  const path = fileWith('');
  await fuzz(80, logs, async (log) => {
    writeFileSync(path, log);
    const { entries = [] } = await imported(path).catch((error) => {
      if (error instanceof UserError && error.message.includes(path)) return {};
      throw error;
    });
    checkEntries(entries);
    for (const line of entries.map(textLine))
      expect(readTextEntry({ value: JSON.parse(line), text: line }).map(textLine)).toEqual([line]);
  });
});

test('a time with an endless fraction is read in one pass', async () => {
  const record = { time: `2030-01-01 01:00:00.${'1'.repeat(2_000_000)} PM`, message: JSON.parse(TALK[0].line) };
  expect((await imported(fileWith(JSON.stringify(record)))).entries.at(-1)).toMatchObject({ line: TALK[0].line });
});

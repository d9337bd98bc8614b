import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bindingsIn, KEYS } from '../../src/inspector/keys.js';
import { keysText } from '../../src/inspector/views/help.js';
import { inspect } from './harness.js';
import { AHP } from './conversations.js';

const DOC = new URL('../../docs/inspector.md', import.meta.url);

test.each(['main', 'menu', 'held', 'prompt'])('no key has two meanings in the %s mode', (mode) => {
  const keys = bindingsIn(mode).flatMap((binding) => binding.keys.flat());
  expect(keys).toEqual([...new Set(keys)]);
});

test('the help has every key', () => {
  const help = inspect(AHP, { width: 160, height: 140 }).press('?').text();
  for (const { does } of KEYS.flatMap(({ bindings }) => bindings)) expect(help).toContain(does);
});

test('docs/inspector.md has the key table (vitest -u rewrites it)', async () => {
  const tables = KEYS.map(({ title, bindings }) =>
    [
      `| ${title} | |`,
      '| --- | --- |',
      ...bindings.map((binding) => `| ${keysText(binding, (key) => `\`${key}\``)} | ${binding.does} |`),
    ].join('\n'),
  );
  const doc = readFileSync(DOC, 'utf8').replace(
    /(?<=<!-- keys -->)[^]*(?=<!-- end of keys -->)/,
    () => `\n\n${tables.join('\n\n')}\n\n`,
  );
  expect(doc).toContain(tables[0]);
  await expect(doc).toMatchFileSnapshot('../../docs/inspector.md');
});

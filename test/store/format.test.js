import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cli, scratch } from '../support/cli.js';
import { fileWith, imported, statesOf } from '../support/recordings.js';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
/** Never make this file again: it stands for the recordings that people already have. */
const TAPE = inRepository('test/fixtures/format-1.tape');
const docBlocks = (language) =>
  Array.from(
    readFileSync(inRepository('docs/format.md'), 'utf8').matchAll(new RegExp(`^\`{3}${language}\\n(.*?)^\`{3}`, 'gms')),
    ([, block]) => block,
  );

describe('a recording of format 1', () => {
  test('opens whole, and reading does not change it', async () => {
    const before = readFileSync(TAPE);
    expect((await cli(['export', TAPE])).stdout).toBe(
      readFileSync(inRepository('test/fixtures/format-1.jsonl'), 'utf8'),
    );
    const [terminal, session] = statesOf((await imported(TAPE)).entries);
    expect(terminal.state.content[0].value).toBe('one two three four');
    expect(session.state.turns[0].parts[0].text).toBe('Héllo, wörld');
    expect(readFileSync(TAPE).equals(before)).toBe(true);
  });

  test('answers the SQL in the manual', () => {
    const db = new Sqlite(TAPE, { readonly: true });
    onTestFinished(() => db.close());
    expect(docBlocks('sql').map((query) => db.prepare(query).raw().all())).toEqual([
      [
        [19, 'session/prompt', 30],
        [2, 'initialize', 10],
        [12, 'reconnect', 10],
      ],
      [[23, 'session/list']],
      [
        [3, 'terminal/data'],
        [4, 'terminal/data'],
      ],
      [['s', '1', 'Héllo, wörld']],
      [
        [1, 'network', 1006],
        [4, 'host', 0],
      ],
    ]);
  });
});

test("the manual's example of the text form is read and written back", async () => {
  const [text] = docBlocks('jsonl');
  expect((await cli(['export', fileWith(text)])).stdout).toBe(text);
});

test('a small recording takes at most 64 KB, whether it was recorded or imported, and can be added to', async () => {
  const [recorded, copied] = ['a.tape', 'b.tape'].map((name) => join(scratch(), name));
  const input = '{"jsonrpc":"2.0","method":"tick"}\n'.repeat(6);
  for (let run = 0; run < 2; run++) await cli(['record', '-o', recorded, '--', 'cat'], { input });
  await cli(['import', recorded, '-o', copied]);
  expect((await imported(copied)).entries).toHaveLength(30);
  for (const path of [recorded, copied]) expect(readFileSync(path).length).toBeLessThanOrEqual(64_000);
});

test('a newer recording is told apart from a damaged one', async () => {
  const newer = join(scratch(), 'newer.tape');
  copyFileSync(TAPE, newer);
  new Sqlite(newer).exec('PRAGMA user_version = 2').close();
  const damaged = fileWith(readFileSync(TAPE).subarray(0, 10_000));
  for (const [path, problem] of [
    [newer, 'is from a newer agent-tape'],
    [damaged, 'is damaged'],
  ]) {
    for (const command of [
      ['log', path],
      ['import', path, '-o', join(scratch(), 'a.tape')],
    ]) {
      const { status, stderr } = await cli(command);
      expect([status, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(`${path} ${problem}`)]]);
    }
  }
});

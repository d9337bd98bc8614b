import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, scratch } from '../support/cli.js';
import { spaced } from '../support/frames.js';
import { tapeOf } from '../support/recordings.js';
import { Script } from '../support/script.js';
import { jsonLines } from '../support/shared.js';
import { inspect } from './harness.js';
import { longStream } from './conversations.js';

describe('files', () => {
  test("s saves the frame's exact bytes, privately, and never over a file", async () => {
    const path = join(scratch(), 'frame');
    const bytes = Buffer.from([0x7b, 0xff, 0x1b]);
    const ui = inspect([{ conn: 1, dir: 's2c', line: bytes.toString(), base64: bytes.toString('base64') }], {
      width: 160,
    });
    await ui.ask('s', path).inspector.jobsDone();
    expect(ui.hints()).toContain('Saved entry 1');
    expect(statSync(path).mode & 0o777).toBe(0o600);
    await ui.ask('S', path).inspector.jobsDone();
    expect(ui.hints()).toContain('it exists already');
    expect(readFileSync(path)).toEqual(bytes);
  });

  test('S saves what the filter lets through', async () => {
    const path = join(scratch(), 'view.jsonl');
    const ui = inspect(longStream(600)).ask('&', 'not type:agent_message_chunk');
    await ui.ask('S', path).inspector.jobsDone();
    expect(ui.hints()).toContain('Saved 6 entries');
    expect(jsonLines(readFileSync(path, 'utf8')).at(-1).line).toContain('end_turn');
  });

  test.each(['not kind:response', 'not type:agent_message_chunk'])(
    'S marks the holes of "%s" as export does',
    async (filter) => {
      const [entries, path] = [spaced(longStream(600), 10), join(scratch(), 'view.jsonl')];
      await inspect(entries).ask('&', filter).ask('S', path).inspector.jobsDone();
      const { stdout } = await cli(['export', tapeOf(entries), '--filter', filter]);
      expect(stdout).toContain('"skipped"');
      expect(readFileSync(path, 'utf8')).toBe(stdout);
    },
  );

  test('S numbers the turns as the list does, when two recorders wrote the file', async () => {
    const script = new Script();
    script.acp().newSession().exchange('first', 'one').close('client');
    const firstLength = script.entries.length;
    const line = script.acp();
    line.about('session/resume', { cwd: '/project' }).answer();
    line.exchange('second', 'two');
    const ui = inspect(script.entries.slice(0, firstLength)).grow(script.entries.slice(firstLength), {
      isNewWriter: true,
    });

    const path = join(scratch(), 'view.jsonl');
    await ui.ask('&', 'turn:2 kind:request').ask('S', path).inspector.jobsDone();
    expect(readFileSync(path, 'utf8')).toContain('second');
  });

  test('quitting during a save leaves no half of a file', async () => {
    const path = join(scratch(), 'view.jsonl');
    await inspect(longStream(600)).ask('S', path).press('q').inspector.jobsDone();
    expect(statSync(path, { throwIfNoEntry: false })).toBeUndefined();
  });
});

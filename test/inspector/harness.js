// An inspector with no terminal: press keys, read the screen.
import { onTestFinished } from 'vitest';
import { files } from '../../src/inspector/files.js';
import { click, press, wheel } from '../../src/inspector/input.js';
import { Inspector } from '../../src/inspector/model/inspector.js';
import { drawScreen } from '../../src/inspector/views/screen.js';
import { openTemporary } from '../../src/store/database.js';
import { Recording } from '../../src/store/recording.js';
import { RecordingWriter } from '../../src/store/writer.js';
import { spaced } from '../support/frames.js';

/** With `isIdle` off, no background work is done until `settle` is called. */
export function inspect(drafts, { width = 80, height = 24, isIdle = true } = {}) {
  const db = openTemporary();
  onTestFinished(() => void db.close());
  let writer = new RecordingWriter(db);
  let written = 0;
  const write = (more) => {
    writer.append(spaced(more, 10, written));
    written += more.length;
  };
  write(drafts);

  const recording = new Recording(db, 'test.tape');
  let reads = 0;
  for (const method of ['entries', 'rows']) {
    const read = recording[method].bind(recording);
    recording[method] = function* (range) {
      for (const item of read(range)) yield (reads++, item);
    };
  }

  const ui = showing(recording, { width, height, isIdle });
  return Object.assign(ui, {
    /** How many entries have been read from the recording. */
    reads: () => reads,
    /** Entries are added, and the inspector polls. A new writer knows nothing of the earlier ones. */
    grow(more, { isNewWriter = false } = {}) {
      if (isNewWriter) writer = new RecordingWriter(db);
      return ui.after(() => (write(more), ui.inspector.session.poll()));
    },
  });
}

export function showing(recording, { width = 80, height = 24, isIdle = true, edit = files.edit } = {}) {
  const inspector = new Inspector(recording, { ...files, edit });
  inspector.size = { width, height };
  const screen = () => drawScreen(inspector);
  const after = (action) => {
    action();
    if (isIdle) ui.settle();
    return ui;
  };
  const ui = {
    inspector,
    screen,
    after,
    lines: () => screen().lines.map((line) => line.map(({ text }) => text).join('')),
    text: () => ui.lines().join('\n'),
    title: () => ui.lines()[0],
    hints: () => ui.lines().at(-1),
    list: () => ui.lines().slice(1, screen().detailStart).join('\n'),
    detail: () =>
      ui
        .lines()
        .slice(screen().detailStart + 1, -1)
        .join('\n'),
    line: (pattern) => ui.lines().find((line) => pattern.test(line)),
    /** The cursor's entry, as the title bar gives it. */
    at: () => Number(/([\d,]+)(-[\d,]+)?\/[\d,]+ $/.exec(ui.title())[1].replaceAll(',', '')),
    settle() {
      while (inspector.work());
      return ui;
    },
    press(...keys) {
      for (const key of keys) after(() => press(inspector, key));
      return ui;
    },
    /** Opens a prompt with `key`, and answers it. */
    ask: (key, answer) => ui.press(key, 'Ctrl-U', ...answer, 'Enter'),
    goTo: (n) => ui.ask(':', String(n)),
    /** On the first place where the screen has `text`. */
    click(text) {
      const line = ui.lines().findIndex((candidate) => candidate.includes(text));
      if (line === -1) throw new Error(`"${text}" is not on the screen:\n${ui.text()}`);
      return after(() => click(inspector, ui.lines()[line].indexOf(text), line));
    },
    wheel: (line, direction) => after(() => wheel(inspector, line, direction)),
  };
  return after(() => {});
}

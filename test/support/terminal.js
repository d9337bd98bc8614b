// Runs the built command in a real pseudo-terminal, and reads its screen through a terminal emulator.
import { spawn, spawnSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { text as readAll } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import xterm from '@xterm/headless';

const BIN = fileURLToPath(new URL('../../bin/agent-tape.js', import.meta.url));
const RELAY = fileURLToPath(new URL('terminal.py', import.meta.url));

/** Node cannot open a pseudo-terminal by itself. Use with `describe.skipIf(!hasPty)`, so that a skip shows. */
export const hasPty = spawnSync('python3', ['-c', 'import termios']).status === 0;

export function startInTerminal(args, { columns = 80, rows = 24, env, cwd, nodeOptions = [] } = {}) {
  const { PATH, HOME } = process.env;
  const relay = spawn('python3', [RELAY, columns, rows, process.execPath, ...nodeOptions, BIN, ...args].map(String), {
    // Not our own environment, where CI or NO_COLOR would change the colours.
    env: { PATH, HOME, TERM: 'xterm-256color', ...env },
    cwd,
    stdio: ['pipe', 'pipe', 'inherit', 'pipe'],
  });
  const emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
  const drawing = new EventEmitter();
  const output = [];
  relay.stdin.on('error', () => {});
  relay.stdout.on('data', (chunk) => {
    output.push(chunk);
    emulator.write(chunk, () => drawing.emit('drawn'));
  });

  const lines = () => {
    const buffer = emulator.buffer.active;
    return Array.from({ length: emulator.rows }, (_, row) =>
      buffer.getLine(buffer.baseY + row).translateToString(true),
    );
  };
  const text = () => lines().join('\n');
  const done = Promise.all([readAll(relay.stdio[3]), once(relay, 'close')]).then(async ([report]) => {
    await new Promise((resolve) => emulator.write('', resolve));
    return JSON.parse(report);
  });

  /** Resolves once the screen matches. */
  async function shown(pattern) {
    while (!pattern.test(text())) {
      const ended = await Promise.race([once(drawing, 'drawn').then(() => false), done]);
      if (ended && !pattern.test(text())) throw new Error(`it ended without showing ${pattern}:\n${text()}`);
    }
  }
  return {
    emulator,
    lines,
    text,
    shown,
    done,
    output: () => Buffer.concat(output).toString(),
    type: (keys) => void relay.stdin.write(keys),
    signal: (name) => void relay.stdio[3].write(`signal ${name}\n`),
    /** As when the window is closed. */
    close: () => void relay.stdio[3].write('close\n'),
    resize(newColumns, newRows) {
      emulator.resize(newColumns, newRows);
      relay.stdio[3].write(`resize ${newColumns} ${newRows}\n`);
    },
    /** Kills the command, if it is still running. */
    stop: () => (relay.stdin.end(), done),
  };
}

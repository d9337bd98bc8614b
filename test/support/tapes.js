// Small recordings written by hand.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scratch } from './cli.js';

export const ownRecording = (name) => fileURLToPath(new URL(`../../recordings/${name}.jsonl`, import.meta.url));

const frame = (dir) => (message, more) => ({ dir, line: JSON.stringify({ jsonrpc: '2.0', ...message }), ...more });
export const fromClient = frame('c2s');
export const fromHost = frame('s2c');

/** Entries are on connection 1, a millisecond apart, unless they say otherwise. */
export function tapeOf(entries) {
  const file = join(scratch(), 'tape.jsonl');
  writeFileSync(file, entries.map((entry, t) => `${JSON.stringify({ t, conn: 1, ...entry })}\n`).join(''));
  return file;
}

// Small recordings written by hand.
import { fileURLToPath } from 'node:url';
import { fileWith } from './recordings.js';
import { textOf } from './traffic.js';

export const ownRecording = (name) => fileURLToPath(new URL(`../../recordings/${name}.jsonl`, import.meta.url));

const frame = (dir) => (message, more) => ({ dir, line: JSON.stringify({ jsonrpc: '2.0', ...message }), ...more });
export const fromClient = frame('c2s');
export const fromHost = frame('s2c');

/** Entries are on connection 1, a millisecond apart, unless they say otherwise. */
export function tapeOf(entries) {
  return fileWith(textOf(entries.map((entry, t) => ({ t, conn: 1, ...entry }))), 'tape.jsonl');
}

// Captures of real programs. They hold other people's text, so they live outside this repository.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const folder = fileURLToPath(new URL('../../../shared/captures/', import.meta.url));

/** Use with `describe.skipIf(!hasCaptures)`, so that a skip shows. */
export const hasCaptures = existsSync(folder);

export const capturePath = (name, extension = '.jsonl') => folder + name + extension;

/** Names such as `ahp/two-turns`. Without the captures there is one stand-in, for the skipped test's title. */
export function captureNames(...protocols) {
  if (!hasCaptures) return ['(no captures here)'];
  return (protocols.length > 0 ? protocols : ['ahp', 'acp']).flatMap((protocol) =>
    readdirSync(folder + protocol)
      .filter((file) => file.endsWith('.jsonl'))
      .map((file) => `${protocol}/${file.replace('.jsonl', '')}`),
  );
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** A capture's entries, numbered. */
export const captureEntries = (name) =>
  jsonLines(readFileSync(capturePath(name), 'utf8')).map((entry, index) => ({ n: index + 1, ...entry }));

import { createWriteStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { parseFilter } from '../../recording/filter.js';
import { textLine } from '../../recording/formats/text.js';
import { openRecording } from '../../recording/open.js';
import { writeNewFile } from '../new-file.js';
import { printLines } from '../output.js';

interface Options {
  filter?: string;
  output?: string;
}

export async function run(path: string | undefined, { filter = '', output }: Options): Promise<void> {
  const { matches, range } = parseFilter(filter);
  const recording = await openRecording(path);
  function* lines(): Generator<string> {
    for (const row of recording.rows(range)) if (matches(row)) yield textLine(row.entry);
  }
  if (output === undefined) return printLines(lines());
  await writeNewFile(output, async () => {
    const file = createWriteStream(output);
    await Promise.all([finished(file), printLines(lines(), file).then(() => file.end())]);
  });
}

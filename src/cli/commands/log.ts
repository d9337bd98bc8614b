import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeRow } from '../../analysis/describe.js';
import { rowReader } from '../../analysis/rows.js';
import { parseFilter } from '../../core/filter.js';
import type { Row } from '../../core/step.js';
import { safeJson } from '../../support/display.js';
import { openForCommand } from '../open.js';
import { colors, printLines, tell } from '../output.js';
import { rowText } from '../row-text.js';

interface Options {
  filter?: string;
  follow?: boolean;
  json?: boolean;
}

const FOLLOW_POLL_MS = 100;

export async function run(path: string | undefined, options: Options): Promise<void> {
  const { matches, range, asksForTurn } = parseFilter(options.filter ?? '');
  if (options.follow && path !== undefined) await appearanceOf(path);
  const recording = await openForCommand(path);
  const rows = rowReader(recording, asksForTurn || options.json === true);
  function* lines(from: number, to: number): Generator<string> {
    for (const row of rows({ from, to })) if (matches(row)) yield options.json ? rowJson(row) : rowText(row, colors);
  }

  for (let from = range.from; ; await sleep(FOLLOW_POLL_MS)) {
    const to = Math.min(range.to, recording.length);
    await printLines(lines(from, to));
    from = Math.max(from, to + 1);
    if (!options.follow || from > range.to) break;
  }
  recording.close();
}

/** A recorder makes its file with the first entry. */
async function appearanceOf(path: string): Promise<void> {
  const isMissing = (): boolean => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return !stats || (stats.isFile() && stats.size === 0);
  };
  if (isMissing()) tell(`waiting for the first entry of ${path}`);
  while (isMissing()) await sleep(FOLLOW_POLL_MS);
}

function rowJson(row: Row): string {
  const latency = row.facts.latency === undefined ? undefined : Number(row.facts.latency.toFixed(3));
  const inner = row.facts.inner?.map((action) => ({ ...action, envelope: undefined }));
  return safeJson({ ...row.entry, ...row.facts, inner, latency, summary: describeRow(row).summary });
}

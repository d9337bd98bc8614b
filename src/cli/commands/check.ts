import { checkEntries, rulesMatching } from '../../analysis/checker.js';
import type { Recording } from '../../store/recording.js';
import { count, safeJson } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { findingLines, findingMessage, findingsSummary } from '../finding-text.js';
import { openForCommand } from '../open.js';
import { colors, printLines } from '../output.js';
import { withProgress } from '../progress.js';

interface Options {
  json?: boolean;
  failOn: 'error' | 'warning';
  ignore?: string[];
}

export async function run(path: string | undefined, { json, failOn, ignore = [] }: Options): Promise<number> {
  const ignored = new Set(ignore.flatMap(rulesMatching));
  const recording = await openForCommand(path);
  const { length } = recording;
  if (!hasFrames(recording)) {
    throw new UserError(
      `${recording.name} has no frames, so there is nothing to check; if it was copied while it was recorded, copy its -wal file too`,
    );
  }
  const all = checkEntries(withProgress('checking', length, recording.entries({ to: length })));
  recording.close();
  const findings = all.filter(({ rule }) => !ignored.has(rule));

  if (json) {
    const items = findings.map((finding) => {
      const { rule, severity, n, related } = finding;
      return { rule, severity, n, message: findingMessage(finding), related };
    });
    await printLines([safeJson(items, 2)]);
  } else {
    const leftOut = all.length > findings.length ? ` (${all.length - findings.length} ignored)` : '';
    await printLines([
      ...findings.flatMap((finding) => [...findingLines(finding, colors), '']),
      `${findingsSummary(findings)} in ${count(length, 'entry', 'entries')}${leftOut}`,
    ]);
  }
  return findings.some(({ severity }) => severity === 'error' || severity === failOn) ? 1 : 0;
}

function hasFrames(recording: Recording): boolean {
  for (const { dir } of recording.entries()) if (dir === 'c2s' || dir === 's2c') return true;
  return false;
}

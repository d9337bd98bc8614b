import { count, safeJson } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { anyOf } from '../../support/patterns.js';
import { checkEntries, RULES } from '../../timeline/checker.js';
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

function rulesMatching(pattern: string): string[] {
  const literals = pattern.split('*').map((literal) => anyOf([literal]));
  const glob = new RegExp(`^${literals.join('.*')}$`);
  const ids = RULES.map(({ id }) => id);
  const matching = ids.filter((id) => glob.test(id));
  if (matching.length > 0) return matching;
  const words = pattern.split(/[^a-z]+/).filter((word) => word.length > 3);
  const near = ids.filter((id) => words.some((word) => id.includes(word)));
  throw new UserError(
    `no rule is called "${pattern}"; ${near.length > 0 ? 'the nearest are' : 'the rules are'} ${(near.length > 0 ? near : ids).join(', ')}`,
  );
}

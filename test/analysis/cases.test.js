import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { checkEntries } from '../../src/analysis/checker.js';
import { foldEntries } from '../../src/analysis/moment.js';
import { captureEntries, capturePath, readJson } from '../support/shared.js';

const LEVELS = ['info', 'warning', 'error'];
const path = capturePath('../cases/expected', '.json');
const hasCases = existsSync(path);

describe.skipIf(!hasCases)('cases with known verdicts', () => {
  test.each(hasCases ? Object.entries(readJson(path)) : [['(no cases here)']])('%s', (name, expected) => {
    const {
      atLeast,
      at,
      side,
      apartFrom = [],
      atMost = 'error',
      never = [],
      stateHas = [],
      stateLacks = [],
    } = expected;
    const entries = captureEntries(`../cases/${name}`);
    const findings = checkEntries(entries);
    const fits = (finding) =>
      LEVELS.indexOf(finding.severity) >= LEVELS.indexOf(atLeast) &&
      (at?.some((n) => Math.abs(n - finding.n) <= 1) ?? true) &&
      finding.side === (side ?? finding.side) &&
      !apartFrom.includes(finding.rule);
    if (atLeast) expect(findings.filter(fits)).not.toEqual([]);
    expect(
      findings.filter(
        ({ rule, severity }) => never.includes(rule) || LEVELS.indexOf(severity) > LEVELS.indexOf(atMost),
      ),
    ).toEqual([]);
    const state = JSON.stringify(
      foldEntries(entries)
        .views()
        .map((view) => view.state),
    );
    for (const words of stateHas) expect(state).toContain(words);
    for (const words of stateLacks) expect(state).not.toContain(words);
  });
});

import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Redactor } from '../../../src/store/redaction/redactor.js';
import { imported } from '../../support/recordings.js';
import { captureEntries, captureNames, capturePath, hasCaptures } from '../../support/shared.js';

const folders = hasCaptures ? readdirSync(capturePath('', '')).filter((name) => !name.includes('.')) : [];

describe.skipIf(!hasCaptures)('captures', () => {
  test.each(captureNames(...folders))('%s loses nothing but credentials', async (name) => {
    const entries = captureEntries(name);
    const linesOf = (list) => list.filter(({ dir }) => dir).map(({ line }) => line);
    const redactor = new Redactor();
    const live = entries.map((entry) => redactor.redact([entry])[0].draft);
    expect(linesOf((await imported(capturePath(name))).entries)).toEqual(linesOf(entries));
    expect(live).toEqual(entries);
  });
});

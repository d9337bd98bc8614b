import { describe, expect } from 'vitest';
import { Redactor } from '../../../src/store/redaction/redactor.js';
import { imported } from '../../support/recordings.js';
import { captureEntries, capturePath } from '../../support/shared.js';
import { sweep } from '../../support/sweep.js';

describe('captures', () => {
  sweep('%s loses nothing but credentials', async (name) => {
    const entries = captureEntries(name);
    const linesOf = (list) => list.filter(({ dir }) => dir).map(({ line }) => line);
    const redactor = new Redactor();
    const live = entries.map((entry) => redactor.redact([entry])[0].draft);
    expect(linesOf((await imported(capturePath(name))).entries)).toEqual(linesOf(entries));
    expect(live).toEqual(entries);
  });
});

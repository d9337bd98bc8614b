import fc from 'fast-check';
import { runs } from './slow.js';

export const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: runs(500) });
export const anyText = fc.string({ unit: 'binary', maxLength: 300 });

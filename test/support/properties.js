import fc from 'fast-check';

export const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
export const anyText = fc.string({ unit: 'binary', maxLength: 300 });

// Generated input for the parsers. AGENT_TAPE_FUZZ=N runs each property N times as often, from seed N.
import fc from 'fast-check';

const FACTOR = Number(process.env.AGENT_TAPE_FUZZ ?? 1);

export const fuzz = (runs, ...parts) => fc.assert(fc.asyncProperty(...parts), { seed: FACTOR, numRuns: runs * FACTOR });
export const samples = (count, arbitrary) => fc.sample(arbitrary, { seed: FACTOR, numRuns: count * FACTOR });

export const oddValue = fc.oneof(
  fc.constantFrom(null, true, 0, -1, 1.5, 2 ** 53, 1e308, '', '__proto__', 'constructor', '\n', '\ud800', [], {}),
  fc.jsonValue({ maxDepth: 2 }),
);

/** One of the JSON values, with a few of its parts left out or replaced. */
export function damagedValue(values, replacement = oddValue) {
  const change = fc.tuple(fc.nat(), fc.option(replacement, { nil: undefined }));
  return fc.tuple(fc.constantFrom(...values), fc.array(change, { maxLength: 3 })).map(([value, changes]) => {
    const root = JSON.parse(JSON.stringify({ value }));
    for (const [place, other] of changes) {
      const places = placesIn(root);
      const [holder, key] = places[place % places.length];
      holder[key] = structuredClone(other);
    }
    return JSON.parse(JSON.stringify(root.value ?? null));
  });
}

/** Every member and item at any depth, as its holder and its key. */
export function placesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** The text, with stretches of it cut out, repeated, or replaced by one of the `pieces`. */
export function damagedText(text, pieces) {
  const edit = fc.tuple(fc.noBias(fc.nat()), fc.nat(200), fc.constantFrom(undefined, '', ...pieces), fc.boolean());
  return fc.tuple(text, fc.array(edit, { minLength: 1, maxLength: 8 })).map(([whole, edits]) =>
    edits.reduce((before, [place, length, piece, isInserted]) => {
      const at = place % (before.length + 1);
      return (
        before.slice(0, at) + (piece ?? before.slice(at, at + length)) + before.slice(isInserted ? at : at + length)
      );
    }, whole),
  );
}

export function* inChunks(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

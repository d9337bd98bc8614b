// Ways to find the entry to jump to. Each yields after a short slice, with how far it has got.
import type { Overview } from '../../analysis/overview/overview.js';
import type { Selection } from '../../analysis/overview/selection.js';
import { SliceSizer } from '../../analysis/overview/slices.js';
import { chunkReader } from '../../analysis/query.js';
import type { Range } from '../../core/entry.js';
import { textSearch } from '../../core/search.js';
import type { Recording } from '../../store/recording.js';
import { anyOf } from '../../support/patterns.js';
import { indexAfter } from '../../support/sorted.js';

export type SeekDirection = 1 | -1;
export type Seek = Generator<number, number | undefined>;

export interface SeekScope {
  recording: Recording;
  overview: Overview;
  selection: Selection;
}

/** Plain text in any case. The one group is for highlighting. */
export function searchPattern(text: string): RegExp {
  return new RegExp(`(${anyOf([text])})`, 'i');
}

/** The next entry past `start` that holds `text`, going round the end of the recording. */
export function* seekText(scope: SeekScope, text: string, start: number, direction: SeekDirection): Seek {
  const { recording, overview, selection } = scope;
  const { length } = overview;
  const holdsText = textSearch(
    [text],
    chunkReader((range) => recording.rows(range)),
  );
  const slices = new SliceSizer();
  for (let done = 0; done < length;) {
    const near = ((start - 1 + direction * (done + 1) + 2 * length) % length) + 1;
    const size = Math.min(slices.next(), length - done, direction > 0 ? length - near + 1 : near);
    const range: Range = direction > 0 ? { from: near, to: near + size - 1 } : { from: near - size + 1, to: near };
    let found: number | undefined;
    for (const row of recording.rows(range)) {
      const { entry } = row;
      slices.saw(entry);
      if (!holdsText(row) || !selection.admits(entry.n)) continue;
      found = entry.n;
      if (direction > 0) break;
    }
    if (found !== undefined) return found;
    yield (done += size) / length;
  }
  return undefined;
}

/** The next of `targets` past `start` that the list holds, going round the end. It waits for the overview if it must. */
export function* seekAmong<T>(
  { overview, selection }: SeekScope,
  targets: readonly T[],
  entryOf: (target: T) => number,
  start: number,
  direction: SeekDirection,
): Seek {
  const nextFrom = (n: number): number | undefined => {
    let index = direction > 0 ? indexAfter(targets, n, entryOf) : indexAfter(targets, n - 1, entryOf) - 1;
    while (targets[index] !== undefined && !selection.admits(entryOf(targets[index]!))) index += direction;
    return targets[index] === undefined ? undefined : entryOf(targets[index]!);
  };
  while (selection.progress !== undefined) yield selection.progress;
  while (overview.progress !== undefined && (overview.indexed < start || nextFrom(start) === undefined))
    yield overview.progress;
  return nextFrom(start) ?? nextFrom(direction > 0 ? 0 : Infinity);
}

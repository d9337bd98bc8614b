import microdiff from 'microdiff';
import { preview } from './display.js';
import type { JsonPath } from './json-text.js';

export interface Difference {
  path: JsonPath;
  /** Absent when the value was added. */
  before?: unknown;
  /** Absent when the value was removed. */
  after?: unknown;
}

/** Where two JSON values differ. A member that is `undefined` counts as absent, as it is on the wire. */
export function differences(before: unknown, after: unknown): Difference[] {
  return microdiff([before], [after], { cyclesFix: false })
    .map((change) => ({
      path: change.path.slice(1),
      before: 'oldValue' in change ? (change.oldValue as unknown) : undefined,
      after: 'value' in change ? (change.value as unknown) : undefined,
    }))
    .filter((change) => change.before !== change.after);
}

export function pathText(path: JsonPath): string {
  const text = path.map((place) => (typeof place === 'number' ? `[${place}]` : `.${place}`)).join('');
  return text.replace(/^\./, '') || '(whole)';
}

/** One line that starts with `+`, `-` or `~`. */
export function differenceText({ path, before, after }: Difference, limit = 100): string {
  if (before === undefined) return `+ ${pathText(path)}: ${preview(after, limit)}`;
  if (after === undefined) return `- ${pathText(path)}: ${preview(before, limit)}`;
  if (typeof before === 'string' && typeof after === 'string' && before !== '' && after.startsWith(before)) {
    return `~ ${pathText(path)} += ${preview(after.slice(before.length), limit)}`;
  }
  return `~ ${pathText(path)}: ${preview(before, limit)} → ${preview(after, limit)}`;
}

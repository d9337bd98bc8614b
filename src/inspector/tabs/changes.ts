// The differences between two states, as lines.
import { differences, differenceText, pathText, type Difference } from '../../support/differences.js';
import { count } from '../../support/display.js';
import type { PaneLine } from '../model/pane.js';
import { faint, span, strong } from '../text/line.js';
import { wrapWords } from '../text/wrap.js';
import { line, type Context } from './tab.js';
import { brief, treeLines } from './tree.js';

const MOST_DIFFERENCES = 500;
const VALUE_LIMIT = 300;

export function changeLines(context: Context, name: string, before: unknown, after: unknown): PaneLine[] {
  const found = differences(...withoutShared(before, after));
  const lines = found.slice(0, MOST_DIFFERENCES).flatMap((difference) => linesOf(context, name, difference));
  const rest = found.length - MOST_DIFFERENCES;
  return rest > 0 ? [...lines, line(faint(`and ${count(rest, 'more difference')}`))] : lines;
}

/** A branch that came or went is one line that opens. */
function linesOf(context: Context, name: string, difference: Difference): PaneLine[] {
  const { choices, width } = context;
  const { path, before, after } = difference;
  const tone = before === undefined ? 'good' : after === undefined ? 'error' : 'warning';
  const branch = tone === 'warning' ? undefined : (before ?? after);
  if (typeof branch !== 'object' || branch === null) {
    const parts = wrapWords(differenceText(difference, VALUE_LIMIT), width - 2);
    return parts.map((text, index) => line(span(index === 0 ? text : `  ${text}`, tone)));
  }
  const key = `${name}/${pathText(path)}`;
  const isOpen = Boolean(choices.get(key) ?? path.length === 0);
  const head = span(`${tone === 'good' ? '+' : '-'} ${pathText(path)}: `, tone);
  const spans = isOpen ? [head, strong('▾', tone)] : [head, strong('▸ ', tone), span(brief(branch, width), tone)];
  const members = isOpen ? treeLines(context, `${key}/`, branch, '  ') : [];
  return [{ spans, activate: () => choices.set(key, Number(!isOpen)) }, ...members];
}

/** Reducers share what they leave alone. Blanking that out keeps a diff as cheap as the change, in any state. */
function withoutShared(before: unknown, after: unknown): [unknown, unknown] {
  if (before === after) return [null, null];
  if (!isBranch(before) || !isBranch(after) || Array.isArray(before) !== Array.isArray(after)) return [before, after];
  const [left, right] = [copyOf(before), copyOf(after)];
  for (const key of Object.keys(left)) {
    if (Object.hasOwn(right, key)) [left[key], right[key]] = withoutShared(left[key], right[key]);
  }
  return [left, right];
}

function isBranch(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

function copyOf(branch: object): Record<string, unknown> {
  return (Array.isArray(branch) ? [...branch] : { ...branch }) as Record<string, unknown>;
}

// Figures as Markdown, to be pasted into docs/performance.md.
import { median } from './processes.js';

export const figure = (value) =>
  value.toLocaleString('en-US', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

/** The median, and the least and the most where the rounds differ. */
export function spread(values) {
  const [least, most] = [figure(Math.min(...values)), figure(Math.max(...values))];
  return least === most ? least : `${figure(median(values))} (${least}–${most})`;
}

export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

export function printHead(title, first, ...others) {
  console.log(`\n### ${title}\n`);
  printRow(first, ...others);
  printRow('---', ...others.map(() => '---:'));
}

export const printComparisonHead = (title) => printHead(title, 'Measure', 'agent-tape', 'Against', 'Ratio');

/** Each side has a value for each round, and a ratio is taken within a round. */
export function printComparison(measure, ours, floors) {
  printRow(measure, spread(ours), spread(floors), spread(ours.map((value, round) => value / floors[round])));
}

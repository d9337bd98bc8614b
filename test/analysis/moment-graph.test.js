import { describe, expect, test } from 'vitest';
import { MomentGraph } from '../../src/analysis/moment-graph.js';
import { foldEntries, Moment } from '../../src/analysis/moment.js';
import { PROTOCOLS } from '../../src/protocols/index.js';
import { finished } from '../../src/support/slices.js';
import { conversation } from '../support/mixed-conversation.js';
import { captureEntries } from '../support/shared.js';
import { sweep } from '../support/sweep.js';

const turnsOf = ({ turn, started, ended, facts }) => [
  facts,
  turn?.key,
  [...started, ...ended].map(({ key, outcome, hasOutput, cancel }) => [key, outcome, hasOutput, cancel]),
];

/** Saves a moment every `spacing` entries, and goes on from each, as another process would, to the next. */
function expectSavedToEqualFolded(entries, spacing) {
  const [head, writer, parts] = [new Moment(), new MomentGraph(), []];
  const partWith = (number) => parts.findLast(({ first }) => first <= number);
  let loaded = new Moment();
  for (let first = 0; head.n < entries.length;) {
    const next = entries.slice(head.n, head.n + spacing);
    const [expected, found] = [head, loaded].map((moment) =>
      next.map((entry) => JSON.stringify(turnsOf(moment.apply(entry).step))),
    );
    expect(found).toEqual(expected);
    expect(loaded.views()).toEqual(head.views());
    const { conversation: own, folds } = finished(writer.write(head.fork(), first));
    parts.push(folds);
    loaded = new MomentGraph().read(first, own, partWith);
    first += folds.starts.length;
  }
  expect(loaded.views()).toEqual(foldEntries(entries).views());
}

test.each([1, 7])('a moment that is saved every %i entries goes on as the original does', (spacing) => {
  expectSavedToEqualFolded(conversation(7), spacing);
});

test.each(PROTOCOLS)("$name's reader and fold can be saved", (protocol) => {
  const moment = new Moment();
  Object.assign(moment, { reader: protocol.reader() }).foldOf({ protocol, peer: { host: 1, hop: '' } });
  expect(finished(new MomentGraph().write(moment, 0)).folds.starts.length).toBeGreaterThan(2);
});

describe('on captures of real programs', () => {
  sweep('saved moments of %s go on as the originals do', (name) => {
    const entries = captureEntries(name);
    expectSavedToEqualFolded(entries, Math.ceil(entries.length / 5));
  });
});

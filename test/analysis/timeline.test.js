import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { foldEntries } from '../../src/analysis/moment.js';
import { Timeline } from '../../src/analysis/timeline.js';
import { notification } from '../support/frames.js';
import { CHAT, chatState, delta, envelope, part, ROOT, Script, turnComplete, turnStarted } from '../support/script.js';
import { captureEntries } from '../support/shared.js';
import { sweep } from '../support/sweep.js';

/** Counts the entries that are read from it. */
function sourceOf(list) {
  return {
    reads: 0,
    get length() {
      return list.length;
    },
    *entries({ from = 1, to = Infinity } = {}) {
      for (const entry of list.slice(from - 1, to)) {
        this.reads++;
        yield entry;
      }
    },
  };
}

/** Both protocols at once, with everything that a checkpoint must copy: open requests, pieces, buffers, pending actions. */
function conversation(turns) {
  const script = new Script();
  let editor = script.ahp().subscribe();
  const agent = script.acp().newSession();
  for (let turn = 0, seq = 0; turn < turns; turn++) {
    const id = `t${turn}`;
    const prompt = agent.prompt(id);
    editor.dispatch(turn + 1, turnStarted(id));
    agent.say('Hel');
    editor.echo(++seq, turn + 1, turnStarted(id));
    const whole = notification('action', envelope(++seq, part(id)));
    editor.notify('s2c', 'channel/frame', { channel: CHAT, data: whole.slice(0, 30) });
    agent.say('lo');
    editor.notify('s2c', 'channel/frame', { channel: CHAT, data: whole.slice(30), final: true });
    if (turn % 3 === 1) {
      const refresh = editor.ask('subscribe', { channel: CHAT });
      editor.action(++seq, turnStarted(id));
      refresh.answer({ snapshot: { resource: CHAT, state: chatState(), fromSeq: seq - 1 } });
    }
    editor.action(++seq, delta(id, 'Hi'));
    editor.close('network');
    editor = editor.reconnect(seq, [ROOT, CHAT]).replay([envelope(++seq, turnComplete(id))]);
    prompt.end();
  }
  return script.entries;
}

function expectSeeksToEqualFolds(entries, numRuns) {
  const targets = fc.array(fc.nat(entries.length), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 20 }), targets, (spacing, seeks) => {
      const timeline = new Timeline(sourceOf(entries), spacing);
      for (const n of seeks) expect(timeline.at(n).views()).toEqual(foldEntries(entries.slice(0, n)).views());
    }),
    { seed: 7, numRuns },
  );
}

test('a seek to any entry, in any order, equals a fold from the start', () => {
  expectSeeksToEqualFolds(conversation(25), 100);
});

describe('on captures of real programs', () => {
  sweep('a seek in %s equals a fold from the start', (name) => {
    expectSeeksToEqualFolds(captureEntries(name), 3);
  });
});

test('once indexed, a seek reads at most 2% of the entries, a step forward one, and a repeat none', () => {
  const source = sourceOf(conversation(500));
  const timeline = new Timeline(source);
  timeline.indexTo(source.length);
  const cost = (n) => {
    source.reads = 0;
    timeline.at(n);
    return source.reads;
  };
  expect(source.reads).toBe(source.length);
  fc.assert(
    fc.property(fc.nat(source.length - 1), (n) => {
      expect(cost(n)).toBeLessThanOrEqual(source.length * 0.02);
      expect(cost(n)).toBe(0);
      expect(cost(n + 1)).toBeLessThanOrEqual(1);
    }),
    { seed: 7 },
  );
});

test('a moment stays as it was while the timeline moves on and the recording grows', () => {
  const all = conversation(6);
  const entries = all.slice(0, 20);
  const timeline = new Timeline(sourceOf(entries), 4);
  const early = timeline.at(20);
  entries.push(...all.slice(20));
  expect(timeline.at(all.length).views()).toEqual(foldEntries(all).views());
  expect(early.views()).toEqual(foldEntries(all.slice(0, 20)).views());
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareOutcomes, outcomeRows, outcomeText } from '../../src/analysis/outcome-changes.js';
import { outcomesOf } from '../../src/analysis/outcomes.js';
import { check } from '../support/properties.js';
import { CHAT, Script, turnComplete, turnStarted } from '../support/script.js';

function toolCall(line, status, choice) {
  line.tool('call', 'pending');
  const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, kind }));
  line
    .request('s2c', 'session/request_permission', { sessionId: 'one', toolCall: { toolCallId: 'call' }, options })
    .answer({ outcome: { outcome: 'selected', optionId: choice } });
  if (status) line.toolUpdate('call', status);
}

const TURNS = {
  answers: (line, prompt) => (line.say('Yes'), prompt.end()),
  'answers in other words': (line, prompt) => (line.say('Cer'), line.say('tainly'), prompt.end()),
  'says nothing': (_line, prompt) => prompt.end(),
  fails: (_line, prompt) => prompt.fail(-32603),
  'runs out of tokens': (line, prompt) => (line.say('Y'), prompt.end('max_tokens')),
  'never ends': (line) => line.say('Y'),
  stops: (line, prompt) => (line.say('Y'), line.cancel(), prompt.end('cancelled')),
  'stops before a word': (line, prompt) => (line.cancel(), prompt.end('cancelled')),
  'ignores the cancel': (line, prompt) => (line.cancel(), line.say('Yes'), prompt.end()),
  'stops unasked': (line, prompt) => (line.say('Y'), prompt.end('cancelled')),
  'runs a tool': (line, prompt) => (toolCall(line, 'completed', 'allow_once'), prompt.end()),
  'breaks a tool': (line, prompt) => (toolCall(line, 'failed', 'allow_once'), prompt.end()),
  'leaves a tool open': (line, prompt) => (toolCall(line, undefined, 'allow_once'), prompt.end()),
  'is refused a tool, and stops': (line, prompt) => (toolCall(line, 'failed', 'reject_once'), prompt.end('cancelled')),
};

/** Each turn is its prompt and what the agent does. */
function run(...turns) {
  const script = new Script();
  const line = script.acp().newSession();
  for (const [words, name] of turns) TURNS[name](line, line.prompt(words));
  return outcomesOf(script.entries);
}
const changes = (before, after) => compareOutcomes(before, after).map(({ change }) => change);

test.each([
  ['answers', 'answers in other words', 'same'],
  ['answers', 'says nothing', 'worse'],
  ['answers', 'fails', 'worse'],
  ['answers', 'runs out of tokens', 'worse'],
  ['answers', 'never ends', 'worse'],
  ['answers', 'stops unasked', 'worse'],
  ['answers', 'runs a tool', 'changed'],
  ['stops', 'ignores the cancel', 'worse'],
  ['stops', 'stops before a word', 'changed'],
  ['runs a tool', 'breaks a tool', 'worse'],
  ['runs a tool', 'leaves a tool open', 'worse'],
  ['runs a tool', 'is refused a tool, and stops', 'changed'],
  ['fails', 'answers', 'better'],
  ['never ends', 'answers', 'better'],
  ['ignores the cancel', 'stops', 'better'],
  ['leaves a tool open', 'runs a tool', 'better'],
])('from an agent that %s to one that %s is %s', (before, after, change) => {
  expect(changes(run(['hi', before]), run(['hi', after]))).toEqual([change]);
});

test('turns are paired by their prompts', () => {
  const [one, two, three, four] = ['one', 'two', 'three', 'four'].map((words) => [words, 'answers']);
  expect(changes(run(one, two, three), run(one, three, four))).toEqual(['same', 'not run', 'same', 'added']);
});

test('every turn of two runs is in one pair, and a run is the same as itself', () => {
  const turns = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.constantFrom(...Object.keys(TURNS))), {
    maxLength: 4,
  });
  check(turns, turns, (first, second) => {
    const [a, b] = [run(...first), run(...second)];
    const pairs = compareOutcomes(a, b);
    expect([pairs.flatMap(({ before }) => before ?? []), pairs.flatMap(({ after }) => after ?? [])]).toEqual([a, b]);
    expect(changes(a, a)).toEqual(a.map(() => 'same'));
  });
});

test('an AHP turn has its tool calls and confirmations', () => {
  const script = new Script();
  const line = script.ahp().subscribe(CHAT);
  const about = (type, members) => ({ type: `chat/toolCall${type}`, turnId: 't1', toolCallId: 'call', ...members });
  line.dispatch(1, turnStarted('t1'));
  line.echo(1, 1, turnStarted('t1'));
  line.actions(
    2,
    about('Start', { toolName: 'shell' }),
    about('Ready'),
    about('Confirmed', { approved: true }),
    about('Complete', { result: { success: true } }),
    turnComplete('t1'),
  );
  expect(outcomesOf(script.entries).map(outcomeText)).toEqual([
    'complete, 1 tool call completed, 1 permission granted',
  ]);
});

test('a prompt cannot control the terminal', () => {
  const turns = run(['\u001b[2J', 'answers']);
  expect(outcomeRows(compareOutcomes(turns, turns), ['A', 'B']).join()).not.toContain('\u001b');
});

import { describe, expect, test } from 'vitest';
import { inspect } from './harness.js';
import { ACP_OPENING, action, AHP, ahpOpening, longStream } from './conversations.js';
import { c2s, chunk, prompt, s2c, stop } from '../support/frames.js';
import { delta } from '../support/script.js';

const BIG = { width: 160, height: 50 };

describe('the list of frames', () => {
  test('a row has the number, time, connection, direction, name, channel, sequence, latency and summary', () => {
    const list = inspect(AHP, BIG).list();
    expect(list).toMatch(/ 7 +0\.060 c1 ← chat\/turnStarted +chat:c +1\/1 +t1 "first question"/);
    expect(list).toMatch(/ 5 +0\.040 c1 ← subscribe +chat:c +10ms +snapshot from seq 0/);
  });

  test('opens, faults and cuts stand out', () => {
    const list = inspect(AHP, BIG).list();
    expect(list).toMatch(/● OPEN ━+ +ws:\/\/127\.0\.0\.1:9000/);
    expect(list).toMatch(/^F +14 .* FAULT ━+ +cut after n:13/m);
    expect(list).toMatch(/╳ CUT ━+ +by network, code 1006/);
  });

  test('a run of chunks is one row, which opens and closes', () => {
    const ui = inspect(AHP, BIG).goTo(8).press('j');
    expect(ui.list()).toMatch(/▸ 9 .* chat\/delta .* 3 chunks "one two three"/);
    expect(ui.hints()).toContain('Enter unfold');
    expect(ui.press('j').at()).toBe(12);
    expect(ui.press('k', 'Enter', 'j').at()).toBe(10);
    expect(ui.list()).toMatch(/▾ 9 .*"one ".*\n.*│10 .*"two "/);
    expect(ui.press('Enter').list()).toContain('3 chunks');
  });

  test('the chunks of two turns are not read as one text', () => {
    const ofSecond = action(4, { type: 'chat/delta', turnId: 't2', partId: 'q', content: 'other ' });
    const ui = inspect(
      [...ahpOpening(), action(3, delta('t1', 'one ')), ofSecond, action(5, delta('t1', 'two'))],
      BIG,
    ).press('G');
    expect(ui.list()).toContain('3 chunks of several turns "one two"');
    expect(ui.title()).toContain('9-11/11');
  });

  test('housekeeping folds too, but an error in it does not', () => {
    const ping = (id) => c2s({ id, method: 'ping', params: { channel: 'ahp-root://' } });
    const failure = s2c({ id: 12, error: { code: -32603, message: 'gone' } });
    const list = inspect([ping(11), s2c({ id: 11, result: null }), ping(12), failure]).list();
    expect(list).toContain('3 housekeeping');
    expect(list).toContain('error -32603: gone');
  });

  test('thinking and answering are separate runs, and e opens them all', () => {
    const thoughts = ['a', 'b'].map((text) => chunk(text, { kind: 'agent_thought_chunk' }));
    const ui = inspect([...ACP_OPENING, prompt('hi'), ...thoughts, chunk('c'), chunk('d'), stop(2)], BIG);
    expect(ui.list()).toMatch(/2 chunks "ab".*\n.*2 chunks "cd"/);
    expect(ui.press('e').list()).not.toContain('chunks');
  });

  test('an empty recording says so, and every key is harmless', () => {
    const ui = inspect([])
      .press(...'jkGgfFtTrRpmdsev123456a!', 'Enter', 'Tab', 'Enter', 'Backspace')
      .ask('/', 'x');
    expect(ui.text()).toContain('No entries yet');
  });
});

describe('moving', () => {
  test('by line, page and end, with vi keys or arrows', () => {
    const ui = inspect(longStream(100)).press('e');
    expect(ui.press('j', 'Down', 'j', 'k').at()).toBe(3);
    expect(ui.press('PgDn').at()).toBe(11);
    expect(ui.press('Ctrl-U').at()).toBe(7);
    expect(ui.press('G').at()).toBe(106);
    expect(ui.press('j').list()).toContain('end_turn');
    expect(ui.press('g', 'Up').at()).toBe(1);
  });

  test('going to an entry opens its run, and Backspace returns', () => {
    const ui = inspect(AHP).goTo(4).goTo(10);
    expect(ui.at()).toBe(10);
    expect(ui.list()).toMatch(/│10/);
    expect(ui.press('Backspace').at()).toBe(4);
  });

  test.each([
    ['99', 'there is no entry 99: the recording has 20 entries'],
    ['soon', 'an entry is a whole number'],
  ])('going to "%s" is refused in place', (answer, problem) => {
    const ui = inspect(AHP).ask(':', answer);
    expect(ui.text()).toContain(problem);
    expect(ui.press('Esc').at()).toBe(1);
  });

  test('between turns and reconnects, round the end', () => {
    const ui = inspect(AHP);
    expect([...'tttT'].map((key) => ui.press(key).at())).toEqual([6, 12, 6, 12]);
    expect(ui.hints()).toContain('Went round to the last turn');
    expect(ui.press('r').at()).toBe(17);
    expect(inspect(longStream(1)).press('r').hints()).toContain('There is no reconnect in this recording');
  });

  test('between a request and its response, and a dispatch and its echo', () => {
    const ui = inspect(AHP).goTo(4);
    expect(ui.hints()).toContain('p response');
    expect([ui.press('p').at(), ui.press('p').at()]).toEqual([5, 4]);
    expect([ui.goTo(12).press('p').at(), ui.press('p').at()]).toEqual([13, 12]);
    expect(inspect(ACP_OPENING.slice(0, 1)).press('p').hints()).toContain('This request has no response');
  });

  test('with the mouse', () => {
    const ui = inspect(AHP);
    expect(ui.click('subscribe').at()).toBe(4);
    expect(ui.wheel(8, 1).at()).toBe(7);
    expect(ui.click('2 State').detail()).toContain('resource: "ahp-chat:/c"');
    expect(ui.wheel(20, 1).detail()).not.toContain('resource:');
    expect(ui.click('↻').at()).toBe(17);
    expect(ui.click('? help').text()).toContain('one line down, up');
  });

  test('q closes the help, and quits only from the main view', () => {
    const ui = inspect(AHP).press('?', 'q', '/', 'q', 'Esc');
    expect(ui.inspector.hasQuit).toBe(false);
    expect(ui.press('q').inspector.hasQuit).toBe(true);
  });
});

describe('the overview', () => {
  test('shows the cut, the gap, the reconnect and the turn that was erased', () => {
    const ui = inspect(AHP);
    const [first, second] = [ui.line(/^ c1 editor/), ui.line(/^ c2 editor/)];
    expect(first).toMatch(/├─+F─+╳ +$/);
    expect(second).toMatch(/ ├─+↻─+┤/);
    expect(second.indexOf('├')).toBeGreaterThan(first.indexOf('╳') + 1);
    expect(ui.line(/^ chat:c/)).toMatch(/┣t1━+═+╳t2━+┫/);
  });

  test('shows prompts that overlap', () => {
    const ui = inspect([...ACP_OPENING, prompt('a'), prompt('b', { id: 3 }), stop(2, 'cancelled'), stop(3)]);
    expect(ui.line(/^ s /)).toMatch(/┣1━+═+2━+┫/);
  });

  test('by time, a long wait takes up its share', () => {
    const ui = inspect([...ACP_OPENING, prompt('a'), { ...stop(2), t: 60_000 }]);
    const turnCells = () => ui.line(/^ s /).split('━').length;
    const byEntry = turnCells();
    expect(ui.press('a').text()).toContain('by time');
    expect(turnCells()).toBeGreaterThan(byEntry * 3);
  });

  test('with more lanes than room, shows those at the cursor', () => {
    const visit = (_, index) => ['open', 'close'].map((event) => ({ conn: index + 1, event }));
    const ui = inspect(Array.from({ length: 40 }, visit).flat()).goTo(41);
    expect(
      ui
        .lines()
        .slice(1, 5)
        .map((line) => line.split(' ')[1]),
    ).toEqual(['c20', 'c21', 'c22', '+37']);
  });
});

describe('a growing recording', () => {
  test('is followed while the cursor is at the end, and only then', () => {
    const ui = inspect([]).grow(ACP_OPENING);
    expect(ui.title()).toMatch(/following.* 4\/4/);
    expect(
      ui
        .press('k')
        .grow([prompt('more')])
        .title(),
    ).toMatch(/live.* 3\/5/);
    expect(ui.hints()).toContain('G follow');
    ui.press('G', '5')
      .grow([chunk('so '), chunk('far')])
      .grow([chunk(' so good')]);
    expect(ui.detail()).toMatch(/agent +so far so good/);
  });

  test('is followed through a filter', () => {
    const ui = inspect([...ACP_OPENING, prompt('a')]).ask('&', 'method:session/prompt');
    expect(ui.grow([chunk('x'), stop(2), chunk('y')]).title()).toMatch(/2 matches.* 7\/8/);
  });
});

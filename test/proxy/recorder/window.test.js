// How far the wire may get ahead of the disk, with a relay whose writer answers when the test says so.
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { BatchTap } from '../../../src/proxy/recorder/tap.js';
import { StoreWindow } from '../../../src/proxy/recorder/window.js';
import { Relay } from '../../../src/proxy/relay.js';

beforeEach(() => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
});

function relayed(player) {
  const [answers, got] = [[], []];
  const tap = new BatchTap((_batch, done) => answers.push(done), new StoreWindow());
  const link = () => ({
    listen(listener) {
      this.listener = listener;
    },
    send: ({ data }) => got.push(String(data)) > 0,
    sendStderr: (data) => got.push(`stderr ${data}`) > 0,
    close: () => got.push('close'),
    pause() {},
    resume() {},
  });
  const host = link();
  const relay = new Relay({ conn: 1, client: link(), host, tap, player });
  const say = (text) => host.listener.frame({ data: Buffer.from(text) });
  function store(afterMs = 1) {
    tap.flush();
    vi.advanceTimersByTime(afterMs);
    for (const done of answers.splice(0)) done();
  }
  /** Whether a frame passes before it is stored. */
  function passes(text) {
    say(text);
    const hasPassed = got.at(-1) === text;
    store();
    expect(got.pop()).toBe(text);
    return hasPassed;
  }
  function warmUp(ms) {
    passes('before');
    vi.advanceTimersByTime(ms);
    passes('after');
  }
  return { relay, host, got, say, store, passes, warmUp };
}

test('at the start everything is stored before it is passed on, in order', () => {
  const { host, got, say, store } = relayed();
  say('a');
  host.listener.stderr(Buffer.from('b'));
  say('c');
  host.listener.closed({ code: 0 });
  expect(got).toEqual([]);
  store();
  expect(got).toEqual(['a', 'stderr b', 'c', 'close']);
});

test('after a second of quick answers a frame passes at once, unless the writer would need long for it', () => {
  const { passes, warmUp } = relayed();
  warmUp(900);
  expect(passes('early')).toBe(false);
  warmUp(100);
  expect([passes('small'), passes('x'.repeat(100_000))]).toEqual([true, false]);
});

test('a slow answer makes frames wait again, for ten times as long as it took', () => {
  const { say, store, passes, warmUp } = relayed();
  warmUp(1000);
  say('slow');
  store(300);
  warmUp(2900);
  expect(passes('soon')).toBe(false);
  warmUp(100);
  expect(passes('later')).toBe(true);
});

test('a writer that hangs holds the peers up once, for 15 seconds', () => {
  const { got, say } = relayed();
  say('a');
  vi.advanceTimersByTime(15_000);
  say('b');
  expect(got).toEqual(['a', 'b']);
});

test('a cut does not overtake what waits', () => {
  const { relay, got, say } = relayed();
  say('a');
  relay.cut({ by: 'network' });
  expect(got).toEqual(['a', 'close', 'close']);
});

test("a player's frames never wait", () => {
  expect(relayed({}).passes('a')).toBe(true);
});

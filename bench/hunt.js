// Measures the figures of docs/hunting.md. Name `bugs`, `healthy` or `jobs` to run less.
import { spawnSync } from 'node:child_process';
import { HEALTHY_RUN, smallAgent } from '../test/support/small-agent.js';
import { folder, tape, timed } from './processes.js';

const HEALTHY_HUNTS = 20;
const BUGS = [
  'fails-after-cancel',
  'mute-after-cancel',
  'ignores-second-prompt',
  'crashes-on-cancelled-permission',
  'crashes-on-second-cancel',
  'hangs-on-refusal',
  'runs-refused-tool',
  'tool-outlives-turn',
  'cancel-waits-for-tool',
  'idle-cancel-hits-next-turn',
  'load-lacks-last-turn',
  'forgets-cancelled-turn',
  'cancel-spoils-store',
  'fails-after-load',
];

const hunt = (agent, ...options) => tape('hunt', HEALTHY_RUN, '--json', '-o', folder, ...options, '--', ...agent);
function causesIn(bug) {
  const [program, ...args] = hunt(smallAgent(bug));
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8' });
  return status === 2 ? ['not tested'] : JSON.parse(stdout).map(({ cause }) => cause);
}

const PARTS = {
  bugs() {
    for (const bug of BUGS) console.log(`| ${bug} | ${causesIn(bug).join(', ') || '**missed**'} |`);
  },
  healthy() {
    const cleared = Array.from({ length: HEALTHY_HUNTS }, () => causesIn('none')).filter(({ length }) => length === 0);
    console.log(`| healthy | cleared ${cleared.length} of ${HEALTHY_HUNTS} times |`);
  },
  async jobs() {
    const slow = smallAgent('none', 150, 1000);
    const [alone, together] = [await timed(hunt(slow, '--jobs', 1)), await timed(hunt(slow))];
    console.log(
      `| one by one ${Math.round(alone / 1000)} s | side by side ${Math.round(together / 1000)} s | ${(together / alone).toFixed(2)} |`,
    );
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) await PARTS[name]();

import type { Command } from '@commander-js/extra-typings';
import { entryNumber, failOn, lazily } from '../options.js';
import {
  AGENT,
  cwdOption,
  faultOption,
  maxIdle,
  onlyConn,
  outputOption,
  REC,
  sideEffects,
  speedOption,
  timeOption,
  upstreamOption,
} from './live-options.js';

export function defineDriving(program: Command): void {
  program
    .command('drive')
    .description('play the recorded client against a live host or agent, and check the new run')
    .usage('[options] <REC> (--upstream <URL> | -- AGENT [ARG...])')
    .argument('<REC>', REC)
    .argument('[AGENT...]', AGENT)
    .addOption(upstreamOption)
    .addOption(speedOption())
    .addOption(maxIdle)
    .addOption(
      timeOption('--timeout <TIME>', 'call it a hang when the host is silent this much longer than it was', 60),
    )
    .addOption(timeOption('--linger <TIME>', 'stay until the host has been quiet this long', 0))
    .option('--audit', "at the end, compare the client's AHP chats with a fresh subscriber's")
    .option('--turns <N,N>', 'play only these turns, counted from 1', (text) => text.split(',').map(entryNumber))
    .addOption(onlyConn)
    .addOption(cwdOption)
    .addOption(sideEffects)
    .addOption(failOn)
    .addOption(faultOption)
    .addOption(outputOption)
    .action(lazily(() => import('../commands/drive.js')));

  program
    .command('hunt')
    .description('try faults at every distinct moment of a recording, and shrink the failures')
    .usage('[options] <REC> (--client <COMMAND> | --upstream <URL> | -- AGENT [ARG...])')
    .argument('<REC>', REC)
    .argument('[AGENT...]', AGENT)
    .option(
      '--client <COMMAND>',
      'the shell command of a client to test; it finds the host in AGENT_TAPE_URL or AGENT_TAPE_COMMAND',
    )
    .addOption(upstreamOption)
    .option('--seed <N>', 'picks the pairs of faults', entryNumber, 1)
    .option('--budget <N>', 'the most trials to search with; confirming and shrinking come on top', entryNumber, 40)
    .addOption(speedOption(Infinity, 'max'))
    .addOption(timeOption('--timeout <TIME>', 'call it a hang when a trial takes this much longer than it should', 10))
    .addOption(cwdOption)
    .addOption(sideEffects)
    .option('--dry-run', 'print the schedule and run nothing')
    .option('--json', 'print JSON')
    .option('-o, --output <DIR>', 'the folder for the recordings of failures (default: the state folder)')
    .action(lazily(() => import('../commands/hunt.js')));

  program
    .command('diff')
    .description('compare two recordings by meaning, ignoring ids and timing')
    .argument('<REC>', REC)
    .argument('<OTHER>', 'the recording to compare it with')
    .option('--json', 'print JSON')
    .action(lazily(() => import('../commands/diff.js')));
}

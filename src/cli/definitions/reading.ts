import type { Command } from '@commander-js/extra-typings';
import { entryNumber, failOn, lazily, REC_ARGUMENT, repeated } from '../options.js';

export function defineReading(program: Command): void {
  program
    .command('list')
    .description('list the stored recordings, newest first')
    .option('--json', 'print JSON')
    .action(lazily(() => import('../commands/list.js')));

  program
    .command('log')
    .description('print one line per entry')
    .argument('[REC]', REC_ARGUMENT)
    .option('--filter <Q>', 'only the entries that match, such as "dir:s2c type:chat/turn*" or n:100..150')
    .option('-f, --follow', 'keep printing as the recording grows')
    .option('--json', 'print one JSON object per entry')
    .action(lazily(() => import('../commands/log.js')));

  program
    .command('state')
    .description("show the channels' states, as a client saw them")
    .argument('[REC]', REC_ARGUMENT)
    .option('--client <ID>', 'this client: its id, or a part that only it has')
    .option('--channel <URI>', 'this channel or ACP session: its URI, or a part that only it has')
    .option('--at <N>', 'after this entry (default: the last)', entryNumber)
    .option('--diff <N>', 'show what changed between this entry and --at', entryNumber)
    .option('--optimistic', 'what the user saw: with the pending actions on top')
    .option('--json', 'print JSON')
    .action(lazily(() => import('../commands/state.js')));

  program
    .command('check')
    .description('name what went wrong')
    .argument('[REC]', REC_ARGUMENT)
    .option('--json', 'print JSON')
    .addOption(failOn)
    .option(
      '--ignore <RULE>',
      'leave out a rule, or those that a glob such as "acp/*" matches; may be repeated',
      repeated,
    )
    .action(lazily(() => import('../commands/check.js')));

  program
    .command('inspect')
    .description('scrub through a recording in the terminal')
    .argument('[REC]', REC_ARGUMENT)
    .option('--goto <N>', 'start at this entry', entryNumber)
    .action(lazily(() => import('../commands/inspect.js')));
}

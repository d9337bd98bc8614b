import type { Command } from 'commander';
import { entryNumber, lazily, REC_ARGUMENT } from '../options.js';

export function defineInspect(program: Command): void {
  program
    .command('inspect')
    .description('scrub through a recording in the terminal')
    .argument('[REC]', REC_ARGUMENT)
    .option('--goto <N>', 'start at this entry', entryNumber)
    .action(lazily(() => import('../commands/inspect.js')));
}

import type { Command } from 'commander';
import { lazily, REC_ARGUMENT } from '../options.js';

export function defineExchange(program: Command): void {
  program
    .command('import')
    .description('make one recording from logs')
    .argument('<FILE...>', 'the files to read')
    .requiredOption('-o, --output <FILE>', 'the new recording')
    .action(lazily(() => import('../commands/import.js')));

  program
    .command('export')
    .description('print a recording as text')
    .argument('[REC]', REC_ARGUMENT)
    .option('--filter <Q>', 'only the entries that match')
    .option('-o, --output <FILE>', 'write to this new file')
    .action(lazily(() => import('../commands/export.js')));
}

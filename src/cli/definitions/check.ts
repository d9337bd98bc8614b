import { Option, type Command } from 'commander';
import { lazily, REC_ARGUMENT, repeated } from '../options.js';

export function defineCheck(program: Command): void {
  program
    .command('check')
    .description('name what went wrong')
    .argument('[REC]', REC_ARGUMENT)
    .option('--json', 'print JSON')
    .addOption(
      new Option('--fail-on <LEVEL>', 'exit with 1 from this level up').choices(['error', 'warning']).default('error'),
    )
    .option(
      '--ignore <RULE>',
      'leave out a rule, or those that a glob such as "acp/*" matches; may be repeated',
      repeated,
    )
    .action(lazily(() => import('../commands/check.js')));
}

import type { Command } from '@commander-js/extra-typings';
import { lazily } from './options.js';

const LIVE_REC = 'the recording that a running "record" or "replay" writes or plays (default: the one active last)';

export function defineControl(program: Command): void {
  program
    .command('inject')
    .description('do a fault to a running "record" or "replay"')
    .usage('[REC] FAULT')
    .argument('[REC]', LIVE_REC)
    .argument('[FAULT]', 'an action such as "cut", done now; a whole sentence, to arm it; or "clear", to disarm all')
    .action(lazily(() => import('../commands/inject.js')));

  program
    .command('mark')
    .description('note this moment in a recording that is being made')
    .usage('[REC] [TEXT]')
    .argument('[REC]', LIVE_REC)
    .argument('[TEXT]', 'what happened, such as "it froze here"')
    .action(lazily(() => import('../commands/mark.js')));
}

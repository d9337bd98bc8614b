import type { Command } from '@commander-js/extra-typings';
import { AGENT, allowOrigin, DEFAULT_PORT, faultOption, listenOption, upstreamOption } from './live-options.js';
import { lazily, protocolOption } from './options.js';

export function defineRecording(program: Command): void {
  program
    .command('demo')
    .description('record, explain and replay a built-in session; it needs no account or network')
    .action(lazily(() => import('../commands/demo.js')));

  program
    .command('record')
    .description('stand between an editor and a host, and record every frame')
    .usage('[options] (--upstream <URL> | -- AGENT [ARG...])')
    .argument('[AGENT...]', AGENT)
    .addOption(upstreamOption)
    .addOption(
      listenOption('where the editor connects, on loopback unless a HOST is given').default(
        { port: DEFAULT_PORT },
        String(DEFAULT_PORT),
      ),
    )
    .addOption(allowOrigin)
    .option(
      '-o, --output <FILE>',
      'the recording to make or add to (default: that of a recorder above this one, or else a new one)',
    )
    .option('--name <HOP>', 'what to call this hop of a chain (default: its program or address)')
    .addOption(protocolOption)
    .addOption(faultOption)
    .passThroughOptions()
    .action(lazily(() => import('../commands/record.js')));
}

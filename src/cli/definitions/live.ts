import { InvalidArgumentError, Option, type Command } from 'commander';
import { lazily, repeated } from '../options.js';

export interface ListenAddress {
  host?: string;
  port: number;
}

const DEFAULT_PORT = 8765;
const AGENT = "the agent's command, after --";

function listenAddress(text: string): ListenAddress {
  const [, host, port] = /^(?:\[?(.+?)\]?:)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) throw new InvalidArgumentError('It takes PORT or HOST:PORT.');
  return { host, port: Number(port) };
}

const listen = (about: string): Option =>
  new Option('--listen <[HOST:]PORT>', `${about}; 0 picks a free port`).argParser(listenAddress);
const allowOrigin = (): Option =>
  new Option('--allow-origin <ORIGIN>', 'let web pages from this origin connect; may be repeated').argParser(repeated);
const fault = (): Option =>
  new Option(
    '--fault <F>',
    'do something to the traffic, such as "cut after type:chat/delta"; may be repeated',
  ).argParser(repeated);
const upstream = (): Option => new Option('--upstream <URL>', 'the host: ws://, wss:// or ws+unix://');

export function defineRecord(program: Command): void {
  program
    .command('record')
    .description('stand between an editor and a host, and record every frame')
    .usage('[options] (--upstream <URL> | -- AGENT [ARG...])')
    .argument('[AGENT...]', AGENT)
    .addOption(upstream())
    .addOption(
      listen('where the editor connects, on loopback unless a HOST is given').default(
        { port: DEFAULT_PORT },
        String(DEFAULT_PORT),
      ),
    )
    .addOption(allowOrigin())
    .option('-o, --output <FILE>', 'the recording to make or add to (default: a new one in the state folder)')
    .addOption(fault())
    .passThroughOptions()
    .action(lazily(() => import('../commands/record.js')));
}

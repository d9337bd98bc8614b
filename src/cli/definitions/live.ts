import parseDuration from 'parse-duration';
import { InvalidArgumentError, Option, type Command } from '@commander-js/extra-typings';
import { entryNumber, failOn, lazily, repeated } from '../options.js';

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

const listen = (about: string): Option<'--listen <[HOST:]PORT>', undefined, undefined, ListenAddress> =>
  new Option('--listen <[HOST:]PORT>', `${about}; 0 picks a free port`).argParser(listenAddress);
const allowOrigin = new Option(
  '--allow-origin <ORIGIN>',
  'let web pages from this origin connect; may be repeated',
).argParser(repeated);
const fault = new Option(
  '--fault <F>',
  'do something to the traffic, such as "cut after type:chat/delta"; may be repeated',
).argParser(repeated);
const upstream = new Option('--upstream <URL>', 'the host: ws://, wss:// or ws+unix://');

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
    .addOption(upstream)
    .addOption(
      listen('where the editor connects, on loopback unless a HOST is given').default(
        { port: DEFAULT_PORT },
        String(DEFAULT_PORT),
      ),
    )
    .addOption(allowOrigin)
    .option('-o, --output <FILE>', 'the recording to make or add to (default: a new one in the state folder)')
    .addOption(fault)
    .passThroughOptions()
    .action(lazily(() => import('../commands/record.js')));
}

function speed(text: string): number {
  const factor = text === 'max' ? Infinity : Number(text.replace(/x$/, ''));
  if (!(factor > 0)) throw new InvalidArgumentError('It takes a number above 0, or "max".');
  return factor;
}

function time(text: string): number {
  const milliseconds = /^[\d.]+$/.test(text) ? Number(text) * 1000 : parseDuration(text);
  if (milliseconds === null || !(milliseconds >= 0 && milliseconds < 2 ** 30))
    throw new InvalidArgumentError('It takes a time such as 500ms or 30s.');
  return milliseconds;
}

const REC = 'a recording, or any file that "import" reads';
const pace = (factor = 1, name = '1'): Option<'--speed <X|max>', undefined, number, number> =>
  new Option('--speed <X|max>', 'play this many times faster than it was recorded')
    .argParser(speed)
    .default(factor, name);
const timeOption = <Usage extends string>(
  usage: Usage,
  about: string,
  seconds: number,
): Option<Usage, undefined, number, number> =>
  new Option(usage, about).argParser(time).default(seconds * 1000, `${seconds}s`);
const maxIdle = timeOption('--max-idle <TIME>', 'shorten longer recorded pauses to this', 5);
const onlyConn = new Option(
  '--conn <N>',
  'play only the client, or the agent process, of this recorded connection',
).argParser(entryNumber);
const output = new Option('-o, --output <FILE>', 'record this run too');
const cwd = new Option('--cwd <DIR>', 'give the host this working directory (default: an empty temporary folder)');
const sideEffects = new Option(
  '--allow-side-effects',
  'also send what is not known to be harmless: it may write files, run commands or change settings',
);

export function definePlaying(program: Command): void {
  program
    .command('replay')
    .description('serve a recording as a fake host')
    .argument('<REC>', REC)
    .addOption(listen('serve over WebSocket, on loopback unless a HOST is given'))
    .addOption(new Option('--stdio', 'act as the agent process').conflicts(['listen', 'client']))
    .option('--client <COMMAND>', 'run this shell command against the host, as "hunt" does, and end when it ends')
    .addOption(pace())
    .addOption(maxIdle)
    .option('--strict', 'end with status 1 at the first divergence, or if a recorded prompt never comes')
    .addOption(
      new Option('--reconnect <HOW>', 'how to answer an AHP reconnect that the recording does not have')
        .choices(['replay', 'snapshot', 'resubscribe'])
        .default('replay' as const),
    )
    .option(
      '--stop-at <N>',
      'hold before this entry; then Enter or SIGUSR2 plays one entry, and "c" the rest',
      entryNumber,
    )
    .option('--once', 'exit when the recording is played and its clients have left')
    .addOption(onlyConn)
    .addOption(sideEffects)
    .addOption(allowOrigin)
    .addOption(fault)
    .addOption(output)
    .action(lazily(() => import('../commands/replay.js')));

  program
    .command('drive')
    .description('play the recorded client against a live host or agent, and check the new run')
    .usage('[options] <REC> (--upstream <URL> | -- AGENT [ARG...])')
    .argument('<REC>', REC)
    .argument('[AGENT...]', AGENT)
    .addOption(upstream)
    .addOption(pace())
    .addOption(maxIdle)
    .addOption(
      timeOption('--timeout <TIME>', 'call it a hang when the host is silent this much longer than it was', 60),
    )
    .addOption(timeOption('--linger <TIME>', 'stay until the host has been quiet this long', 0))
    .option('--audit', "at the end, compare the client's AHP chats with a fresh subscriber's")
    .option('--turns <N,N>', 'play only these turns, counted from 1', (text) => text.split(',').map(entryNumber))
    .addOption(onlyConn)
    .addOption(cwd)
    .addOption(sideEffects)
    .addOption(failOn)
    .addOption(fault)
    .addOption(output)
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
    .addOption(upstream)
    .option('--seed <N>', 'picks the pairs of faults', entryNumber, 1)
    .option('--budget <N>', 'the most trials to search with; confirming and shrinking come on top', entryNumber, 40)
    .addOption(pace(Infinity, 'max'))
    .addOption(timeOption('--timeout <TIME>', 'call it a hang when a trial takes this much longer than it should', 10))
    .addOption(cwd)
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

  program
    .command('bridge')
    .description('act as an agent process, and pass its stdio to a host that listens on WebSocket')
    .argument('<URL>', "the host's address")
    .action(lazily(() => import('../commands/bridge.js')));
}

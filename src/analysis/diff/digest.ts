// A recording as comparable lines: what was said, without the ids, times and cuts of the stream that differ by chance.
import type { Message } from '../../core/message.js';
import type { Step } from '../../core/protocol.js';
import { spokenIn, type Spoken } from '../../core/parts/replay.js';
import type { Finding } from '../../core/parts/rule.js';
import type { Recording } from '../../store/recording.js';
import { obtain } from '../../support/maps.js';
import { parseJson } from '../../support/json.js';
import { Checker } from '../checker.js';
import { Moment } from '../moment.js';
import { essence, withoutIncidentals } from '../meaning.js';
import type { Aliases } from './aliases.js';

export interface Line {
  step: Step;
  /** What must be equal. */
  meaning: unknown;
  /** The text of a run of chunks, which is joined into one line. */
  streamed?: string;
}

export interface Digest {
  /** Order holds within a client's channel and direction. Across them it is timing. */
  streams: Map<string, Line[]>;
  states: Map<string, unknown>;
  findings: Finding[];
}

/** Entry numbers inside our own states. */
const POSITIONAL = new Set(['n', 'cancelledAt', 'overlaps', 'unowned']);

export function digest(recording: Recording, aliases: Aliases): Digest {
  const moment = new Moment();
  const checker = new Checker();
  const streams = new Map<string, Line[]>();
  const clients = new Map<unknown, number>();
  const clientNumber = (key: unknown): number => obtain(clients, key, () => clients.size + 1);

  for (const entry of recording.entries()) {
    const applied = moment.apply(entry);
    checker.see(applied);
    const { step } = applied;
    const spoken = spokenIn(step);
    const rules = step.protocol.replay;
    // A cut shows in the reconnect that follows it. An agent's crash has nothing after it.
    const isBreak =
      entry.event === 'close' && entry.by === 'host' && !rules.sharesState && Boolean(entry.signal ?? entry.code);
    const isNoise = step.invalid && step.invalid.reason !== 'blank';
    if (!isBreak && !isNoise && (!spoken || rules.isHousekeeping(spoken))) continue;

    const client = clientNumber(rules.sharesState ? (step.facts.client ?? entry.conn) : entry.conn);
    const channel = aliases.id(step.facts.channel ?? '');
    const lines = obtain(streams, `${client} ${entry.dir ?? 'events'} ${channel}`, () => []);
    if (spoken) addFrame(lines, spoken, aliases);
    else lines.push({ step, meaning: entry.dir ? aliases.text(entry.line) : 'crash' });
  }

  for (const line of [...streams.values()].flat())
    line.streamed &&= parseJson(aliases.text(JSON.stringify(line.streamed))) as string;
  const findings = checker.finish(moment);
  // A log may end without saying that its connections did.
  for (const { conn } of recording.connections()) moment.apply({ n: recording.length, t: 0, conn, event: 'close' });
  const states = new Map<string, unknown>();
  const rulesOf = new Map(
    [...streams.values()].map(([line]) => [line!.step.protocol.name, line!.step.protocol.replay]),
  );
  for (const { protocol, client, channel, kind, state } of moment.views()) {
    const rules = rulesOf.get(protocol);
    const bare = withoutIncidentals(
      state,
      (key) => POSITIONAL.has(key) || (rules?.isIncidental(key, undefined) ?? false),
    );
    const owner = rules?.sharesState ? ` of client ${clientNumber(client)}` : '';
    states.set(`${kind} ${aliases.id(channel)}${owner}`, parseJson(aliases.text(JSON.stringify(bare ?? null))));
  }
  return { streams, states, findings };
}

function addFrame(lines: Line[], { step, message }: Spoken, aliases: Aliases): void {
  const { protocol, facts } = step;
  const piece = protocol.streamPiece(message);
  const last = lines.at(-1);
  if (
    piece &&
    last?.streamed !== undefined &&
    last.step.facts.type === facts.type &&
    last.step.facts.turn === facts.turn
  ) {
    last.streamed += piece.text;
    return;
  }
  const meaning = piece ? { type: facts.type } : { method: facts.method, ...meaningOf(message, step, aliases) };
  lines.push({ step, meaning, streamed: piece?.text });
}

function meaningOf(message: Message, { protocol, facts }: Step, aliases: Aliases): object {
  const member = protocol.replay.requestIdMember?.(message);
  const bare = withoutIncidentals(essence(message, facts.method, protocol.replay), (key) => key === member);
  return parseJson(aliases.text(JSON.stringify(bare))) as object;
}

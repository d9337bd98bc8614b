// A recording as comparable items: what was said, without the ids, times and cuts of the stream that differ by chance.
import type { EntrySource } from '../../core/entry.js';
import type { Finding } from '../../core/parts/rule.js';
import { hasMessage, type Step } from '../../core/step.js';
import { protocolNamed } from '../../protocols/index.js';
import { obtain } from '../../support/maps.js';
import { Checker } from '../checker.js';
import { essence, withoutIncidentals } from '../meaning.js';
import { Moment } from '../moment.js';
import type { Aliases } from './aliases.js';

export interface DigestItem {
  step: Step;
  /** What must be equal. A run of chunks is one item, with all of its text. */
  meaning: unknown;
}

export interface Digest {
  /** Order holds within a client's channel and direction. Across them it is timing. */
  streams: Map<string, DigestItem[]>;
  states: Map<string, unknown>;
  findings: Finding[];
}

/** Entry numbers inside our own states. */
const NOT_COMPARED = new Set(['n', 'cancelledAt', 'overlaps', 'unowned']);

export function digest(recording: EntrySource, aliases: Aliases): Digest {
  const moment = new Moment();
  const checker = new Checker();
  const streams = new Map<string, DigestItem[]>();
  const texts = new Map<DigestItem, string>();
  const clients = new Map<unknown, number>();
  const numberOf = (key: string): number => obtain(clients, key, () => clients.size + 1);

  for (const entry of recording.entries()) {
    const applied = moment.apply(entry);
    checker.see(applied);
    const { step } = applied;
    const { facts, message, protocol, invalid } = step;
    // A cut shows in the reconnect that follows it. An agent's crash has nothing after it.
    const isCrash =
      entry.event === 'close' && entry.by === 'host' && !protocol.reconnects && Boolean(entry.signal ?? entry.code);
    const isNoise = invalid && invalid.reason !== 'blank';
    if (!isCrash && !isNoise && (!message || step.role === 'housekeeping')) continue;

    const piece = message && protocol.streamPiece(message);
    const kind = !piece && comesAtAnyTime(step) ? (facts.type ?? facts.method) : '';
    const key = `${numberOf(step.peer.client)} ${entry.dir ?? 'events'} ${aliases.id(facts.channel ?? '')} ${kind}`;
    const items = obtain(streams, key, () => []);
    const last = items.at(-1);
    if (
      piece &&
      last &&
      texts.has(last) &&
      last.step.facts.type === facts.type &&
      last.step.facts.turn === facts.turn
    ) {
      texts.set(last, texts.get(last) + piece.text);
      continue;
    }
    items.push({ step, meaning: piece ? undefined : aliases.of(meaningOf(step), facts.channel) });
    if (piece) texts.set(items.at(-1)!, piece.text);
  }
  for (const [item, text] of texts) item.meaning = aliases.of({ text }, undefined);

  const findings = checker.finish();
  // A log may end without saying that its connections did.
  for (const conn of moment.conversation.connections.keys())
    moment.apply({ n: recording.length, t: 0, conn, event: 'close' });
  const states = new Map<string, unknown>();
  for (const { protocol, channel, kind, state } of moment.views()) {
    const { isIncidental } = protocolNamed(protocol);
    const bare = withoutIncidentals(state ?? null, (key) => NOT_COMPARED.has(key) || isIncidental(key, undefined));
    // Several clients or hops may each have a view of one channel.
    let name = `${kind} ${aliases.id(channel)}`;
    for (let view = 2; states.has(name); view++) name = `${kind} ${aliases.id(channel)}, view ${view}`;
    states.set(name, aliases.of(bare, channel));
  }
  return { streams, states, findings };
}

/** A title, a plan or a mode keeps its order among its own kind only. It may land anywhere in a stream. */
function comesAtAnyTime(step: Step): boolean {
  const { entry, message, role, protocol } = step;
  const isUpdate = entry.dir === 's2c' && message?.kind === 'notification' && (role === 'action' || role === 'notice');
  return isUpdate && hasMessage(step) && !protocol.replay.landmark?.(step);
}

function meaningOf(step: Step): unknown {
  const { entry, facts, message, protocol } = step;
  if (!message) return entry.dir ? entry.line : 'crash';
  const member = protocol.replay.requestIdMember?.(message);
  return {
    method: message.method ?? facts.method,
    ...(withoutIncidentals(essence(message, step), (key) => key === member) as object),
  };
}

// Keeps the shape of a conversation and none of its content. docs/sharing.md lists what stays.
import { constants } from 'node:os';
import { BREAKPOINT_ACTIONS, type Draft, type Entry, type FrameEntry } from '../../core/entry.js';
import { parseFrame, type Message } from '../../core/message.js';
import type { Speech, SpeechPiece } from '../../core/parts/sharing.js';
import type { Row } from '../../core/step.js';
import { protocolNamed, streamPieceOf } from '../../protocols/index.js';
import { parseJson } from '../../support/json.js';
import { FRAME_LIMIT_BYTES } from '../../support/limits.js';
import { obtain } from '../../support/maps.js';
import { MessageStandIns } from './message-stand-ins.js';
import { FrameScrubber, type Origin } from './scrub-frame.js';
import { filler, type StandIns } from './stand-ins.js';

/** An entry is not written until every streamed text that it has a piece of is complete. */
interface Slot {
  row: Row;
  /** Where it has been read as a message, and so is JSON. */
  origin: Origin | undefined;
  piecesDue: number;
  /** The stand-in for each of its pieces, by the piece's text. */
  chosen?: Map<string, string>;
}

type Stream = { slot: Slot; piece: SpeechPiece }[];

interface Connection {
  speech?: Speech;
  streams: Map<string, Stream>;
}

const NO_SPEECH: ReturnType<Speech> = { ended: [], pieces: [] };
const EVENTS = new Set<string>(['open', 'close', 'eof', 'stream-end', 'rejected', 'refused', 'fault', 'mark', 'hole']);
/** These keys hold no content: the text format's reader and the proxy allow only numbers, flags or fixed words. */
const KEPT_KEYS = new Set(
  't conn dir binary unterminated framing injected lost guessed transport parent description by side code status dropped skipped'.split(
    ' ',
  ),
);
const CHANNELS_KEYS = new Set(['channels', 'skippedChannels']);
/** Entries wait behind an unfinished text. Past either limit, it is taken to have ended. */
const MOST_WAITING = 100_000;
const MOST_WAITING_CHARS = 2 * FRAME_LIMIT_BYTES;

/** One entry out for each one in, in the same order. A fault keeps its action's name if that is one of `faultActions`. */
export function* scrubbed(rows: Iterable<Row>, faultActions: readonly { name: string }[]): Generator<Draft> {
  const scrubber = new Scrubber(new Set([...faultActions.map(({ name }) => name), ...BREAKPOINT_ACTIONS]));
  for (const row of rows) {
    scrubber.add(row);
    yield* scrubber.ready();
  }
  scrubber.finishAll();
  yield* scrubber.ready();
}

class Scrubber {
  readonly #frames = new FrameScrubber();
  readonly #messages = new MessageStandIns(this.#frames.standIns);
  readonly #connections = new Map<number, Connection>();
  readonly #waiting: Slot[] = [];
  #waitingChars = 0;

  constructor(private readonly faultActions: ReadonlySet<string>) {}

  add(row: Row): void {
    const { entry, facts } = row;
    const connection = obtain(this.#connections, entry.conn, (): Connection => ({ streams: new Map() }));
    const message = heardMessage(entry);
    const { ended, pieces } = (message && streamedIn(message, row, connection)) ?? NO_SPEECH;
    const origin = message && {
      protocol: facts.protocol,
      method: message.method ?? facts.method,
      channel: facts.channel,
    };
    const slot: Slot = { row, origin, piecesDue: pieces.length };
    this.#waiting.push(slot);
    this.#waitingChars += entry.dir ? entry.line.length : 0;

    for (const name of entry.event === 'close' ? connection.streams.keys() : ended) this.#finish(connection, name);
    for (const piece of pieces) {
      obtain(connection.streams, piece.stream, () => []).push({ slot, piece });
      if (piece.isLast) this.#finish(connection, piece.stream);
    }
    if (entry.event === 'close') this.#connections.delete(entry.conn);
    if (this.#waiting.length > MOST_WAITING || this.#waitingChars > MOST_WAITING_CHARS) this.finishAll();
  }

  *ready(): Generator<Draft> {
    const blocked = this.#waiting.findIndex(({ piecesDue }) => piecesDue > 0);
    if (blocked === 0) return;
    for (const { row, origin, chosen } of this.#waiting.splice(0, blocked === -1 ? Infinity : blocked)) {
      const { entry, facts } = row;
      const { standIns } = this.#frames;
      this.#waitingChars -= entry.dir ? entry.line.length : 0;
      const kept = keptOf(entry, standIns);
      // Its command is scrubbed, and would give the hop another name.
      if (entry.event === 'open' && facts.hop !== undefined && (entry.hop ?? entry.command))
        Object.assign(kept, { hop: this.#frames.hop(facts.hop) });
      if (!entry.dir) yield { ...kept, ...eventKeysOf(entry, standIns, this.faultActions) } as unknown as Draft;
      else if (entry.dir === 'stderr') yield withLine(kept, entry, standIns.text(entry.line));
      else {
        if (entry.original !== undefined) kept.original = this.#frames.frame(entry.original, facts, chosen);
        const line = origin
          ? this.#frames.json(entry.line, origin, chosen)
          : this.#frames.frame(entry.line, facts, chosen);
        yield withLine(kept, entry, line);
      }
    }
  }

  finishAll(): void {
    for (const connection of this.#connections.values()) {
      for (const name of connection.streams.keys()) this.#finish(connection, name);
    }
  }

  /** Replaces the text that the pieces spell, and cuts it again where they were cut. */
  #finish({ streams }: Connection, name: string): void {
    const stream = streams.get(name);
    if (!stream) return;
    streams.delete(name);
    const whole = stream.map(({ piece }) => piece.text).join('');
    const text = this.#standInFor(whole, stream[0]!);
    let [read, written] = [0, 0];
    for (const { slot, piece } of stream) {
      read += piece.text.length;
      const end = read === whole.length ? text.length : Math.floor((read * text.length) / whole.length);
      (slot.chosen ??= new Map()).set(piece.text, text.slice(written, end));
      slot.piecesDue--;
      written = end;
    }
  }

  #standInFor(whole: string, { slot, piece }: Stream[number]): string {
    if (!piece.ofMessage) return piece.isHistory ? this.#messages.forHistory(whole) : this.#messages.forMessage(whole);
    return parseJson(whole) === undefined
      ? filler(whole)
      : this.#frames.frame(whole, { protocol: slot.row.facts.protocol });
  }
}

/** A frame that a fault dropped never reached the client, so it is no part of the streamed text. */
function heardMessage(entry: Entry): Message | undefined {
  const parsed = entry.dir === 'c2s' || (entry.dir === 's2c' && !entry.lost) ? parseFrame(entry.line) : undefined;
  return parsed?.kind === 'invalid' ? undefined : parsed;
}

function streamedIn(message: Message, row: Row, connection: Connection): ReturnType<Speech> | undefined {
  const { entry, facts } = row;
  const piece = streamPieceOf(message);
  if (piece?.ofMessage) return { ended: [], pieces: [{ ...piece, stream: `${entry.dir} ${piece.stream}` }] };
  connection.speech ??= protocolNamed(facts.protocol).sharing.speech?.();
  return connection.speech?.(message, row);
}

/** It adds to `kept`, since copying that for each frame took a tenth of the time. */
function withLine(kept: Record<string, unknown>, entry: FrameEntry, line: string): Draft {
  const chars = entry.chars ?? entry.line.length;
  kept.line = line;
  if (chars !== line.length) kept.chars = chars;
  if (entry.damaged !== undefined) kept.damaged = 'the recording does not have all of this frame';
  return kept as unknown as Draft;
}

function eventKeysOf(entry: Entry, standIns: StandIns, faultActions: ReadonlySet<string>): object {
  const replaced = (text: string | undefined): string | undefined => text && standIns.text(text);
  const more: Record<string, unknown> = { event: EVENTS.has(entry.event!) ? entry.event : replaced(entry.event) };
  if ('reason' in entry) more.reason = replaced(entry.reason);
  if (entry.event === 'open') {
    more.at = entry.at && new Date(entry.at).toISOString();
    more.url = replaced(entry.url);
    more.subprotocol = replaced(entry.subprotocol);
    more.command = entry.command?.map(replaced);
  } else if (entry.event === 'close') {
    more.signal = Object.hasOwn(constants.signals, entry.signal ?? '') ? entry.signal : undefined;
  } else if (entry.event === 'mark') {
    more.text = replaced(entry.text);
  } else if (entry.event === 'fault') {
    more.action = faultActions.has(entry.action) ? entry.action : replaced(entry.action);
    more.fault = `${more.action as string} ${replaced(entry.fault)}`;
  }
  return Object.fromEntries(Object.entries(more).filter(([, value]) => value !== undefined));
}

/** What any entry keeps. Channels get the stand-ins that they have in frames, so that a hole blinds only their rules. */
function keptOf(entry: Entry, standIns: StandIns): Record<string, unknown> {
  const kept: Record<string, unknown> = {};
  for (const key in entry) {
    const value: unknown = entry[key as keyof Entry];
    if (KEPT_KEYS.has(key)) kept[key] = value;
    else if (CHANNELS_KEYS.has(key)) kept[key] = (value as string[] | undefined)?.map((name) => standIns.text(name));
  }
  return kept;
}

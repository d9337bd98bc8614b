// Keeps the shape of a conversation and none of its content. docs/sharing.md lists what stays.
import { constants } from 'node:os';
import { streamPieceOf } from '../protocols/index.js';
import { parseFrame } from '../protocols/jsonrpc/message.js';
import type { Row, StreamPiece } from '../protocols/protocol.js';
import type { Draft, Entry, FrameEntry } from '../recording/entry.js';
import { rewriteTokens, tokenText } from '../support/json-text.js';
import { parseJson } from '../support/json.js';
import { obtain } from '../support/maps.js';
import { FRAME_LIMIT_BYTES } from '../wire/limits.js';
import { FrameScrubber } from './scrub-frame.js';
import { filler, type StandIns } from './stand-ins.js';

/** An entry on its way out. A piece of a split message has no `draft` until the whole can be scrubbed. */
interface Slot {
  row: Row;
  piece?: StreamPiece;
  draft?: Draft;
}

const EVENTS = new Set<string>(['open', 'close', 'eof', 'refused', 'fault', 'hole']);
/** Their values are numbers, flags or fixed words, as the text format's reader and the proxy see to. */
const KEPT_KEYS = [
  't',
  'conn',
  'dir',
  'binary',
  'unterminated',
  'injected',
  'lost',
  'guessed',
  'transport',
  'by',
  'code',
  'status',
  'dropped',
];
const FAULT_ACTIONS = new Set(['cut', 'drop', 'delay', 'cancel']);
/** Entries wait behind an unfinished message. Past this many, it is given up and its pieces become filler. */
const MOST_WAITING = 100_000;

/** One entry out for each one in, in the same order. */
export function* scrubbed(rows: Iterable<Row>): Generator<Draft> {
  const scrubber = new FrameScrubber();
  const unfinished = new Map<string, Slot[]>();
  let waiting: Slot[] = [];
  let waitingChars = 0;

  function finish(isDue: (key: string) => boolean): void {
    for (const [key, slots] of unfinished) {
      if (!isDue(key)) continue;
      scrubPieces(slots, scrubber);
      unfinished.delete(key);
    }
  }

  for (const row of rows) {
    const { entry } = row;
    const slot: Slot = { row, piece: pieceOf(row) };
    waiting.push(slot);
    waitingChars += entry.dir ? entry.line.length : 0;
    if (slot.piece) {
      const own = `${entry.conn} ${entry.dir} ${slot.piece.stream}`;
      obtain(unfinished, own, () => []).push(slot);
      if (slot.piece.isLast) finish((key) => key === own);
    } else {
      slot.draft = entry.dir ? scrubLine(row, entry, scrubber) : scrubEvent(entry, scrubber.standIns);
    }
    if (entry.event === 'close') finish((key) => key.startsWith(`${entry.conn} `));
    if (waiting.length > MOST_WAITING || waitingChars > 2 * FRAME_LIMIT_BYTES) finish(() => true);

    const ready = unfinished.size === 0 ? waiting.length : waiting.findIndex(({ draft }) => !draft);
    if (ready === 0) continue;
    for (const { draft, row: done } of waiting.slice(0, ready)) {
      waitingChars -= done.entry.dir ? done.entry.line.length : 0;
      yield draft!;
    }
    waiting = waiting.slice(ready);
  }
  finish(() => true);
  for (const { draft } of waiting) yield draft!;
}

/** A piece that a fault took is not part of the message that arrived. */
function pieceOf({ entry, facts }: Row): StreamPiece | undefined {
  if (!entry.dir || facts.kind !== 'notification' || (entry.lost && entry.dir === 's2c')) return undefined;
  const message = parseFrame(entry.line);
  const piece = message.kind === 'invalid' ? undefined : streamPieceOf(message);
  return piece?.ofMessage && piece;
}

function scrubLine({ facts }: Row, entry: FrameEntry, scrubber: FrameScrubber): Draft {
  return withLine(
    entry,
    entry.dir === 'stderr' ? scrubber.standIns.text(entry.line) : scrubber.frame(entry.line, facts.protocol),
  );
}

/** Scrubs the message that the pieces spell, and cuts it again where they were cut. */
function scrubPieces(slots: readonly Slot[], scrubber: FrameScrubber): void {
  const { protocol } = slots[0]!.row.facts;
  const whole = slots.map(({ piece }) => piece!.text).join('');
  const text = parseJson(whole) === undefined ? filler(whole) : scrubber.frame(whole, protocol);
  let [read, written] = [0, 0];
  for (const slot of slots) {
    const entry = slot.row.entry as FrameEntry;
    read += slot.piece!.text.length;
    const end = read === whole.length ? text.length : Math.floor((read * text.length) / whole.length);
    const [blank, part] = [filler(slot.piece!.text), JSON.stringify(text.slice(written, end))];
    // The piece's text is the one string that comes out as this filler.
    const line = rewriteTokens(scrubber.frame(entry.line, protocol), (token, _path, isKey) =>
      !isKey && tokenText(token) === blank ? part : undefined,
    );
    slot.draft = withLine(entry, line);
    written = end;
  }
}

function withLine(entry: FrameEntry, line: string): Draft {
  const chars = entry.chars ?? entry.line.length;
  return {
    ...keptKeysOf(entry),
    line,
    ...(chars !== line.length && { chars }),
    ...(entry.damaged !== undefined && { damaged: 'the recording does not have all of this frame' }),
  } as Draft;
}

function scrubEvent(entry: Entry, standIns: StandIns): Draft {
  const event = { ...keptKeysOf(entry), event: EVENTS.has(entry.event!) ? entry.event : standIns.text(entry.event!) };
  const replaced = (text: string | undefined): string | undefined => text && standIns.text(text);
  const more: Record<string, unknown> = {};
  if ('reason' in entry) more.reason = replaced(entry.reason);
  if (entry.event === 'open') {
    more.at = entry.at && new Date(entry.at).toISOString();
    more.url = replaced(entry.url);
    more.subprotocol = replaced(entry.subprotocol);
    more.command = entry.command?.map(replaced);
  } else if (entry.event === 'close') {
    more.signal = Object.hasOwn(constants.signals, entry.signal ?? '') ? entry.signal : undefined;
  } else if (entry.event === 'fault') {
    more.action = FAULT_ACTIONS.has(entry.action) ? entry.action : replaced(entry.action);
    more.fault = `${more.action as string} ${replaced(entry.fault)}`;
  }
  return { ...event, ...Object.fromEntries(Object.entries(more).filter(([, value]) => value !== undefined)) } as Draft;
}

function keptKeysOf(entry: Entry): object {
  const kept: Record<string, unknown> = {};
  for (const key of KEPT_KEYS) if (key in entry) kept[key] = entry[key as keyof Entry];
  return kept;
}

// JSON-RPC messages and nothing else. Who sent each one follows from its method, or from the request that it answers.
import { opposite, type Direction, type Draft } from '../../core/entry.js';
import { isResponse, parseFrame, type Message, type Response, type RpcId } from '../../core/message.js';
import type { DirectionFinder } from '../../core/parts/sharing.js';
import { PROTOCOLS } from '../../protocols/index.js';
import { clip, count } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { arrayOf } from '../../support/json.js';
import { obtain } from '../../support/maps.js';
import { frameText, Handshakes } from './rebuilt.js';
import { badLine, type FileRecord, type ReadWatcher } from './records.js';

interface Verdict {
  dir: Direction;
  guessed?: true;
}

export function isPlainMessage({ text }: FileRecord): boolean {
  return parseFrame(text).kind !== 'invalid';
}

export async function* readPlain(batches: AsyncIterable<FileRecord[]>, watcher: ReadWatcher): AsyncGenerator<Draft[]> {
  const handshakes = new Handshakes();
  let directions = new Directions();
  let conn = 0;
  let isKnownProtocol = false;
  let guesses = 0;
  let firstGuess: string | undefined;
  let path = '';

  function draftOf(record: FileRecord): Draft {
    const messages = messagesOf(record);
    const message = messages[0]!;
    if (handshakes.startsConnection(message)) [conn, directions] = [conn + 1, new Directions()];
    const verdicts = messages.map((item) => directions.of(item));
    const verdict = verdicts.find(({ guessed }) => !guessed) ?? verdicts[0]!;
    path = record.path;
    isKnownProtocol ||= PROTOCOLS.some((protocol) => protocol.sharing.survey && protocol.recognises(message));
    if (verdict.guessed) {
      guesses++;
      firstGuess ??= `line ${record.line} (${clip(message.method ?? 'a response', 40)})`;
    }
    const line = record.text.includes('\n') ? frameText(record.value, record) : record.text;
    return { t: 0, conn, line, ...verdict };
  }

  for await (const records of batches) yield records.map(draftOf);
  if (!firstGuess) return;
  if (!isKnownProtocol) {
    throw new UserError(
      `${path} is JSON-RPC of no protocol that we know, so the direction of ${firstGuess} is unknown: ` +
        'give each message a "dir", as docs/format.md shows',
    );
  }
  watcher.note(
    `${path}: nothing settles the direction of ${count(guesses, 'message')}, from ${firstGuess} on; ` +
      '"log" marks each as guessed',
  );
}

/** One, or those of a batch. */
function messagesOf(record: FileRecord): Message[] {
  const items = arrayOf(record.value);
  return (items.length > 0 ? items.map((item) => frameText(item, record)) : [record.text]).map((text) => {
    const message = parseFrame(text);
    if (message.kind === 'invalid') throw badLine(record, `this is ${message.reason}`);
    return message;
  });
}

/** Of one connection. */
class Directions {
  readonly #finders: DirectionFinder[] = PROTOCOLS.map(({ sharing }) => sharing.directionFinder());
  /** Both sides count their own ids, so one id can be open both ways. */
  readonly #open = new Map<RpcId, Verdict[]>();

  of(message: Message): Verdict {
    const settled = this.#finders.map((find) => find(message)).find(Boolean);
    if (isResponse(message)) return this.#ofResponse(message, settled);
    const likely = message.kind === 'request' ? 'c2s' : 's2c';
    const verdict: Verdict = settled ? { dir: settled } : { dir: likely, guessed: true };
    if (message.kind === 'request') obtain(this.#open, message.id, () => []).push(verdict);
    return verdict;
  }

  #ofResponse({ id }: Response, byShape: Direction | undefined): Verdict {
    const open = this.#open.get(id) ?? [];
    const fitting = open.filter(({ dir }) => dir !== byShape);
    // A request made inside another is most often answered first.
    const request = fitting.at(-1) ?? open.at(-1);
    if (!request) return byShape ? { dir: byShape } : { dir: 's2c', guessed: true };
    open.splice(open.indexOf(request), 1);
    if (open.length === 0) this.#open.delete(id);
    const isDoubtful = request.guessed || fitting.some(({ dir }) => dir !== request.dir);
    return { dir: opposite(request.dir), ...(isDoubtful && { guessed: true }) };
  }
}

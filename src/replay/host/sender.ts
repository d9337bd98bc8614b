// Carries out one host frame: sends it with the live ids, holds it back, or ends the connection.
import { bytesOf, type CloseBody, type FrameEntry } from '../../core/entry.js';
import type { IdMap } from '../../core/ids.js';
import { isResponse, requestsNamedIn } from '../../core/message.js';
import type { HostModel } from '../../core/parts/host-model.js';
import { hasMessage, type MessageStep, type Step } from '../../core/step.js';
import type { Cursor } from './cursor.js';
import type { ExpectedFrame, ExpectedFrames } from './expected.js';
import type { HostFrame } from './host-frames.js';
import type { LiveClient } from './live-clients.js';
import type { Matcher } from './matcher.js';
import type { HostCommands } from './player.js';

export interface SenderParts {
  expected: ExpectedFrames;
  ids: IdMap;
  matcher: Matcher;
  model: HostModel;
  allowSideEffects: boolean;
  output: Pick<HostCommands, 'send' | 'stderr' | 'close' | 'tell'>;
}

export class Sender {
  /** The answers that were played, and that may be asked for again. */
  readonly answers = new Map<ExpectedFrame, string>();

  constructor(private readonly parts: SenderParts) {}

  /** False if it was held back. `live` is absent while the cursor's client is away. */
  send(cursor: Cursor, live: LiveClient | undefined, frame: HostFrame): boolean {
    const { step } = frame;
    const { entry } = step;
    if (entry.dir === 's2c' && this.#holdBack(cursor, step)) return false;
    if (hasMessage(step)) this.#sendMessage(cursor, step, frame);
    else if (cursor.conn !== undefined && entry.dir) this.#sendBytes(cursor.conn, entry);
    else if (cursor.conn !== undefined && entry.event === 'close') this.#close(cursor.conn, live, entry);
    return true;
  }

  #sendMessage(
    { conn, expectations, client }: Cursor,
    step: MessageStep,
    { answers, isLate = false }: HostFrame,
  ): void {
    const { ids, matcher, model } = this.parts;
    const asked = step.request && answers;
    // The client must use the ids that the host hands out, so no other may be paired with them.
    if (asked)
      ids.learn(
        step.ids,
        step.ids.map((id) => ({ ...id, value: id.value && ids.value(id.value) })),
      );
    const text = ids.text(step.text);
    const status = asked && expectations.statusOf(asked);
    if (asked && asked.kind !== 'ordered' && asked.kind !== 'optional') this.answers.set(asked, text);
    model.play({
      step,
      text,
      channel: step.facts.channel && ids.value(step.facts.channel),
      client: client.number,
      conn,
      recordedRequest: asked && matcher.withLiveIds(asked, expectations),
      liveRequest: status?.is === 'received' && status.conn === conn ? status.request : undefined,
      isLate,
    });
  }

  #sendBytes(conn: number, entry: FrameEntry): void {
    const { ids, output } = this.parts;
    if (entry.dir === 'stderr')
      return output.stderr(conn, Buffer.concat([bytesOf(entry), Buffer.from(entry.unterminated ? '' : '\n')]));
    const data = entry.base64 === undefined ? Buffer.from(ids.text(entry.line)) : bytesOf(entry);
    output.send(conn, { data, binary: entry.binary, shape: entry.unterminated && 'unterminated', n: entry.n });
  }

  #close(conn: number, live: LiveClient | undefined, { by, code, reason, signal }: CloseBody): void {
    if (by !== 'client') this.parts.output.close(conn, { code, reason, signal });
    else if (live?.hasEndedInput) this.parts.output.close(conn, { code: signal ? 0 : code, wasAsked: true });
  }

  /** Keeps from the editor whatever is not known to be harmless, and does without its answer. */
  #holdBack({ expectations }: Cursor, { entry: { n }, message, text }: Step): boolean {
    const { allowSideEffects, expected, output } = this.parts;
    if (allowSideEffects) return false;
    const { isHarmless } = expected.protocol.replay;
    const harmful = (message ? [message] : requestsNamedIn(text)).find((one) => !isResponse(one) && !isHarmless(one));
    if (!harmful) return false;
    const answer = expected.answerTo(n);
    if (answer) expectations.settle(answer, { is: 'unneeded' });
    const then = answer ? ', and carried on with the recorded answer' : '';
    output.tell(`held back entry ${n}, ${harmful.method}${then}; --allow-side-effects sends it`);
    return true;
  }
}

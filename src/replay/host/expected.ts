// The frames that the recorded clients sent. The fake host keeps these in memory, and reads its own as it plays them.
import { isInjected } from '../../core/entry.js';
import { isResponse } from '../../core/message.js';
import type { Sessions } from '../../core/parts/replay.js';
import type { Protocol } from '../../core/protocol.js';
import { hasMessage, type Role, type Step } from '../../core/step.js';
import { stepsOf } from '../../protocols/index.js';
import { obtain } from '../../support/maps.js';
import type { RecordedClient, RecordedHost } from '../recorded.js';

/** How much of the recording waits for a client's frame. */
export type ExpectedKind =
  /** A handshake: everything after it on its connection. */
  | 'opening'
  /** A prompt, a cancel, an action or an answer: everything after it in its session. These come in the recorded order. */
  | 'ordered'
  /** A request with effects: its answer and what follows in its session, until the client moves on without it. */
  | 'call'
  /** Its channel, until the client moves on without it. */
  | 'subscription'
  /** A question: only its answer. */
  | 'query'
  /** Only its answer, and nobody misses it. */
  | 'optional';

export interface ExpectedFrame {
  n: number;
  client: RecordedClient;
  /** It has no message if the frame is not JSON-RPC. */
  step: Step;
  kind: ExpectedKind;
  session: string | undefined;
  /** The recorded host answered it with an error. */
  failed: boolean;
  /** The request that it names by id. */
  refersTo?: ExpectedFrame;
}

const KINDS: Record<Role, ExpectedKind> = {
  handshake: 'opening',
  reconnect: 'opening',
  load: 'call',
  call: 'call',
  subscribe: 'subscription',
  query: 'query',
  'turn-start': 'ordered',
  cancel: 'ordered',
  'turn-end': 'ordered',
  chunk: 'ordered',
  action: 'ordered',
  snapshot: 'optional',
  notice: 'optional',
  housekeeping: 'optional',
};

export function expectedKindOf({ message, role }: Step): ExpectedKind {
  return !message ? 'call' : isResponse(message) ? 'ordered' : KINDS[role!];
}

/** Neither a message nor noise that a peer could object to. */
export function isPieceOrBlank({ message, piece, invalid }: Step): boolean {
  return !message && (piece !== undefined || invalid?.reason === 'blank');
}

export class ExpectedFrames {
  readonly protocol: Protocol;
  readonly sessions: Sessions;
  readonly #byEntry = new Map<number | undefined, ExpectedFrame>();
  readonly #byRequest = new Map<number | undefined, ExpectedFrame>();
  readonly #byReplyKey = new Map<string | undefined, ExpectedFrame[]>();
  readonly #byClient = new Map<RecordedClient, ExpectedFrame[]>();
  readonly #bySignature = new Map<string, ExpectedFrame[]>();

  constructor(readonly host: RecordedHost) {
    this.protocol = host.protocol;
    this.sessions = host.protocol.replay.sessions();
    for (const step of stepsOf(host.entries())) {
      if (hasMessage(step)) this.sessions.see?.(step);
      if (step.entry.dir === 'c2s') this.#add(step);
      // An answer may be the first to name the channel that its request is about.
      const asked = step.entry.dir === 's2c' && this.at(step.facts.request);
      if (asked)
        Object.assign(asked, { session: asked.session ?? step.facts.channel, failed: step.facts.kind === 'error' });
    }
    for (const frame of this.#byEntry.values()) frame.session = this.sessions.of(frame.session);
  }

  /** In the recorded order. */
  of(client: RecordedClient): readonly ExpectedFrame[] {
    return this.#byClient.get(client) ?? [];
  }

  at(n: number | undefined): ExpectedFrame | undefined {
    return this.#byEntry.get(n);
  }

  /** The client's response to the host's request at entry `n`. */
  answerTo(n: number | undefined): ExpectedFrame | undefined {
    return this.#byRequest.get(n);
  }

  /** The frame that a host's response or echo answers. */
  answeredBy(step: Step): ExpectedFrame | undefined {
    if (step.request) return this.at(step.request.entry.n);
    return this.#byReplyKey.get(this.#replyKeyOf(step))?.findLast(({ n }) => n < step.entry.n);
  }

  /** Those of a client that could mean the same as a live frame. */
  alike(live: Step, client: RecordedClient): readonly ExpectedFrame[] {
    return (!live.request && this.#bySignature.get(signatureOf(live, client))) || [];
  }

  #add(step: Step): void {
    const { entry, facts, message, request } = step;
    const replyKey = this.#replyKeyOf(step);
    if (isInjected(entry) || isPieceOrBlank(step)) return;
    if (message?.kind === 'notification' && step.role === 'housekeeping' && replyKey === undefined) return;
    // A complaint about noise answers no request, and not every client makes one.
    if (message && isResponse(message) && !request) return;

    const client = this.host.clientOf.get(entry.conn)!;
    const frames = obtain(this.#byClient, client, () => []);
    const frame: ExpectedFrame = {
      n: entry.n,
      client,
      step,
      kind: expectedKindOf(step),
      session: facts.channel,
      failed: false,
    };
    const member = message && this.protocol.replay.requestIdMember?.(message);
    if (member) {
      frame.refersTo = frames.findLast(
        (other) => other.step.facts.kind === 'request' && other.step.facts.id === message.params[member],
      );
      frame.session = frame.refersTo?.session;
    }
    frames.push(frame);
    this.#byEntry.set(entry.n, frame);
    if (request) this.#byRequest.set(request.entry.n, frame);
    else obtain(this.#bySignature, signatureOf(step, client), () => []).push(frame);
    if (replyKey !== undefined) obtain(this.#byReplyKey, replyKey, () => []).push(frame);
  }

  #replyKeyOf(step: Step): string | undefined {
    return hasMessage(step) ? this.protocol.replay.replyKey?.(step) : undefined;
  }
}

function signatureOf({ message, facts }: Step, client: RecordedClient): string {
  return `${client.number} ${message?.kind} ${message?.method} ${facts.type}`;
}

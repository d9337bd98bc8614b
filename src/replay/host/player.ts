// The fake host. It matches what live clients send against what the recorded ones sent, and moves a cursor on for each.
import { frameText } from '../../analysis/describe.js';
import { isInjected } from '../../core/entry.js';
import { IdMap } from '../../core/ids.js';
import { ErrorCode, errorLine, isResponse, responseLine, withId } from '../../core/message.js';
import type { HostModel, ReconnectStyle } from '../../core/parts/host-model.js';
import { hasMessage, type Row, type Step } from '../../core/step.js';
import { newConversation } from '../../protocols/index.js';
import type { Difference } from '../../support/differences.js';
import type { Ending, Frame } from '../../wire/link.js';
import type { Commands, Divergence, Pace, Player } from '../player.js';
import type { RecordedClient } from '../recorded.js';
import { Cursor } from './cursor.js';
import { Expectations } from './expectations.js';
import { expectedKindOf, isPieceOrBlank, type ExpectedFrame, type ExpectedFrames } from './expected.js';
import { LiveClients, type LiveClient, type Reassignment } from './live-clients.js';
import { Matcher, nearest } from './matcher.js';
import { Sender, type SenderParts } from './sender.js';

export interface HostOptions {
  pace: Pace;
  reconnect: ReconnectStyle;
  allowSideEffects: boolean;
  /** Asked before each of the host's frames and disconnects. False holds the replay there. */
  mayPlay(row: Row): boolean;
  played(row: Row): void;
}

export interface HostCommands extends Commands {
  stderr(conn: number, data: Buffer): void;
  /** Whether the client has yet to read what was sent. */
  isBehind(conn: number): boolean;
}

/** A question this close to its recorded moment gets the recorded answer, and not one from the current state. */
const NEAR_MS = 250;
const BACKLOG_CHARS = 1024 * 1024;
const ASKED_TO_EXIT: Ending = { code: 0, wasAsked: true };

export class HostPlayer implements Player {
  readonly ids = new IdMap();
  readonly #model: HostModel;
  readonly #matcher: Matcher;
  readonly #clients: LiveClients;
  readonly #sender: Sender;
  /** The live run. A frame of ours has the number of the recorded entry that it stands for. */
  readonly #live = newConversation();
  #received = 0;
  /** Set while a cursor catches up with a client that has had those frames from another. */
  #isMuted = false;
  /** Set while a chunk is sent. The live conversation can do without those, and parsing each would halve the speed. */
  #isStreaming = false;

  constructor(
    readonly expected: ExpectedFrames,
    private readonly options: HostOptions,
    private readonly commands: HostCommands,
  ) {
    const { reconnect, allowSideEffects } = options;
    const matcher = (this.#matcher = new Matcher(expected, this.ids));
    this.#clients = new LiveClients(expected, matcher, (client, expectations) => this.#newCursor(client, expectations));
    const output: SenderParts['output'] = {
      send: (conn, frame) => this.#isMuted || this.#send(conn, frame),
      stderr: (conn, data) => this.#isMuted || commands.stderr(conn, data),
      close: (conn, ending) => this.#isMuted || this.#close(conn, ending),
      tell: commands.tell,
    };
    this.#model = expected.protocol.replay.host({
      reconnect,
      allowSideEffects,
      send: (conn, text, n) => output.send(conn, { data: Buffer.from(text), n }),
      isYetToCome: (channel) => this.#isYetToCome(channel),
      abandonTurn: (conn, channel) => this.#abandonTurn(conn, channel),
      tell: commands.tell,
    });
    this.#sender = new Sender({ expected, ids: this.ids, matcher, model: this.#model, allowSideEffects, output });
  }

  get cursors(): readonly Cursor[] {
    return this.#clients.cursors;
  }

  get isFinished(): boolean {
    const isDone = ({ isFinished, expectations, client }: Cursor): boolean =>
      isFinished && !expectations.requiredBefore(Infinity, client);
    return this.#clients.free.length === 0 && this.cursors.every(isDone);
  }

  /** Whether every recorded client has been and gone, and this frame begins a client that the run has not met. */
  isOverFor(conn: number, frame: Frame): boolean {
    return (
      this.#clients.byConn.size === 0 &&
      this.#clients.free.length === 0 &&
      !this.#clients.cursorOf(this.#peek(conn, frame))
    );
  }

  receive(conn: number, frame: Frame, now: number): void {
    const injected = frame.injected || undefined;
    const step = this.#live.read({
      n: --this.#received,
      t: now,
      conn,
      dir: 'c2s',
      line: frame.data.toString(),
      injected,
    });
    const live = this.#clients.senderOf(step, (earlier) => this.#close(earlier, {}));
    if (this.#model.hear?.(step) || isPieceOrBlank(step)) return;
    if (step.message && isResponse(step.message)) this.#hearAnswer(live, step, now);
    else this.#hear(live, step, now);
  }

  /** The expected frame that a live one would be, without its being received. */
  expectedFor(conn: number, frame: Frame): ExpectedFrame | undefined {
    const step = this.#peek(conn, frame);
    if (step.request) return this.expected.answerTo(step.facts.request);
    const cursor = this.#clients.byConn.get(conn)?.cursor ?? this.#clients.cursorOf(step);
    const client = cursor?.client ?? this.#clients.free[0];
    return (
      client && this.#matcher.find(step, client, cursor?.expectations ?? new Expectations(this.expected.of(client)))
    );
  }

  /** A fault took a frame that was meant for us. */
  lost(conn: number, frame: Frame): void {
    const expected = this.expectedFor(conn, frame);
    if (expected) this.#clients.byConn.get(conn)?.cursor?.expectations.lost.add(expected);
  }

  endInput(conn: number): void {
    const live = this.#clients.byConn.get(conn);
    if (live) live.hasEndedInput = true;
    else this.commands.close(conn, ASKED_TO_EXIT);
  }

  closed(conn: number): void {
    this.#clients.leave(conn);
    this.#model.closed?.(conn);
    this.#live.read({ n: --this.#received, t: 0, conn, event: 'close' });
  }

  restart(): void {
    this.#model.restart?.();
  }

  advance(now: number): number | undefined {
    let wake: number | undefined;
    for (const cursor of this.cursors) {
      // A host goes on working while its client is away. An agent process does not.
      const due = cursor.conn !== undefined || this.expected.protocol.reconnects ? cursor.advance(now) : undefined;
      const { conn } = cursor;
      if (due !== undefined) wake = Math.min(wake ?? due, due);
      else if (conn !== undefined && this.#clients.byConn.get(conn)?.hasEndedInput && !this.commands.isBehind(conn))
        this.#close(conn, ASKED_TO_EXIT);
    }
    for (const [conn, { cursor, hasEndedInput }] of this.#clients.byConn)
      if (hasEndedInput && !cursor) this.#close(conn, ASKED_TO_EXIT);
    return wake;
  }

  waitingFor(): string | undefined {
    for (const { conn, awaited, expectations, client } of this.cursors) {
      if (this.#backlog(conn) > 0) return 'the client to give credit on a windowed channel';
      const frame = awaited ?? expectations.requiredBefore(Infinity, client);
      if (frame)
        return `${frame.client === client ? 'the client' : 'another client'} to send entry ${frame.n}: ${frameText(frame.step)}`;
    }
    return undefined;
  }

  /** Each paragraph is one way to deal with a request or a notification, from the most faithful to the least. */
  #hear(live: LiveClient, step: Step, now: number): void {
    const { cursor } = live;
    const kind = expectedKindOf(step);
    const frame =
      cursor && !isInjected(step.entry) ? this.#matcher.find(step, cursor.client, cursor.expectations) : undefined;
    if (frame && isDue(cursor!, frame)) return this.#accept(live, frame, step, now);

    if (hasMessage(step) && this.#model.answerFromState?.(step, cursor?.client.number, frame !== undefined)) {
      // A recorded reconnect is still needed, because its cut is still to come.
      if (frame && kind !== 'opening' && kind !== 'ordered') cursor!.expectations.settle(frame, { is: 'unneeded' });
      return;
    }

    // It is early. That is in order if all that it skips are frames that a fault took.
    const skipped = frame ? cursor!.expectations.orderedBefore(frame).filter((earlier) => !earlier.step.request) : [];
    const [first] = skipped.filter((earlier) => !cursor!.expectations.lost.has(earlier));
    if (frame && !first) {
      for (const earlier of skipped) cursor!.abandon(earlier);
      return this.#accept(live, frame, step, now);
    }

    // Housekeeping is no divergence, and neither is a copy that a fault made.
    if (kind === 'optional' || isInjected(step.entry))
      return step.message?.kind === 'request' ? this.#reply(step, responseLine(step.message.id, {})) : undefined;

    const moved = this.#clients.reassign(live, step);
    if (moved) return moved.forEach((move) => this.#catchUp(move, move.live === live, now));

    if (cursor && (this.#answerAgain(live, cursor, step, now) || this.#acceptStandIn(live, cursor, step, now))) return;

    const early = `the client sent ${frameText(step)} too early: entry ${first?.n}, ${first && frameText(first.step)}, comes first`;
    this.#refuse(
      step,
      frame ? { message: early, nearest: nearest(frame, 'not due yet') } : this.#matcher.explainMiss(step, cursor),
    );
  }

  /** A question may be repeated at will, and a call when the connection that made it is gone. */
  #answerAgain(live: LiveClient, { client, expectations }: Cursor, step: Step, now: number): boolean {
    const used = this.#matcher.findReceived(step, client, expectations);
    const status = used && expectations.statusOf(used);
    if (!used || status?.is !== 'received' || !status.request) return false;
    const isOrphaned = !this.#clients.byConn.has(status.conn);
    const answer = this.#sender.answers.get(used);
    if (answer !== undefined && (isOrphaned || used.kind === 'query'))
      this.#reply(step, withId(answer, step.facts.id ?? null));
    else if (isOrphaned && used.kind !== 'ordered') this.#accept(live, used, step, now);
    else return false;
    return true;
  }

  #acceptStandIn(live: LiveClient, { client, expectations }: Cursor, step: Step, now: number): boolean {
    const call = this.expected
      .of(client)
      .find((frame) => frame.kind === 'call' && !frame.failed && expectations.isOpen(frame));
    const recorded = call?.step.message;
    if (!recorded || !step.message || !this.expected.protocol.replay.standsFor?.(step.message, recorded)) return false;
    this.#accept(live, call, step, now);
    return true;
  }

  #hearAnswer(live: LiveClient, step: Step, now: number): void {
    const frame = this.expected.answerTo(step.facts.request);
    live.history = undefined;
    if (!frame || !live.cursor?.expectations.isOpen(frame)) return;
    const { method = '' } = frame.step.facts;
    const mayDiffer = this.expected.protocol.replay.answerMayDiffer?.(method);
    const matters = ({ path: [member, detail] }: Difference): boolean =>
      member === 'error' ? detail === undefined || detail === 'code' : !mayDiffer;
    const differences = this.#matcher.compare(frame, step, live.cursor.expectations).filter(matters);
    // The recording cannot follow another answer, so it carries on with its own.
    if (differences.length > 0)
      this.commands.diverge({
        message: `the client answered ${method} differently`,
        nearest: nearest(frame, 'differs'),
        differences,
      });
    this.#accept(live, frame, step, now);
  }

  #accept(live: LiveClient, frame: ExpectedFrame, step: Step, now: number): void {
    const cursor = live.cursor!;
    const undo = this.#matcher.bind(frame, step);
    const request = step.message?.kind === 'request' ? step.message : undefined;
    cursor.expectations.settle(frame, { is: 'received', conn: step.entry.conn, at: now, request });
    if (hasMessage(step) && frame.step.message) this.#model.matched?.(step, frame.step.message);
    if (frame.kind !== 'optional') this.#clients.remember(live, step, undo);
    // A handshake's answer goes out before the other clients' frames that waited for it.
    if (frame.kind === 'opening') this.#clients.cursors = [cursor, ...this.cursors.filter((other) => other !== cursor)];
    for (const other of this.cursors) if (other.expectations === cursor.expectations) other.release(frame);
  }

  #refuse(step: Step, divergence: Divergence): void {
    const where = divergence.nearest ? `; nearest is entry ${divergence.nearest.n} (${divergence.nearest.status})` : '';
    const reason = `agent-tape: ${divergence.message}${where}`;
    if (step.message?.kind === 'request') this.#reply(step, errorLine(step.message.id, ErrorCode.internal, reason));
    else if (hasMessage(step)) this.#model.refuse?.(step, reason);
    this.commands.diverge(divergence);
  }

  /** Moves a new cursor in silence as far as its client has got. With `owesAnswer`, the last frame is yet to be answered. */
  #catchUp({ live, history, frames }: Reassignment, owesAnswer: boolean, now: number): void {
    const cursor = live.cursor!;
    const answered = owesAnswer ? frames.slice(0, -1) : frames;
    const rest = this.expected
      .of(cursor.client)
      .filter((frame) => frame.kind !== 'optional' && !answered.includes(frame));
    const next = owesAnswer ? frames.at(-1) : rest[0];
    this.#isMuted = true;
    answered.forEach((frame, index) => this.#accept(live, frame, history[index]!, now));
    cursor.advance(now, next?.n ?? Infinity);
    this.#isMuted = false;
    if (owesAnswer) this.#accept(live, next!, history.at(-1)!, now);
  }

  #newCursor(client: RecordedClient, expectations: Expectations): Cursor {
    for (const frame of this.options.allowSideEffects ? [] : this.expected.of(client)) {
      const { message } = frame.step;
      if (message && this.expected.protocol.replay.reportsSideEffect?.(message))
        expectations.settle(frame, { is: 'unneeded' });
    }
    return new Cursor(this.expected, client, expectations, {
      pace: this.options.pace,
      mayPlay: ({ conn }, { step }) =>
        !(conn !== undefined && this.commands.isBehind(conn)) &&
        this.#backlog(conn) <= (step.entry.event ? 0 : BACKLOG_CHARS) &&
        this.options.mayPlay(step),
      play: (cursor, frame) => {
        this.#isStreaming = frame.step.role === 'chunk';
        const wasSent = this.#sender.send(cursor, this.#clients.byConn.get(cursor.conn ?? 0), frame);
        this.#isStreaming = false;
        if (wasSent && !this.#isMuted) this.options.played(frame.step);
      },
    });
  }

  #isYetToCome(channel: string): boolean {
    const isUnanswered = (frame: ExpectedFrame): boolean =>
      frame.kind === 'subscription' &&
      this.ids.value(frame.step.facts.channel ?? '') === channel &&
      !this.#sender.answers.has(frame);
    return this.cursors.some(({ client }) => this.expected.of(client).some(isUnanswered));
  }

  #abandonTurn(conn: number, channel: string): void {
    const cursor = this.#clients.byConn.get(conn)?.cursor;
    if (!cursor) return;
    const isRunning = (frame: ExpectedFrame): boolean =>
      frame.step.role === 'turn-start' &&
      cursor.expectations.statusOf(frame)?.is === 'received' &&
      this.ids.value(frame.step.facts.channel ?? '') === channel;
    const prompt = this.expected.of(cursor.client).findLast(isRunning);
    for (const other of this.cursors) if (prompt && other.expectations === cursor.expectations) other.abandon(prompt);
  }

  #backlog(conn: number | undefined): number {
    return conn === undefined ? 0 : (this.#model.backlog?.(conn) ?? 0);
  }

  /** What a frame would be, read in a copy of the live conversation. */
  #peek(conn: number, { data }: Frame): Step {
    return this.#live.fork().read({ n: 0, t: 0, conn, dir: 'c2s', line: data.toString() });
  }

  #reply({ entry }: Step, text: string): void {
    this.#send(entry.conn, { data: Buffer.from(text) });
  }

  #send(conn: number, frame: Frame): void {
    if (!this.#isStreaming) this.#live.read({ n: frame.n ?? 0, t: 0, conn, dir: 's2c', line: frame.data.toString() });
    this.commands.send(conn, frame);
  }

  #close(conn: number, ending: Ending): void {
    this.closed(conn);
    this.commands.close(conn, ending);
  }
}

/** Whether the replay has got to an expected frame, or is about to without the client's help. */
function isDue(cursor: Cursor, frame: ExpectedFrame): boolean {
  const { expectations, client, position } = cursor;
  if (!expectations.isOpen(frame) || expectations.requiredBefore(frame.n, client)) return false;
  if (frame.kind === 'ordered' || frame.kind === 'call' || frame.kind === 'optional') return true;
  const isFarOff = frame.step.entry.t - position.t > NEAR_MS;
  return !cursor.hasBefore(
    frame.n,
    ({ step: { entry }, answers }) =>
      answers?.kind !== 'query' &&
      answers?.kind !== 'optional' &&
      (entry.event === 'close' || (entry.dir === 's2c' && isFarOff)),
  );
}

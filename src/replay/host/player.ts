// The fake host: it hears the live clients, and conducts a track for each.
import { Decoder } from '../../protocols/decoder.js';
import { ErrorCode, errorLine, isResponse, responseLine, withId, type RpcId } from '../../core/message.js';
import { isInjected } from '../../protocols/frame-flags.js';
import type { Row } from '../../core/protocol.js';
import { spokenIn, type HostModel, type ReconnectStyle, type ReplayRules } from '../../core/parts/replay.js';
import type { Difference } from '../../support/differences.js';
import type { Ending, Frame } from '../../wire/link.js';
import { IdMap } from '../../core/ids.js';
import { frameText, type Commands, type Divergence, type Pace, type Player } from '../player.js';
import type { Beat } from './beats.js';
import { Casting, type Caller, type Recast } from './casting.js';
import { Ledger } from './ledger.js';
import { Matcher, nearest, type Heard } from './matcher.js';
import { Performer, type Props } from './performer.js';
import type { Cue, Lane, Script } from './script.js';
import { Track } from './track.js';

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

export class HostPlayer implements Player {
  readonly ids = new IdMap();
  readonly #rules: ReplayRules;
  readonly #model: HostModel;
  readonly #matcher: Matcher;
  readonly #decoder = new Decoder();
  readonly #casting: Casting;
  readonly #callers: Map<number, Caller>;
  readonly #performer: Performer;
  #heard = 0;
  /** While a track catches up with a client that has had those frames from another. */
  #isMuted = false;

  constructor(
    private readonly script: Script,
    private readonly options: HostOptions,
    private readonly commands: HostCommands,
  ) {
    this.#rules = script.protocol.replay;
    this.#matcher = new Matcher(this.#rules, this.ids);
    this.#casting = new Casting(script, this.#matcher, (lane, ledger) => this.#newTrack(lane, ledger));
    this.#callers = this.#casting.callers;
    const { reconnect, allowSideEffects } = options;
    const output: Props['output'] = {
      send: (conn, frame) => this.#isMuted || commands.send(conn, frame),
      stderr: (conn, data) => this.#isMuted || commands.stderr(conn, data),
      hangUp: (conn, ending) => this.#isMuted || this.#hangUp(conn, ending),
      tell: commands.tell,
    };
    this.#model = this.#rules.host({
      reconnect,
      allowSideEffects,
      send: (conn, text, n) => output.send(conn, { data: Buffer.from(text), n }),
      isYetToCome: (channel) => this.#isYetToCome(channel),
      abandonTurn: (conn, channel) => this.#abandonTurn(conn, channel),
      tell: commands.tell,
    });
    this.#performer = new Performer({
      script,
      ids: this.ids,
      matcher: this.#matcher,
      model: this.#model,
      allowSideEffects,
      output,
    });
  }

  get tracks(): readonly Track[] {
    return this.#casting.tracks;
  }

  /** Every recorded client has had a live one, and all of those have left. */
  get isSpent(): boolean {
    return this.#callers.size === 0 && this.#casting.freeLanes.length === 0;
  }

  get isFinished(): boolean {
    return (
      this.#casting.freeLanes.length === 0 &&
      this.tracks.every(({ isFinished, ledger, lane }) => isFinished && !ledger.requiredBefore(Infinity, lane))
    );
  }

  /** Whether a frame begins a client that this run has not met. */
  isStranger(frame: Frame): boolean {
    const { facts } = new Decoder().decode({ n: 0, t: 0, conn: 0, dir: 'c2s', line: frame.data.toString() });
    return !this.#casting.trackOf(facts.client);
  }

  receive(conn: number, frame: Frame, now: number): void {
    const step = this.#decoder.decode({
      n: ++this.#heard,
      t: now,
      conn,
      dir: 'c2s',
      line: frame.data.toString(),
      injected: frame.injected || undefined,
    });
    const heard = { step, spoken: spokenIn(step) };
    const caller = this.#casting.callerFor(heard, (earlier) => this.#hangUp(earlier, {}));
    if (this.#model.hear(step)) return;
    if (!heard.spoken && (step.message || step.invalid?.reason === 'blank')) return;
    if (heard.spoken && isResponse(heard.spoken.message)) this.#hearAnswer(caller, heard, heard.spoken.message.id, now);
    else this.#hear(caller, heard, now);
  }

  /** The cue that a frame would be, without its being heard. */
  cueFor(conn: number, frame: Frame): Cue | undefined {
    const step = this.#decoder.fork().decode({ n: 0, t: 0, conn, dir: 'c2s', line: frame.data.toString() });
    const heard = { step, spoken: spokenIn(step) };
    const caller = this.#callers.get(conn);
    if (heard.spoken && isResponse(heard.spoken.message))
      return this.script.byRequest.get(caller?.asked.get(heard.spoken.message.id)?.[0] ?? 0);
    const track = caller?.track ?? this.#casting.trackOf(step.facts.client);
    const lane = track?.lane ?? this.#casting.freeLanes[0];
    return lane && this.#matcher.find(heard, lane, track?.ledger ?? new Ledger([lane]));
  }

  missed(conn: number, frame: Frame): void {
    const cue = this.cueFor(conn, frame);
    if (cue) this.#callers.get(conn)?.track?.ledger.missed.add(cue);
  }

  endInput(conn: number): void {
    const caller = this.#callers.get(conn);
    if (caller) caller.hasEndedInput = true;
    else this.commands.close(conn, { code: 0, wasAsked: true });
  }

  closed(conn: number): void {
    this.#casting.leave(conn);
    this.#model.closed(conn);
    this.#decoder.decode({ n: ++this.#heard, t: 0, conn, event: 'close' });
  }

  restart(): void {
    this.#model.restart();
  }

  advance(now: number): number | undefined {
    let wake: number | undefined;
    for (const track of this.tracks) {
      // A host goes on working while its client is away. An agent process does not.
      const due = track.conn !== undefined || this.#rules.sharesState ? track.advance(now) : undefined;
      if (due !== undefined) wake = Math.min(wake ?? due, due);
      else if (
        track.conn !== undefined &&
        this.#callers.get(track.conn)?.hasEndedInput &&
        !this.commands.isBehind(track.conn)
      ) {
        this.#hangUp(track.conn, { code: 0, wasAsked: true });
      }
    }
    for (const [conn, { track, hasEndedInput }] of this.#callers)
      if (hasEndedInput && !track) this.#hangUp(conn, { code: 0, wasAsked: true });
    return wake;
  }

  waitingFor(): string | undefined {
    for (const { conn, awaited, ledger, lane } of this.tracks) {
      if (conn !== undefined && this.#model.backlog(conn) > 0) return 'the client to give credit on a windowed channel';
      const cue = awaited ?? ledger.requiredBefore(Infinity, lane);
      if (cue)
        return `${cue.lane === lane ? 'the client' : 'another client'} to send entry ${cue.n}: ${frameText(cue.step)}`;
    }
    return undefined;
  }

  #hear(caller: Caller, heard: Heard, now: number): void {
    const { spoken, step } = heard;
    const { track } = caller;
    const weight = spoken ? this.#rules.weigh(spoken.message) : 'call';
    const cue = track && !isInjected(step.entry) ? this.#matcher.find(heard, track.lane, track.ledger) : undefined;
    if (cue && this.#isAtHand(track!, cue)) return this.#accept(caller, cue, heard, now);
    if (spoken && this.#model.improvise(spoken, track?.lane.number, cue !== undefined)) {
      // A recorded reconnect still comes with its cut.
      if (cue && weight !== 'opening' && weight !== 'ordered') track!.ledger.settle(cue, { is: 'waived' });
      return;
    }
    const skipped = cue ? track!.ledger.orderedBefore(cue).filter((earlier) => !earlier.step.request) : [];
    const [first] = skipped.filter((earlier) => !track!.ledger.missed.has(earlier));
    if (cue && !first) {
      for (const earlier of skipped) track!.abandon(earlier);
      return this.#accept(caller, cue, heard, now);
    }
    // Housekeeping is no divergence, and neither is a copy that a fault made.
    if (weight === 'chore' || isInjected(step.entry)) {
      return spoken?.message.kind === 'request' ? this.#reply(heard, responseLine(spoken.message.id, {})) : undefined;
    }
    const recasts = this.#casting.recast(caller, heard);
    if (recasts) return recasts.forEach((recast) => this.#catchUp(recast, recast.caller === caller, now));

    if (this.#answerAgain(caller, heard, now)) return;
    const due = track?.lane.cues.find(
      (other) => other.weight === 'call' && !other.failed && track.ledger.isOpen(other),
    );
    if (spoken && due?.spoken && this.#rules.standsFor?.(spoken.message, due.spoken.message))
      return this.#accept(caller, due, heard, now);
    const early = `the client sent ${frameText(step)} too early: entry ${first?.n}, ${first && frameText(first.step)}, comes first`;
    this.#refuse(
      heard,
      cue
        ? { message: early, nearest: nearest(cue, 'not due yet') }
        : this.#matcher.explainMiss(heard, track?.lane, track?.ledger),
    );
  }

  /** A question may be repeated at will, and a call when the connection that made it is gone. */
  #answerAgain(caller: Caller, heard: Heard, now: number): boolean {
    const { track } = caller;
    const used = track && this.#matcher.findUsed(heard, track.lane, track.ledger);
    const standing = used && track.ledger.standingOf(used);
    if (!used || standing?.is !== 'given' || !standing.request) return false;
    const isOrphaned = !this.#callers.has(standing.conn);
    const answer = this.#performer.answers.get(used);
    if (answer !== undefined && (isOrphaned || used.weight === 'query'))
      this.#reply(heard, withId(answer, heard.spoken!.message.id ?? null));
    else if (isOrphaned && used.weight !== 'ordered') this.#accept(caller, used, heard, now);
    else return false;
    return true;
  }

  /** Whether the replay has got to a cue, or is about to without the client's help. */
  #isAtHand(track: Track, cue: Cue): boolean {
    const { ledger, lane } = track;
    if (!ledger.isOpen(cue) || ledger.requiredBefore(cue.n, lane)) return false;
    if (cue.weight === 'ordered' || cue.weight === 'call' || cue.weight === 'chore') return true;
    const isFarOff = ({ step: { entry } }: Beat): boolean =>
      entry.dir === 's2c' && cue.step.entry.t - track.position.t > NEAR_MS;
    const isCut = ({ step: { entry } }: Beat): boolean => entry.event === 'close';
    return !track.hasBefore(
      cue.n,
      (beat) => beat.answers?.weight !== 'query' && beat.answers?.weight !== 'chore' && (isCut(beat) || isFarOff(beat)),
    );
  }

  #hearAnswer(caller: Caller, heard: Heard, id: RpcId, now: number): void {
    const cue = this.script.byRequest.get(caller.asked.get(id)?.shift() ?? 0);
    if (caller.asked.get(id)?.length === 0) caller.asked.delete(id);
    caller.history = undefined;
    if (!cue || !caller.track?.ledger.isOpen(cue)) return;
    const mayDiffer = this.#rules.answerMayDiffer?.(cue.step.facts.method ?? '');
    const matters = ({ path: [member, detail] }: Difference): boolean =>
      member === 'error' ? detail === undefined || detail === 'code' : !mayDiffer;
    const differences = this.#matcher.compare(cue, heard, caller.track.ledger).filter(matters);
    // The recording cannot follow another answer, so it carries on with its own.
    if (differences.length > 0) {
      this.commands.diverge({
        message: `the client answered ${cue.step.facts.method} differently`,
        nearest: nearest(cue, 'differs'),
        differences,
      });
    }
    this.#accept(caller, cue, heard, now);
  }

  #accept(caller: Caller, cue: Cue, heard: Heard, now: number): void {
    const { spoken, step } = heard;
    const undo = this.#matcher.bind(cue, heard);
    const request = spoken?.message.kind === 'request' ? spoken.message : undefined;
    caller.track!.ledger.settle(cue, { is: 'given', conn: step.entry.conn, at: now, request });
    if (spoken && cue.spoken) this.#model.matched(spoken, cue.spoken.message);
    if (cue.weight !== 'chore') this.#casting.remember(caller, heard, undo);
    // Its answer goes out before the other clients' frames that waited for it.
    if (cue.weight === 'opening')
      this.#casting.tracks = [caller.track!, ...this.tracks.filter((track) => track !== caller.track)];
    for (const track of this.tracks) if (track.ledger === caller.track!.ledger) track.release(cue);
  }

  #refuse(heard: Heard, divergence: Divergence): void {
    const { spoken } = heard;
    const where = divergence.nearest ? `; nearest is entry ${divergence.nearest.n} (${divergence.nearest.status})` : '';
    const reason = `agent-tape: ${divergence.message}${where}`;
    if (spoken?.message.kind === 'request')
      this.#reply(heard, errorLine(spoken.message.id, ErrorCode.internal, reason));
    else if (spoken) this.#model.refuse(spoken, reason);
    this.commands.diverge(divergence);
  }

  #reply({ step }: Heard, text: string): void {
    this.commands.send(step.entry.conn, { data: Buffer.from(text) });
  }

  /** Plays a new lane in silence as far as its client has got. With `isLastNew`, the last frame is yet to be answered. */
  #catchUp({ caller, track, history, cues }: Recast, isLastNew: boolean, now: number): void {
    const answered = isLastNew ? cues.slice(0, -1) : cues;
    const next = isLastNew
      ? cues.at(-1)
      : track.lane.cues.find((cue) => cue.weight !== 'chore' && !answered.includes(cue));
    this.#isMuted = true;
    answered.forEach((cue, index) => this.#accept(caller, cue, history[index]!, now));
    track.advance(now, next?.n ?? Infinity);
    this.#isMuted = false;
    if (isLastNew) this.#accept(caller, next!, history.at(-1)!, now);
  }

  #newTrack(lane: Lane, ledger: Ledger): Track {
    for (const cue of this.options.allowSideEffects ? [] : lane.cues) {
      if (cue.spoken && this.#rules.reportsSideEffect?.(cue.spoken.message)) ledger.settle(cue, { is: 'waived' });
    }
    return new Track(this.script, lane, ledger, {
      pace: this.options.pace,
      mayPlay: ({ conn }, { step }) => {
        const backlogLimit = step.entry.event ? 0 : BACKLOG_CHARS;
        if (conn !== undefined && (this.commands.isBehind(conn) || this.#model.backlog(conn) > backlogLimit))
          return false;
        return this.options.mayPlay(step);
      },
      play: (track, beat) => {
        const wasPlayed = this.#performer.perform(track, this.#callers.get(track.conn ?? 0), beat);
        if (wasPlayed && !this.#isMuted) this.options.played(beat.step);
      },
    });
  }

  #isYetToCome(channel: string): boolean {
    const isWatch = (cue: Cue): boolean =>
      cue.weight === 'watch' && this.ids.value(cue.step.facts.channel ?? '') === channel;
    return this.tracks.some(({ lane }) => lane.cues.some((cue) => isWatch(cue) && !this.#performer.answers.has(cue)));
  }

  #hangUp(conn: number, ending: Ending): void {
    this.closed(conn);
    this.commands.close(conn, ending);
  }

  #abandonTurn(conn: number, channel: string): void {
    const track = this.#callers.get(conn)?.track;
    const isRunning = (cue: Cue): boolean =>
      cue.startsTurn &&
      track!.ledger.standingOf(cue)?.is === 'given' &&
      this.ids.value(cue.step.facts.channel ?? '') === channel;
    const cue = track?.lane.cues.findLast(isRunning);
    if (cue) for (const other of this.tracks) if (other.ledger === track!.ledger) other.abandon(cue);
  }
}

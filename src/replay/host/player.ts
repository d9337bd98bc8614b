// The fake host: it hears the live clients, and conducts a track for each.
import { Decoder } from '../../protocols/decoder.js';
import {
  ErrorCode,
  errorLine,
  isResponse,
  parseFrame,
  responseLine,
  withId,
  type Message,
  type RpcId,
} from '../../protocols/jsonrpc/message.js';
import type { Row } from '../../protocols/protocol.js';
import { spokenIn, type HostModel, type ReconnectStyle, type ReplayRules } from '../../protocols/replay.js';
import { bytesOf, type CloseBody } from '../../recording/entry.js';
import type { Frame } from '../../wire/link.js';
import { IdMap } from '../ids.js';
import { frameText, type Commands, type Divergence, type Pace, type Player } from '../player.js';
import type { Beat } from './beats.js';
import { audition, byLikeness, HISTORY_LIMIT } from './casting.js';
import { Ledger } from './ledger.js';
import { Matcher, nearest, type Heard } from './matcher.js';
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

/** A live connection. */
interface Caller {
  track?: Track;
  /** Its first frames, with which it can still be cast anew, and the ways to undo what they bound. */
  history: Heard[] | undefined;
  undo: (() => void)[];
  /** The recorded entries of our requests that it has not answered, by id. */
  asked: Map<RpcId, number>;
  hasEndedInput: boolean;
}

/** A question this close to its recorded moment gets the recorded answer, and not one from the current state. */
const NEAR_MS = 250;
const BACKLOG_CHARS = 1024 * 1024;
const METHOD_IN_TEXT = /"method"\s*:\s*"([^"]+)"/g;

export class HostPlayer implements Player {
  readonly ids = new IdMap();
  readonly #rules: ReplayRules;
  readonly #model: HostModel;
  readonly #matcher: Matcher;
  readonly #decoder = new Decoder();
  readonly #callers = new Map<number, Caller>();
  readonly #sharedLedger: Ledger | undefined;
  /** The answers that may be asked for again. */
  readonly #answers = new Map<Cue, string>();
  #tracks: Track[] = [];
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
    this.#sharedLedger = this.#rules.sharesState ? new Ledger(script.lanes) : undefined;
    this.#model = this.#rules.host({
      reconnect: options.reconnect,
      allowSideEffects: options.allowSideEffects,
      send: (conn, text, n) => this.#isMuted || commands.send(conn, { data: Buffer.from(text), n }),
      isYetToCome: (channel) =>
        this.#tracks.some(({ lane, ledger }) =>
          lane.cues.some(
            (cue) =>
              cue.weight === 'watch' &&
              this.ids.value(cue.step.facts.channel ?? '') === channel &&
              (ledger.isOpen(cue) || !this.#answers.has(cue)),
          ),
        ),
      abandonTurn: (conn, channel) => this.#abandonTurn(conn, channel),
      tell: commands.tell,
    });
  }

  get tracks(): readonly Track[] {
    return this.#tracks;
  }

  /** Every recorded client has had a live one, and all of those have left. */
  get isSpent(): boolean {
    return this.#callers.size === 0 && this.#freeLanes().length === 0;
  }

  get isFinished(): boolean {
    return (
      this.#freeLanes().length === 0 &&
      this.#tracks.every(({ isFinished, ledger, lane }) => isFinished && !ledger.requiredBefore(Infinity, lane))
    );
  }

  /** Whether a frame begins a client that this run has not met. */
  isStranger(frame: Frame): boolean {
    const { facts } = new Decoder().decode({ n: 0, t: 0, conn: 0, dir: 'c2s', line: frame.data.toString() });
    return !this.#trackOf(facts.client);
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
    const caller = this.#callerAt(conn, heard);
    if (this.#model.hear(step, caller.track?.lane.number)) return;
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
      return this.script.byRequest.get(caller?.asked.get(heard.spoken.message.id) ?? 0);
    const track = caller?.track ?? this.#trackOf(step.facts.client);
    const lane = track?.lane ?? this.#freeLanes()[0];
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
    const track = this.#callers.get(conn)?.track;
    if (track?.conn === conn) track.conn = undefined;
    this.#callers.delete(conn);
    this.#model.closed(conn);
    this.#decoder.decode({ n: ++this.#heard, t: 0, conn, event: 'close' });
  }

  restart(): void {
    this.#model.restart();
  }

  advance(now: number): number | undefined {
    let wake: number | undefined;
    for (const track of this.#tracks) {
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
    for (const { conn, awaited, ledger, lane } of this.#tracks) {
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
    const cue =
      track && !(step.entry.dir && step.entry.injected)
        ? this.#matcher.find(heard, track.lane, track.ledger)
        : undefined;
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
    if (weight === 'chore')
      return spoken!.message.kind === 'request' ? this.#reply(heard, responseLine(spoken!.message.id, {})) : undefined;
    if (this.#recast(caller, heard, now)) return;

    if (this.#answerAgain(caller, heard, now)) return;
    const early = `the client sent ${frameText(step)} too early: entry ${first?.n}, ${first && frameText(first.step)}, comes first`;
    this.#refuse(
      caller,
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
    const answer = this.#answers.get(used);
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
    const cue = this.script.byRequest.get(caller.asked.get(id) ?? 0);
    caller.asked.delete(id);
    caller.history = undefined;
    if (!cue || !caller.track?.ledger.isOpen(cue)) return;
    const differences = this.#matcher.compare(cue, heard, caller.track.ledger);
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
    if (caller.history && cue.weight !== 'chore') {
      caller.undo.unshift(undo);
      if (caller.history.push(heard) > HISTORY_LIMIT) caller.history = undefined;
    }
    // Its answer goes out before the other clients' frames that waited for it.
    if (cue.weight === 'opening')
      this.#tracks = [caller.track!, ...this.#tracks.filter((track) => track !== caller.track)];
    for (const track of this.#tracks) if (track.ledger === caller.track!.ledger) track.release(cue);
  }

  #refuse(caller: Caller, heard: Heard, divergence: Divergence): void {
    const { spoken } = heard;
    const where = divergence.nearest ? `; nearest is entry ${divergence.nearest.n} (${divergence.nearest.status})` : '';
    const reason = `agent-tape: ${divergence.message}${where}`;
    if (spoken?.message.kind === 'request')
      this.#reply(heard, errorLine(spoken.message.id, ErrorCode.internal, reason));
    else if (spoken) this.#model.refuse(spoken, caller.track?.lane.number, reason);
    this.commands.diverge(divergence);
  }

  #reply({ step }: Heard, text: string): void {
    this.commands.send(step.entry.conn, { data: Buffer.from(text) });
  }

  #callerAt(conn: number, heard: Heard): Caller {
    let caller = this.#callers.get(conn);
    if (!caller) this.#callers.set(conn, (caller = { history: [], undo: [], asked: new Map(), hasEndedInput: false }));
    if (caller.track || !caller.history || (heard.spoken && this.#rules.weigh(heard.spoken.message) === 'chore'))
      return caller;

    const known = this.#trackOf(heard.step.facts.client);
    // Agent processes do not depend on one another, so a recorded one can be played again.
    const lanes = byLikeness([...this.#freeLanes(), ...(this.#sharedLedger ? [] : this.script.lanes)], heard);
    const lane = known
      ? undefined
      : (lanes.find((free) => audition([heard], free, new Ledger([free]), this.#matcher)) ??
        (this.#sharedLedger ? undefined : lanes[0]));
    if (known?.conn !== undefined) this.#hangUp(known.conn, {});
    if (known || (!lane && this.#freeLanes().length === 0)) caller.history = undefined;
    this.#seat(caller, known ?? (lane && this.#begin(lane)), heard);
    return caller;
  }

  /** Gives a client another lane that fits all it has sent. If that lane is taken, the two may change places. */
  #recast(caller: Caller, heard: Heard, now: number): boolean {
    const { history, track } = caller;
    if (!history || !track) return false;
    for (const lane of this.script.lanes.filter((other) => other !== track.lane)) {
      const rival = this.#sharedLedger && this.#tracks.find((other) => other.lane === lane);
      const rivalCaller = rival && this.#callers.get(rival.conn ?? 0);
      if (rival && !rivalCaller?.history) continue;
      const roles = [
        { caller, lane, history: [...history, heard] },
        ...(rivalCaller ? [{ caller: rivalCaller, lane: track.lane, history: rivalCaller.history! }] : []),
      ];
      for (const role of roles) for (const undo of role.caller.undo.splice(0)) undo();
      const parts = roles.map((role) => audition(role.history, role.lane, new Ledger([role.lane]), this.#matcher));
      if (parts.every((cues) => cues !== undefined)) {
        const old = roles.map((role) => role.caller.track!);
        this.#tracks = this.#tracks.filter((other) => !old.includes(other));
        for (const { lane: left } of old) this.#sharedLedger?.reset(left);
        this.#matcher.reset();
        roles.forEach((role, index) =>
          this.#catchUp(role.caller, role.lane, role.history, parts[index]!, role.caller === caller, now),
        );
        return true;
      }
      for (const role of roles) {
        const cues =
          audition(
            role.caller.history!,
            role.caller.track!.lane,
            new Ledger([role.caller.track!.lane]),
            this.#matcher,
          ) ?? [];
        role.caller.undo = cues.map((cue, index) => this.#matcher.bind(cue, role.caller.history![index]!)).reverse();
      }
    }
    return false;
  }

  /** Plays a new lane in silence as far as its client has got. With `isLastNew`, the last frame is yet to be answered. */
  #catchUp(
    caller: Caller,
    lane: Lane,
    history: readonly Heard[],
    cues: readonly Cue[],
    isLastNew: boolean,
    now: number,
  ): void {
    const track = this.#begin(lane);
    const answered = isLastNew ? cues.length - 1 : cues.length;
    const next = lane.cues.find((cue) => cue.weight !== 'chore' && !cues.slice(0, answered).includes(cue));
    this.#seat(caller, track, history[0]!);
    caller.history = [];
    this.#isMuted = true;
    cues.slice(0, answered).forEach((cue, index) => this.#accept(caller, cue, history[index]!, now));
    track.advance(now, isLastNew ? cues.at(-1)!.n : (next?.n ?? Infinity));
    this.#isMuted = false;
    if (isLastNew) this.#accept(caller, cues.at(-1)!, history.at(-1)!, now);
  }

  #seat(caller: Caller, track: Track | undefined, { step }: Heard): void {
    caller.track = track;
    if (track) Object.assign(track, { conn: step.entry.conn, client: step.facts.client });
  }

  #begin(lane: Lane): Track {
    const ledger = this.#sharedLedger ?? new Ledger([lane]);
    for (const cue of this.options.allowSideEffects ? [] : lane.cues) {
      if (cue.spoken && this.#rules.reportsSideEffect?.(cue.spoken.message)) ledger.settle(cue, { is: 'waived' });
    }
    const track = new Track(this.script, lane, ledger, {
      pace: this.options.pace,
      mayPlay: ({ conn }, { step }) => {
        const backlogLimit = step.entry.event ? 0 : BACKLOG_CHARS;
        if (conn !== undefined && (this.commands.isBehind(conn) || this.#model.backlog(conn) > backlogLimit))
          return false;
        return this.options.mayPlay(step);
      },
      play: (own, beat, isLate) => this.#play(own, beat, isLate),
    });
    this.#tracks.push(track);
    return track;
  }

  #play(track: Track, beat: Beat, isLate: boolean): void {
    const { entry } = beat.step;
    const { conn } = track;
    if (entry.event === 'close') this.#playClose(conn, entry);
    else if (!entry.dir || (entry.dir === 's2c' && this.#holdBack(track, beat))) return;
    else if (beat.spoken) this.#playMessage(track, beat, isLate);
    else if (conn === undefined || this.#isMuted) return;
    else if (entry.dir === 'stderr')
      this.commands.stderr(conn, Buffer.concat([bytesOf(entry), Buffer.from(entry.unterminated ? '' : '\n')]));
    else {
      const data = entry.base64 === undefined ? Buffer.from(this.ids.text(entry.line)) : bytesOf(entry);
      this.commands.send(conn, { data, binary: entry.binary, shape: entry.unterminated && 'unterminated', n: entry.n });
    }
    if (!this.#isMuted) this.options.played(beat.step);
  }

  #playMessage({ conn, ledger, lane }: Track, { step, spoken, answers }: Beat, isLate: boolean): void {
    const recorded = spoken!.message;
    if (step.request) {
      // What the host hands out is what the client must use.
      const particulars = this.#rules.particulars(recorded, step.facts.method);
      this.ids.learn({ ids: particulars.ids }, { ids: particulars.ids?.map((id) => id && this.ids.value(id)) });
    }
    const text = this.ids.text(spoken!.text);
    const message = text === spoken!.text ? recorded : (parseFrame(text) as Message);
    const standing = step.request && answers && ledger.standingOf(answers);
    const liveRequest = standing?.is === 'given' && standing.conn === conn ? standing.request : undefined;
    const recordedRequest = step.request && answers && this.#matcher.inLiveTerms(answers, ledger);
    if (step.request && answers && answers.weight !== 'ordered' && answers.weight !== 'chore')
      this.#answers.set(answers, text);
    if (message.kind === 'request') this.#callers.get(conn ?? 0)?.asked.set(message.id, step.entry.n);
    this.#model.play({ step, text, message, lane: lane.number, conn, recordedRequest, liveRequest, isLate });
  }

  #playClose(conn: number | undefined, { by, code, reason, signal }: CloseBody): void {
    if (conn === undefined || this.#isMuted) return;
    if (by !== 'client') this.#hangUp(conn, { code, reason, signal });
    else if (this.#callers.get(conn)?.hasEndedInput) this.#hangUp(conn, { code: signal ? 0 : code, wasAsked: true });
  }

  /** Keeps a request that would write or run something from the editor, and does without its answer. */
  #holdBack({ ledger }: Track, { step, spoken }: Beat): boolean {
    if (this.options.allowSideEffects) return false;
    const { entry } = step;
    // A batch, or a frame with noise in front, may still be understood by a lenient client.
    const method = spoken
      ? spoken.message.method
      : Array.from(entry.dir ? entry.line.matchAll(METHOD_IN_TEXT) : [], ([, name]) => name!).find(
          this.#rules.isSideEffect,
        );
    if (method === undefined || !this.#rules.isSideEffect(method)) return false;
    const answer = this.script.byRequest.get(entry.n);
    if (answer) ledger.settle(answer, { is: 'waived' });
    this.commands.tell(
      `held back entry ${entry.n}, ${method}, and carried on with the recorded answer; --allow-side-effects sends it`,
    );
    return true;
  }

  #hangUp(conn: number, ending: Parameters<Commands['close']>[1]): void {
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
    if (cue) for (const other of this.#tracks) if (other.ledger === track!.ledger) other.abandon(cue);
  }

  #trackOf(client: string | undefined): Track | undefined {
    return this.#sharedLedger && client !== undefined
      ? this.#tracks.find((track) => track.client === client)
      : undefined;
  }

  #freeLanes(): Lane[] {
    return this.script.lanes.filter((lane) => !this.#tracks.some((track) => track.lane === lane));
  }
}

// A recording as the fake client needs it: its own moves, and what the host had done before each.
import { isResponse } from '../../core/message.js';
import { isTurnChange, type Protocol, type Step } from '../../core/protocol.js';
import { spokenIn, type Spoken } from '../../core/parts/replay.js';
import type { Entry } from '../../core/entry.js';
import type { Recording } from '../../store/recording.js';
import { Decoder } from '../../protocols/decoder.js';
import { count } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { Moment } from '../../analysis/moment.js';
import { NO_CODE } from '../../wire/link.js';
import { castOf } from '../cast.js';
import { TurnProgress, type Point } from './progress.js';

/** Something that the recorded host had done. */
export type Mark = { step: Step } & (
  | { is: 'answer' }
  | { is: 'snapshot' }
  | { is: 'turn-end' }
  | { is: 'point'; point: Point }
  /** Frames that the live host may never send, so they are awaited about as long as they took then. */
  | { is: 'trailing'; count: number; withinMs: number }
);

/** An open, a frame, the end of input, or a close. */
export interface Move {
  step: Step;
  spoken: Spoken | undefined;
  marks: Mark[];
  /** The recorded time since whatever came last. */
  gapMs: number;
}

/** A request of the host's, and the recorded client's answer. */
export interface Exchange {
  request: Spoken;
  answer?: Spoken;
}

export interface Part {
  protocol: Protocol;
  moves: Move[];
  exchanges: Exchange[];
  /** The recorded messages, in order. A stream's chunks are left out. */
  messages: Spoken[];
  /** The recorded client of each connection, as the first of its connections. */
  lanes: Map<number, number>;
  turns: number;
}

export interface PartOptions {
  /** Only the client that has this connection. */
  conn?: number;
  /** Only these turns, counted from 1 across the recording. */
  turns?: readonly number[];
  allowSideEffects?: boolean;
}

export function turnKey(lane: number | undefined, channel: string | undefined, turn: string | undefined): string {
  return `${lane} ${turn} ${channel}`;
}

export function trailKey({ facts }: Step): string {
  return `${facts.method} ${facts.type}`;
}

export function roleIn(spoken: Spoken | undefined): string | undefined {
  return spoken?.step.protocol.roleOf(spoken.message, spoken.step.facts);
}

export function loadPart(recording: Recording, options: PartOptions = {}): Part {
  const { protocol, groups } = castOf(recording, options.conn);
  const lanes = new Map(groups.flatMap(({ conns }) => conns.map((conn) => [conn, conns[0]!] as const)));
  const builder = new PartBuilder({ protocol, moves: [], exchanges: [], messages: [], lanes, turns: 0 }, options.turns);
  const lastEntries = new Map<number, number>();
  for (const { conn, n } of recording.entries()) lastEntries.set(conn, n);

  function* steps(): Generator<Step> {
    const decoder = new Decoder();
    for (const entry of recording.entries()) if (lanes.has(entry.conn)) yield decoder.decode(entry);
  }
  const { withOwnSessions } = protocol.replay;
  const entries = withOwnSessions && !options.allowSideEffects ? withOwnSessions(steps) : recording.entries();

  const opened = new Set<number>();
  for (const entry of entries) {
    const { n, t, conn } = entry;
    if (!lanes.has(conn)) continue;
    // A log may have frames and no events.
    if (!opened.has(conn) && entry.event !== 'open') builder.add({ n, t, conn, event: 'open' });
    opened.add(conn);
    builder.add(entry);
    if (n === lastEntries.get(conn) && entry.event !== 'close')
      builder.add({ n, t, conn, event: 'close', by: 'client', code: NO_CODE });
  }
  const { turns } = builder.part;
  const absent = options.turns?.find((turn) => turn < 1 || turn > turns);
  if (absent !== undefined)
    throw new UserError(`there is no turn ${absent}: ${recording.name} has ${count(turns, 'turn')}`);
  return builder.part;
}

class PartBuilder {
  readonly #moment = new Moment();
  readonly #running = new Map<string, { progress: TurnProgress; step: Step }>();
  readonly #ended = new Set<string>();
  readonly #leftOut = new Set<string>();
  readonly #exchanges = new Map<number, Exchange>();
  #marks: Mark[] = [];
  #trail = new Map<string, number>();
  #trailing: Mark | undefined;
  /** Housekeeping that changes a state. Only a close waits for it. */
  #lastChore: Mark | undefined;
  /** When the last move or firm mark was, and the last frame of any kind. */
  #firmAt: number | undefined;
  #lastAt: number | undefined;

  constructor(
    readonly part: Part,
    private readonly turns: readonly number[] | undefined,
  ) {}

  add(entry: Entry): void {
    const { step, changes } = this.#moment.apply(entry);
    const spoken = spokenIn(step);
    const lane = this.part.lanes.get(entry.conn);
    const { channel, turn } = step.facts;
    if (entry.dir === 'c2s' && spoken && roleIn(spoken) === 'turn-start' && !entry.lost) {
      if (this.turns && !this.turns.includes(this.part.turns + 1))
        this.#leftOut.add(turnKey(this.#turnOwner(lane), channel, turn));
      this.part.turns++;
    }
    const isLeftOut = this.#leftOut.has(turnKey(this.#turnOwner(lane), channel, turn));
    if (isLeftOut || entry.dir === 'stderr' || (entry.dir && entry.lost && entry.dir === 'c2s')) return;
    if (spoken && roleIn(spoken) !== 'chunk') this.part.messages.push(spoken);

    if (entry.dir === 's2c') {
      if (spoken && !entry.injected) this.#hear(spoken, lane);
    } else if (spoken && isResponse(spoken.message)) {
      const exchange = this.#exchanges.get(step.request?.entry.n ?? 0);
      if (exchange) exchange.answer = spoken;
    } else if (entry.dir ? spoken || !step.message : ['open', 'eof', 'close'].includes(entry.event)) {
      this.#move(step, spoken, lane);
    }
    for (const change of changes.filter(isTurnChange)) {
      if (change.kind === 'turn-ended' && this.part.protocol.replay.sharesState)
        this.#end(turnKey(lane, change.channel, change.turn));
    }
    if (!entry.event || entry.event === 'open') this.#lastAt = entry.t;
  }

  #turnOwner(lane: number | undefined): number | undefined {
    return this.part.protocol.replay.sharesState ? undefined : lane;
  }

  #move(step: Step, spoken: Spoken | undefined, lane: number | undefined): void {
    const { entry, facts } = step;
    const points = [...this.#running.values()].map(({ progress, step: last }): Mark => ({
      is: 'point',
      point: progress.point,
      step: last,
    }));
    const trailing = [this.#trailing, entry.event === 'close' ? this.#lastChore : undefined].filter(
      (mark) => mark !== undefined,
    );
    const marks = [...this.#marks, ...points, ...trailing];
    this.#lastChore = undefined;
    this.part.moves.push({ step, spoken, marks, gapMs: entry.t - (this.#lastAt ?? entry.t) });
    [this.#marks, this.#trail, this.#trailing, this.#firmAt] = [[], new Map(), undefined, entry.t];
    if (spoken && roleIn(spoken) === 'turn-start')
      this.#running.set(turnKey(lane, facts.channel, facts.turn), { progress: new TurnProgress(), step });
    if (entry.event !== 'close') return;
    for (const [key, turn] of this.#running)
      if (turn.step.entry.conn === entry.conn && !this.part.protocol.replay.sharesState) this.#end(key);
  }

  #hear(spoken: Spoken, lane: number | undefined): void {
    const { step, message } = spoken;
    const { entry, facts } = step;
    if (message.kind === 'request') {
      this.part.exchanges.push({ request: spoken });
      this.#exchanges.set(entry.n, this.part.exchanges.at(-1)!);
    }
    // The recorded client never saw it, so it cannot have waited for it.
    if (entry.dir && entry.lost && !step.request) return;
    if (this.part.protocol.replay.isHousekeeping(spoken)) {
      if (facts.type !== undefined) this.#lastChore = this.#trailingMark(step);
      return;
    }

    if (this.part.protocol.replay.isSnapshot?.(message)) return void this.#marks.push({ is: 'snapshot', step });

    const key = turnKey(lane, facts.channel, facts.turn);
    const isShared =
      facts.turn === undefined && [...this.#running.values()].some((turn) => turn.step.facts.channel === facts.channel);
    const isInTurn = isShared || (facts.turn !== undefined && !this.#ended.has(key));
    const endsTurn = roleIn(spoken) === 'turn-end';
    if (step.request || (isInTurn && endsTurn)) {
      this.#marks.push({ is: step.request ? 'answer' : 'turn-end', step });
      this.#firmAt = entry.t;
      if (endsTurn) for (const over of [key, turnKey(lane, facts.channel, undefined)]) this.#end(over);
      if (endsTurn && !step.request && isShared)
        for (const [other, turn] of this.#running) if (turn.step.facts.channel === facts.channel) this.#end(other);
      return;
    }
    const turn = isInTurn ? (this.#running.get(key) ?? { progress: new TurnProgress(), step }) : undefined;
    if (turn?.progress.see(spoken)) {
      this.#running.set(key, { progress: turn.progress, step });
      this.#firmAt = entry.t;
      return;
    }
    this.#trailing = this.#trailingMark(step);
  }

  #trailingMark(step: Step): Mark {
    const count = (this.#trail.get(trailKey(step)) ?? 0) + 1;
    this.#trail.set(trailKey(step), count);
    return { is: 'trailing', step, count, withinMs: step.entry.t - (this.#firmAt ?? step.entry.t) };
  }

  #end(key: string): void {
    this.#running.delete(key);
    this.#ended.add(key);
  }
}

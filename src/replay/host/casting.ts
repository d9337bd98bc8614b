// Decides which recorded client each live one stands for, by what it sends.
import type { RpcId } from '../../core/message.js';
import { Ledger } from './ledger.js';
import type { Heard, Matcher } from './matcher.js';
import type { Cue, Lane, Script } from './script.js';
import type { Track } from './track.js';

/** A live connection. */
export interface Caller {
  /** Absent for a bystander, for whom no recorded client is left. */
  track?: Track;
  /** Its first frames, with which it can still be cast anew, and the ways to undo what they bound. */
  history: Heard[] | undefined;
  undo: (() => void)[];
  /** The recorded entries of our requests that it has not answered, by id. */
  asked: Map<RpcId, number[]>;
  hasEndedInput: boolean;
}

/** A caller in a new lane, and the cues there that its frames stand for. */
export interface Recast {
  caller: Caller;
  track: Track;
  history: Heard[];
  cues: Cue[];
}

/** Two recorded clients that differ only after this many frames are told apart by the order in which they connect. */
const HISTORY_LIMIT = 16;

export class Casting {
  readonly callers = new Map<number, Caller>();
  tracks: Track[] = [];
  /** Clients of one host can wait for one another. Agent processes cannot, and each has a ledger of its own. */
  readonly #sharedLedger: Ledger | undefined;

  constructor(
    private readonly script: Script,
    private readonly matcher: Matcher,
    private readonly newTrack: (lane: Lane, ledger: Ledger) => Track,
  ) {
    this.#sharedLedger = script.protocol.replay.sharesState ? new Ledger(script.lanes) : undefined;
  }

  get freeLanes(): Lane[] {
    return this.script.lanes.filter((lane) => !this.tracks.some((track) => track.lane === lane));
  }

  /** The track of a client that has been here before. */
  trackOf(client: string | undefined): Track | undefined {
    return this.#sharedLedger && client !== undefined
      ? this.tracks.find((track) => track.client === client)
      : undefined;
  }

  /** The caller on a frame's connection, cast if it is new. `onReplaced` hears of its own earlier connection. */
  callerFor(heard: Heard, onReplaced: (conn: number) => void): Caller {
    const { spoken, step } = heard;
    let caller = this.callers.get(step.entry.conn);
    if (!caller)
      this.callers.set(step.entry.conn, (caller = { history: [], undo: [], asked: new Map(), hasEndedInput: false }));
    if (caller.track || !caller.history || (spoken && this.script.protocol.replay.weigh(spoken.message) === 'chore'))
      return caller;

    const known = this.trackOf(step.facts.client);
    if (known?.conn !== undefined) onReplaced(known.conn);
    const lane = known ? undefined : this.#laneFor(heard);
    if (known || (!lane && this.freeLanes.length === 0)) caller.history = undefined;
    this.#seat(caller, known ?? (lane && this.#begin(lane)), heard);
    return caller;
  }

  /** Notes a frame that stood for a cue, and how to undo what that bound. */
  remember(caller: Caller, heard: Heard, undo: () => void): void {
    if (!caller.history) return;
    caller.undo.unshift(undo);
    if (caller.history.push(heard) > HISTORY_LIMIT) caller.history = undefined;
  }

  /** Moves a caller to a lane that fits all it has sent and `heard` too. If that lane is taken, the two may change places. */
  recast(caller: Caller, heard: Heard): Recast[] | undefined {
    const { history, track } = caller;
    if (!history || !track) return undefined;
    for (const lane of this.script.lanes.filter((other) => other !== track.lane)) {
      const taken = this.#sharedLedger && this.tracks.find((other) => other.lane === lane);
      const rival = taken && this.callers.get(taken.conn ?? 0);
      if (taken && !rival?.history) continue;
      const roles = [
        ...(rival ? [{ caller: rival, lane: track.lane, history: rival.history! }] : []),
        { caller, lane, history: [...history, heard] },
      ];
      for (const role of roles) for (const undo of role.caller.undo.splice(0)) undo();
      const parts = roles.map((role) => this.#audition(role.history, role.lane));
      if (parts.every((cues) => cues !== undefined)) {
        for (const role of roles) this.#end(role.caller.track!);
        return roles.map((role, index) => {
          this.#seat(role.caller, this.#begin(role.lane), role.history[0]!);
          role.caller.history = [];
          return { ...role, track: role.caller.track!, cues: parts[index]! };
        });
      }
      for (const role of roles) this.#bindAgain(role.caller);
    }
    return undefined;
  }

  leave(conn: number): void {
    const track = this.callers.get(conn)?.track;
    if (track?.conn === conn) track.conn = undefined;
    this.callers.delete(conn);
  }

  /** A client that kept its recorded name comes first. A recorded agent process can be played more than once. */
  #laneFor(heard: Heard): Lane | undefined {
    const isNamesake = (lane: Lane): number =>
      Number(this.#sharedLedger !== undefined && lane.client === heard.step.facts.client);
    const lanes = [...this.freeLanes, ...(this.#sharedLedger ? [] : this.script.lanes)].sort(
      (a, b) => isNamesake(b) - isNamesake(a),
    );
    return lanes.find((lane) => this.#audition([heard], lane)) ?? (this.#sharedLedger ? undefined : lanes[0]);
  }

  /** The cues that some frames would be in a lane that has not begun; nothing if they do not all fit. */
  #audition(history: readonly Heard[], lane: Lane): Cue[] | undefined {
    const blank = new Ledger([lane]);
    const cues = new Set<Cue>();
    const undo: (() => void)[] = [];
    for (const heard of history) {
      const cue = this.matcher.find(heard, lane, blank, cues);
      if (!cue || blank.orderedBefore(cue).some((earlier) => !cues.has(earlier) && !earlier.step.request)) break;
      cues.add(cue);
      undo.unshift(this.matcher.bind(cue, heard));
    }
    for (const step of undo) step();
    return cues.size === history.length ? [...cues] : undefined;
  }

  #bindAgain(caller: Caller): void {
    const cues = this.#audition(caller.history!, caller.track!.lane) ?? [];
    caller.undo = cues.map((cue, index) => this.matcher.bind(cue, caller.history![index]!)).reverse();
  }

  #seat(caller: Caller, track: Track | undefined, { step }: Heard): void {
    caller.track = track;
    if (track) Object.assign(track, { conn: step.entry.conn, client: step.facts.client });
  }

  #begin(lane: Lane): Track {
    const track = this.newTrack(lane, this.#sharedLedger ?? new Ledger([lane]));
    this.tracks.push(track);
    return track;
  }

  #end(track: Track): void {
    this.tracks = this.tracks.filter((other) => other !== track);
    track.ledger.reset(track.lane);
    this.matcher.reset();
  }
}

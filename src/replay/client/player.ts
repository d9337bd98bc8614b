// The fake client: it makes each recorded move when the live host has got as far as the recorded one had.
import { Decoder } from '../../protocols/decoder.js';
import { errorText, isResponse, withId, type RpcId } from '../../protocols/jsonrpc/message.js';
import type { Step } from '../../protocols/protocol.js';
import { spokenIn, type ClientModel } from '../../protocols/replay.js';
import { bytesOf, type CloseBody } from '../../recording/entry.js';
import { duration } from '../../support/duration.js';
import { withMember } from '../../support/json-text.js';
import { NO_CODE, type Ending, type Frame } from '../../wire/link.js';
import { IdMap } from '../ids.js';
import { frameText, pause, type Commands, type Pace, type Player } from '../player.js';
import { Answerer } from './answers.js';
import { roleIn, type Mark, type Move, type Part } from './part.js';
import { HostWatch } from './watch.js';

export interface ClientOptions {
  pace: Pace;
  /** A host that is silent for this long, while we wait for it, hangs. */
  patienceMs: number;
  /** How long the line must be quiet before the last connection closes. */
  lingerMs: number;
  /** At the end, compare our state with a fresh subscriber's. */
  audits: boolean;
  /** The live folder for each recorded one that differs. */
  folders: ReadonlyMap<string, string>;
  /** A new UUID. */
  mint(): string;
}

export interface ClientCommands extends Commands {
  /** Answered by `opened`. */
  open(conn: number, subprotocol: string | undefined): void;
  endInput(conn: number): void;
  /** Something is wrong with the host, beyond its differing from the recording. */
  fail(kind: 'hang' | 'crash' | 'state', text: string): void;
  finish(): void;
}

/** A recorded connection, and the live one that stands for it. */
interface Line {
  conn: number;
  status: 'opening' | 'open' | 'recovering' | 'gone';
  subprotocol?: string;
  client?: string;
  /** Our requests that are not answered yet, by live id. */
  asked: Map<RpcId, Move>;
  recoveries: number;
}

const ID_OFFSET = 1000;
const TRAILING_SLACK_MS = 250;
const UNBLOCK_AFTER_MS = 1000;
const MOST_RECOVERIES = 20;

export class ClientPlayer implements Player {
  readonly #ids = new IdMap();
  readonly #decoder = new Decoder();
  readonly #model: ClientModel;
  readonly #watch: HostWatch;
  readonly #answerer: Answerer;
  /** By recorded connection. */
  readonly #lines = new Map<number, Line>();
  #next = 0;
  #conns = 0;
  #entries = 0;
  #turnFrom = 0;
  /** When the host or we last did anything, and when the next move's firm marks, and then all of them, were met. */
  #activeAt = -Infinity;
  #firmAt: number | undefined;
  #readyAt: number | undefined;
  #awaited: Mark | undefined;
  #audit: { conn: number; judge?: (live: Step) => string[] | undefined; isDone?: true } | undefined;

  constructor(
    private readonly part: Part,
    private readonly options: ClientOptions,
    private readonly commands: ClientCommands,
  ) {
    const rules = part.protocol.replay;
    this.#model = rules.client({
      send: (conn, text) => this.#send(conn, { data: Buffer.from(text) }),
      translate: (text) => (text.startsWith('{') ? this.#ids.text(text) : this.#ids.value(text)),
      mint: options.mint,
      diverge: (message) => commands.diverge({ message }),
    });
    const hostsOwn = new Set<string | undefined>();
    for (const spoken of part.messages) {
      const { ids = [] } = rules.particulars(spoken.message, spoken.step.facts.method);
      this.#model.study(spoken);
      if (spoken.step.entry.dir === 's2c') for (const id of ids) hostsOwn.add(id);
      const own = ids.filter((id): id is string => id !== undefined && !hostsOwn.has(id) && !this.#ids.isBound(id));
      this.#ids.learn({ ids: own }, { ids: own.map((id) => this.#model.freshId(id, spoken.message)) });
    }
    this.#ids.learn({ folders: [...options.folders.keys()] }, { folders: [...options.folders.values()] });
    this.#watch = new HostWatch(part, this.#ids, this.#model);
    this.#answerer = new Answerer(part, this.#ids, this.#model, options.pace);
  }

  opened(conn: number, now: number): void {
    this.#activeAt = now;
    if (this.#audit?.conn === conn) this.#audit.judge = this.#model.audit!(conn);
    const [, line] = this.#lineAt(conn);
    if (!line) return;
    const hadHandshake = ![...line.asked.values()].some(
      ({ spoken }) => this.part.protocol.replay.weigh(spoken!.message) === 'opening',
    );
    line.status = line.recoveries > 0 ? 'recovering' : 'open';
    if (line.recoveries > 0 && hadHandshake && line.client !== undefined) this.#model.recover!(conn, line.client);
  }

  receive(conn: number, frame: Frame, now: number): void {
    const step = this.#decode(conn, 's2c', frame);
    const spoken = spokenIn(step);
    const problems = this.#audit?.judge?.(step);
    if (problems) this.#audit!.isDone = true;
    for (const problem of problems ?? [])
      this.commands.fail('state', `a fresh subscriber sees another state than the client's: ${problem}`);
    const [recordedConn, line] = this.#lineAt(conn);
    if (!line) return;
    this.#model.see(step);
    if (!spoken || !this.part.protocol.replay.isHousekeeping(spoken)) this.#activeAt = now;
    if (!spoken) return;

    const { message } = spoken;
    const lane = this.part.lanes.get(recordedConn);
    const asked = isResponse(message) ? line.asked.get(message.id) : undefined;
    if (isResponse(message)) line.asked.delete(message.id);
    if (asked && message.kind === 'error' && !this.#failedThen(asked)) {
      this.commands.diverge({
        message: `the host answered entry ${asked.step.entry.n}, ${asked.step.facts.method}, with ${errorText(message.error)}`,
      });
    }
    this.#watch.see(spoken, lane, asked?.step.entry.n);
    if (message.kind === 'request') this.#answerer.hear(spoken, lane, [this.#turnFrom, this.#nextEntry], now);
  }

  closed(conn: number, now: number, ending: Ending): void {
    if (this.#audit?.conn === conn) this.#audit.isDone = true;
    const [recordedConn, line] = this.#lineAt(conn);
    if (!line || line.status === 'gone') return;
    this.#activeAt = now;
    this.#model.see(this.#decoder.decode({ n: ++this.#entries, t: now, conn, event: 'close' }));
    const rest = this.part.moves.slice(this.#next).filter(({ step }) => step.entry.conn === recordedConn);
    const upcoming = rest.find(({ spoken }) => !spoken || this.part.protocol.replay.weigh(spoken.message) !== 'chore')
      ?.step.entry;
    const isExpected = upcoming?.event === 'close' && (upcoming.by !== 'client' || ending.wasAsked);
    if (!isExpected && !ending.injected) {
      const how = ending.signal ?? ending.reason ?? (ending.code === undefined ? 'no code' : `code ${ending.code}`);
      this.commands.fail('crash', `the host ended the connection (${how}) before entry ${upcoming?.n}`);
    }
    if (isExpected || !this.#model.recover || ++line.recoveries > MOST_RECOVERIES) line.status = 'gone';
    else this.#open(line);
  }

  advance(now: number): number | undefined {
    for (let move = this.part.moves[this.#next]; move; move = this.part.moves[this.#next]) {
      this.#answer(now, false);
      this.#finishRecoveries();
      const due = this.#dueTime(move, now);
      if (due === undefined) return undefined;
      if (due > now) return Math.min(due, this.#answerer.nextDue(this.#nextEntry));
      this.#answer(now, true);
      this.#make(move);
      this.#next++;
      [this.#activeAt, this.#firmAt, this.#readyAt, this.#awaited] = [now, undefined, undefined, undefined];
    }
    this.commands.finish();
    return undefined;
  }

  waitingFor(): string | undefined {
    const step = this.#awaited?.step;
    return step && `the host to get as far as entry ${step.entry.n}: ${frameText(step)}`;
  }

  /** When to make a move, or to look again. Nothing once the host has hung. */
  #dueTime(move: Move, now: number): number | undefined {
    const { entry } = move.step;
    const isGone = (conn: number): boolean => this.#lines.get(conn)?.status === 'gone';
    if (isGone(entry.conn)) return now;
    const marks = move.marks
      .filter(({ step }) => !isGone(step.entry.conn))
      .map((mark) => ({ mark, standing: this.#watch.standing(mark) }));
    const unmet = marks.filter(({ standing }) => standing === 'before').map(({ mark }) => mark);
    const isUnsettled = [...this.#lines.values()].some(({ status }) => status === 'opening' || status === 'recovering');
    this.#awaited = unmet.find(({ is }) => is !== 'trailing');
    if (this.#awaited || isUnsettled) return this.#bePatient(now);

    // The turn is moving on, and the move must land in it.
    const isUrgent = marks.some(({ standing }) => standing === 'past');
    this.#firmAt ??= now;
    const [trailing] = unmet;
    const giveUpAt =
      trailing?.is === 'trailing'
        ? this.#firmAt + Math.min(trailing.withinMs, this.options.pace.maxIdleMs) + TRAILING_SLACK_MS
        : 0;
    if (giveUpAt > now && !isUrgent) return giveUpAt;
    this.#readyAt ??= now;
    const due = isUrgent ? now : this.#readyAt + pause(this.options.pace, move.gapMs);
    if (due > now) return due;
    if (entry.event === 'close' && this.#isWindingUp()) return this.#windUp(now);

    const missed = marks.find(
      ({ mark, standing }) =>
        standing === 'over' && this.part.lanes.get(mark.step.entry.conn) === this.part.lanes.get(entry.conn),
    );
    if (
      missed &&
      (entry.event === 'close' || (move.spoken && this.part.protocol.replay.weigh(move.spoken.message) === 'ordered'))
    ) {
      this.commands.diverge({
        message: `the live turn ended before entry ${entry.n}, which the recording has in the middle of it`,
      });
    }
    return now;
  }

  #bePatient(now: number): number | undefined {
    const silentMs = now - this.#activeAt;
    if (silentMs < UNBLOCK_AFTER_MS && UNBLOCK_AFTER_MS < this.options.patienceMs)
      return this.#activeAt + UNBLOCK_AFTER_MS;
    this.#model.unblock?.();
    // The recorded host may have taken long, too.
    const patienceMs = this.options.patienceMs + this.#recordedSilence();
    if (silentMs < patienceMs) return this.#activeAt + patienceMs;
    this.commands.fail(
      'hang',
      `the host was silent for ${duration(Math.round(silentMs))} while we waited for ${this.waitingFor() ?? 'it'}`,
    );
    this.#next = this.part.moves.length;
    for (const line of this.#lines.values()) this.#close(line, { event: 'close', code: NO_CODE });
    this.commands.finish();
    return undefined;
  }

  #recordedSilence(): number {
    return Math.max(0, (this.#awaited?.step.entry.t ?? 0) - (this.part.moves[this.#next - 1]?.step.entry.t ?? 0));
  }

  #isWindingUp(): boolean {
    return this.part.moves
      .slice(this.#next, this.#next + this.#lines.size + 1)
      .every(({ step }) => step.entry.event === 'close');
  }

  /** Lets the host finish what a fault set off, and then audits. */
  #windUp(now: number): number | undefined {
    if (!this.#audit && this.#activeAt + this.options.lingerMs > now) return this.#activeAt + this.options.lingerMs;
    if (!this.options.audits || !this.#model.audit) return now;
    if (!this.#audit) this.commands.open((this.#audit = { conn: ++this.#conns }).conn, undefined);
    if (!this.#audit.isDone) return this.#bePatient(now);
    this.commands.close(this.#audit.conn, { code: NO_CODE });
    return now;
  }

  #make(move: Move): void {
    const { step, spoken } = move;
    const { entry } = step;
    if (entry.event === 'open')
      this.#lines.set(entry.conn, {
        conn: 0,
        status: 'opening',
        subprotocol: entry.subprotocol,
        asked: new Map(),
        recoveries: 0,
      });
    const line = this.#lines.get(entry.conn)!;
    let live: Step | undefined;
    if (line.status === 'gone') return;
    if (entry.event === 'open') this.#open(line);
    else if (entry.event === 'eof') this.commands.endInput(line.conn);
    else if (entry.event === 'close') this.#close(line, entry);
    else if (spoken) live = this.#say(line, move);
    else if (entry.dir)
      this.#send(line.conn, {
        data: bytesOf(entry),
        binary: entry.binary,
        shape: entry.unterminated && 'unterminated',
        n: entry.n,
      });
    if (spoken && roleIn(spoken) === 'turn-start') this.#turnFrom = entry.n;
    this.#watch.moved(step, live);
  }

  #say(line: Line, move: Move): Step | undefined {
    const { message, step, text: recorded } = move.spoken!;
    const member = this.part.protocol.replay.requestIdMember?.(message);
    let text = this.#ids.text(recorded);
    if (message.kind === 'request') text = withId(text, liveId(message.id));
    if (member) text = withMember(text, ['params', member], liveId(message.params[member] as RpcId));
    const adapted = this.#model.adapt({ step, message, text }, line.conn);
    if (adapted === undefined) return void this.#watch.answered.add(step.entry.n);
    if (message.kind === 'request') line.asked.set(liveId(message.id), move);
    const live = this.#send(line.conn, {
      data: Buffer.from(adapted),
      binary: step.entry.dir && step.entry.binary,
      n: step.entry.n,
    });
    line.client = live.facts.client;
    return live;
  }

  /** Once the subscriptions are back, the requests that the cut swallowed are made again. */
  #finishRecoveries(): void {
    if (this.#model.isRecovering?.()) return;
    for (const line of [...this.#lines.values()].filter(({ status }) => status === 'recovering')) {
      line.status = 'open';
      for (const move of Array.from(line.asked.values())) this.#say(line, move);
    }
  }

  #answer(now: number, isPressed: boolean): void {
    for (const { conn, text, n } of this.#answerer.take(this.#nextEntry, now, isPressed)) {
      this.#send(conn, { data: Buffer.from(text), n });
      this.#activeAt = now;
    }
  }

  #open(line: Line): void {
    Object.assign(line, { conn: ++this.#conns, status: 'opening' });
    this.commands.open(line.conn, line.subprotocol);
  }

  #close(line: Line, { by, code, signal }: CloseBody): void {
    if (line.status === 'gone') return;
    line.status = 'gone';
    this.#model.see(this.#decoder.decode({ n: ++this.#entries, t: 0, conn: line.conn, event: 'close' }));
    this.commands.close(line.conn, { code, signal: signal ?? (by === 'network' ? 'SIGTERM' : undefined) });
  }

  #send(conn: number, frame: Frame): Step {
    const step = this.#decode(conn, 'c2s', frame);
    if (conn !== this.#audit?.conn) this.#model.see(step);
    this.commands.send(conn, frame);
    return step;
  }

  #decode(conn: number, dir: 'c2s' | 's2c', { data }: Frame): Step {
    return this.#decoder.decode({ n: ++this.#entries, t: 0, conn, dir, line: data.toString() });
  }

  #failedThen({ step }: Move): boolean {
    return this.part.messages.some(
      (recorded) => recorded.message.kind === 'error' && recorded.step.request?.entry.n === step.entry.n,
    );
  }

  #lineAt(conn: number): [number, Line | undefined] {
    for (const [recorded, line] of this.#lines) if (line.conn === conn) return [recorded, line];
    return [0, undefined];
  }

  get #nextEntry(): number {
    const entry = this.part.moves[this.#next]?.step.entry;
    // A close that the log does not have shares the number of the entry before it.
    return entry ? entry.n + (entry.event === 'close' ? 0.5 : 0) : Infinity;
  }
}

/** Other ids than the recorded ones, of the same type. Equal ones stay equal. */
function liveId(recorded: RpcId): RpcId {
  return typeof recorded === 'number'
    ? recorded + ID_OFFSET
    : typeof recorded === 'string'
      ? `${recorded}-live`
      : recorded;
}

// The fake client: it makes each recorded move when the live host has got as far as the recorded one had.
import type { Step } from '../../core/protocol.js';
import { spokenIn, type ClientModel } from '../../core/parts/replay.js';
import { duration } from '../../support/duration.js';
import { GOING_AWAY, NO_CODE, type Ending, type Frame } from '../../wire/link.js';
import { IdMap } from '../../core/ids.js';
import { frameText, pause, type Commands, type Pace, type Player } from '../player.js';
import { Answerer } from './answers.js';
import { Lines, type LineCommands } from './lines.js';
import { roleIn, type Mark, type Move, type Part } from './part.js';
import { Screen } from './screen.js';
import { Verdict } from './verdict.js';
import { HostWatch } from './watch.js';

export interface ClientOptions {
  pace: Pace;
  /** A host that is silent for this long, while we wait for it, hangs. */
  patienceMs: number;
  /** How long the line must be quiet before the last connection closes. */
  lingerMs: number;
  /** At the end, compare our state with a fresh subscriber's. */
  audits: boolean;
  /** Where the host works, in place of every recorded folder. Only side effects allow it to be absent. */
  folder: string | undefined;
  allowSideEffects: boolean;
  /** A new UUID. */
  mint(): string;
}

export interface ClientCommands extends Commands, LineCommands {
  /** Something is wrong with the host, beyond its differing from the recording. */
  fail(kind: 'hang' | 'crash' | 'state', text: string): void;
  finish(): void;
}

/** A connection that ends a little early, before these alone, has ended as recorded. */
const SKIPPABLE = new Set(['chore', 'query', 'watch']);
const TRAILING_SLACK_MS = 250;
const UNBLOCK_AFTER_MS = 1000;
const CLEAN_ENDS = new Set<unknown>([0, 1000, GOING_AWAY, NO_CODE]);
/** A close after this much silence was a client giving up, and not one leaving in the middle of a turn. */
const GAVE_UP_AFTER_MS = 2000;

export class ClientPlayer implements Player {
  readonly screen: Screen;
  readonly verdict: Verdict;
  readonly #ids = new IdMap();
  readonly #model: ClientModel;
  readonly #watch: HostWatch;
  readonly #answerer: Answerer;
  readonly #lines: Lines;
  #next = 0;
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
      send: (conn, text) => this.#lines.send(conn, { data: Buffer.from(text) }),
      translate: (text) => (text.startsWith('{') ? this.#ids.text(text) : this.#ids.value(text)),
      mint: options.mint,
      allowSideEffects: options.allowSideEffects,
      diverge: (message) => commands.diverge({ message }),
    });
    const hostsOwn = new Set<string | undefined>();
    for (const spoken of part.messages) {
      const { ids = [], folders = [] } = rules.particulars(spoken.message, spoken.step.facts.method);
      this.#ids.learn({ folders }, { folders: folders.map(() => options.folder) });
      this.#model.study(spoken);
      if (spoken.step.entry.dir === 's2c') for (const id of ids) hostsOwn.add(id);
      const own = ids.filter((id): id is string => id !== undefined && !hostsOwn.has(id) && !this.#ids.isBound(id));
      this.#ids.learn({ ids: own }, { ids: own.map((id) => this.#model.freshId(id, spoken.message)) });
    }
    this.screen = new Screen(rules.guard(), options.allowSideEffects ? undefined : options.folder);
    this.#lines = new Lines(rules, this.#ids, this.#model, this.screen, commands);
    this.verdict = new Verdict(part);
    this.#watch = new HostWatch(part, this.#ids, this.#model);
    this.#answerer = new Answerer(part, this.#ids, this.#model, options.pace);
  }

  get untested(): string | undefined {
    return this.verdict.untested(({ facts }) => this.#model.hasRun?.(facts.channel!, facts.turn!) ?? false);
  }

  opened(conn: number, now: number): void {
    this.#activeAt = now;
    if (this.#audit?.conn === conn) this.#audit.judge = this.#model.audit!(conn);
    const line = this.#lines.at(conn);
    if (line) this.#lines.opened(line);
  }

  receive(conn: number, frame: Frame, now: number): void {
    const step = this.#lines.decode(conn, 's2c', frame);
    const spoken = spokenIn(step);
    const problems = this.#audit?.judge?.(step);
    if (problems) this.#audit!.isDone = true;
    for (const problem of problems ?? [])
      this.commands.fail('state', `a fresh subscriber sees another state than the client's: ${problem}`);
    const line = this.#lines.at(conn);
    if (!line) return;
    if (!spoken || !this.part.protocol.replay.isHousekeeping(spoken)) this.#activeAt = now;
    if (!spoken) return;

    const { message } = spoken;
    const lane = this.part.lanes.get(line.recorded);
    const asked = this.#lines.takeAnswered(line, message);
    this.verdict.heard(spoken, lane, asked?.step.entry.n);
    this.#watch.see(spoken, lane, asked?.step.entry.n);
    if (message.kind === 'request') this.#answerer.hear(spoken, lane, [this.#turnFrom, this.#nextEntry], now);
  }

  closed(conn: number, now: number, ending: Ending): void {
    if (this.#audit?.conn === conn) this.#audit.isDone = true;
    const line = this.#lines.at(conn);
    if (!line || line.status === 'gone') return;
    this.#activeAt = now;
    const rest = this.part.moves.slice(this.#next).filter(({ step }) => step.entry.conn === line.recorded);
    const upcoming = rest.find(
      ({ spoken }) => !spoken || !SKIPPABLE.has(this.part.protocol.replay.weigh(spoken.message)),
    )?.step.entry;
    const isExpected = upcoming?.event === 'close' && (upcoming.by !== 'client' || ending.wasAsked);
    // A host with many clients may be restarted by design. An agent that dies as it did then has not been mended.
    const diesAgain =
      !this.part.protocol.replay.sharesState && !ending.wasAsked && !CLEAN_ENDS.has(ending.signal ?? ending.code);
    if ((!isExpected || diesAgain) && !ending.injected) {
      const how = ending.signal ?? ending.reason ?? (ending.code === undefined ? 'no code' : `code ${ending.code}`);
      this.commands.fail('crash', `the host ended the connection (${how}) before entry ${upcoming?.n}`);
    }
    this.#lines.ended(line, !isExpected);
  }

  advance(now: number): number | undefined {
    for (let move = this.part.moves[this.#next]; move; move = this.part.moves[this.#next]) {
      this.#answer(now, false);
      this.#lines.finishRecoveries();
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
    if (this.#lines.isGone(entry.conn)) return now;
    const marks = move.marks
      .filter(({ step }) => !this.#lines.isGone(step.entry.conn))
      .map((mark) => ({ mark, standing: this.#watch.standing(mark) }));
    const unmet = marks.filter(({ standing }) => standing === 'before').map(({ mark }) => mark);
    this.#awaited = unmet.find(({ is }) => is !== 'trailing');
    if (this.#awaited || !this.#lines.areSettled || this.#awaitsAnswersPast(move)) return this.#bePatient(now);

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
    // A client that gave up on an answer waits as long again at any speed, or a mended host could never show it.
    const givesUp =
      (entry.event === 'close' || entry.event === 'eof') &&
      this.#lines.all.get(entry.conn)!.asked.size > 0 &&
      move.gapMs > GAVE_UP_AFTER_MS;
    const pace = givesUp ? { ...this.options.pace, speed: 1 } : this.options.pace;
    const due = isUrgent && !givesUp ? now : this.#readyAt + pause(pace, move.gapMs);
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

  /** Where the recorded agent exited with requests open, a mended one is given the time to answer them. */
  #awaitsAnswersPast({ step: { entry } }: Move): boolean {
    const isExit = entry.event === 'close' && entry.by === 'host' && !entry.injected;
    return isExit && !this.part.protocol.replay.sharesState && this.#lines.all.get(entry.conn)!.asked.size > 0;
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
    for (const line of this.#lines.all.values()) this.#lines.close(line, { code: NO_CODE });
    this.commands.finish();
    return undefined;
  }

  #recordedSilence(): number {
    return Math.max(0, (this.#awaited?.step.entry.t ?? 0) - (this.part.moves[this.#next - 1]?.step.entry.t ?? 0));
  }

  #isWindingUp(): boolean {
    return this.part.moves
      .slice(this.#next, this.#next + this.#lines.all.size + 1)
      .every(({ step }) => step.entry.event === 'close');
  }

  /** Lets the host finish what a fault set off, and then audits. */
  #windUp(now: number): number | undefined {
    if (!this.#audit && this.#activeAt + this.options.lingerMs > now) return this.#activeAt + this.options.lingerMs;
    if (!this.options.audits || !this.#model.audit) return now;
    this.#audit ??= { conn: this.#lines.openAside() };
    if (!this.#audit.isDone) return this.#bePatient(now);
    this.commands.close(this.#audit.conn, { code: NO_CODE });
    return now;
  }

  #make(move: Move): void {
    const { step, spoken } = move;
    const live = this.#lines.make(move);
    if (spoken) this.verdict.sent(step, live);
    // A request that is left out has no answer to wait for.
    if (spoken && !live) this.#watch.answered.add(step.entry.n);
    if (spoken && roleIn(spoken) === 'turn-start') this.#turnFrom = step.entry.n;
    this.#watch.moved(step, live);
  }

  #answer(now: number, isPressed: boolean): void {
    for (const { conn, text, n } of this.#answerer.take(this.#nextEntry, now, isPressed)) {
      this.#lines.send(conn, { data: Buffer.from(this.screen.pass(text, 'an answer')!), n });
      this.#activeAt = now;
    }
  }

  get #nextEntry(): number {
    const entry = this.part.moves[this.#next]?.step.entry;
    // A close that the log does not have shares the number of the entry before it.
    return entry ? entry.n + (entry.event === 'close' ? 0.5 : 0) : Infinity;
  }
}

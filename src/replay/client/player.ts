// The fake client: it does each thing that the recorded client did, once the live host has got as far as the recorded one had.
import { frameText } from '../../analysis/describe.js';
import { IdMap } from '../../core/ids.js';
import type { ClientModel } from '../../core/parts/client-model.js';
import { hasMessage, type Role, type Step } from '../../core/step.js';
import { duration } from '../../support/duration.js';
import { GOING_AWAY, NO_CODE, type Ending, type Frame } from '../../wire/link.js';
import { pause, type Commands, type Pace, type Player } from '../player.js';
import { Answerer } from './answers.js';
import { LiveConnections, type ConnectionCommands } from './connections.js';
import { LiveHost } from './live-host.js';
import type { ClientAction, ClientPlan, Precondition } from './plan.js';
import { SafetyFilter } from './safety-filter.js';
import { Verdict } from './verdict.js';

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
  newUuid(): string;
}

export interface ClientCommands extends Commands, ConnectionCommands {
  /** Something is wrong with the host, beyond its differing from the recording. */
  fail(kind: 'hang' | 'crash' | 'state', text: string): void;
  finish(): void;
}

/** If only such frames are left before a recorded close, a connection that closes now has closed as recorded. */
const SKIPPABLE = new Set<Role | undefined>(['housekeeping', 'notice', 'query', 'subscribe']);
const IN_TURN = new Set<Role | undefined>(['turn-start', 'cancel', 'action']);
const TRAILING_SLACK_MS = 250;
const UNBLOCK_AFTER_MS = 1000;
const CLEAN_ENDS = new Set<unknown>([0, 1000, GOING_AWAY, NO_CODE]);
/** A close after this much silence was a client giving up, and not one leaving in the middle of a turn. */
const GAVE_UP_AFTER_MS = 2000;

export class ClientPlayer implements Player {
  readonly filter: SafetyFilter;
  readonly verdict: Verdict;
  readonly #ids = new IdMap();
  readonly #model: ClientModel;
  readonly #host: LiveHost;
  readonly #answerer: Answerer;
  readonly #connections: LiveConnections;
  /** The index of the next action, and the entry of the last prompt. */
  #next = 0;
  #turnFrom = 0;
  /** When the host or we last did anything. */
  #activeAt = -Infinity;
  /** When the next action's firm preconditions were met, and when all of them were. */
  #firmAt: number | undefined;
  #readyAt: number | undefined;
  #awaited: Precondition | undefined;
  #audit: { conn: number; judge?: (live: Step) => string[] | undefined; isDone?: true } | undefined;

  constructor(
    private readonly plan: ClientPlan,
    private readonly options: ClientOptions,
    private readonly commands: ClientCommands,
  ) {
    const { replay } = plan.host.protocol;
    const { allowSideEffects, newUuid, folder } = options;
    this.#model = replay.client({
      allowSideEffects,
      newUuid,
      send: (conn, text) => this.#connections.send(conn, { data: Buffer.from(text) }),
      translate: (text) => this.#ids.translate(text),
      diverge: (message) => commands.diverge({ message }),
    });
    this.#chooseIds();
    this.filter = new SafetyFilter(replay.guard(), allowSideEffects ? undefined : folder);
    this.#connections = new LiveConnections(this.#ids, this.#model, this.filter, commands);
    this.#host = new LiveHost(plan, this.#ids, this.#model);
    this.verdict = new Verdict(this.#host.responses);
    this.#answerer = new Answerer(plan, this.#ids, this.#model, options.pace);
  }

  opened(conn: number, now: number): void {
    this.#activeAt = now;
    if (this.#audit?.conn === conn) this.#audit.judge = this.#model.audit!(conn);
    const connection = this.#connections.at(conn);
    if (connection) this.#connections.opened(connection);
  }

  receive(conn: number, frame: Frame, now: number): void {
    const step = this.#connections.read(conn, 's2c', frame);
    const problems = this.#audit?.judge?.(step);
    if (problems) this.#audit!.isDone = true;
    for (const problem of problems ?? [])
      this.commands.fail('state', `a fresh subscriber sees another state than the client's: ${problem}`);
    const connection = this.#connections.at(conn);
    if (!connection) return;
    if (step.role !== 'housekeeping') this.#activeAt = now;
    if (!hasMessage(step)) return;

    this.#host.see(step, this.#connections.answeredBy(step)?.step.entry.n);
    if (step.message.kind === 'request')
      this.#answerer.hear(
        step,
        this.plan.host.clientOf.get(connection.recorded),
        [this.#turnFrom, this.#nextEntry],
        now,
      );
  }

  closed(conn: number, now: number, ending: Ending): void {
    if (this.#audit?.conn === conn) this.#audit.isDone = true;
    const connection = this.#connections.at(conn);
    if (!connection || connection.status === 'gone') return;
    this.#activeAt = now;
    const isFirm = ({ step }: ClientAction): boolean =>
      step.entry.conn === connection.recorded && !SKIPPABLE.has(step.role);
    const upcoming = this.plan.actions.slice(this.#next).find(isFirm)?.step.entry;
    const isExpected = upcoming?.event === 'close' && (upcoming.by !== 'client' || ending.wasAsked);
    // A host with many clients may be restarted by design. An agent that dies as it did then still has its bug.
    const diesAgain =
      !this.plan.host.protocol.reconnects && !ending.wasAsked && !CLEAN_ENDS.has(ending.signal ?? ending.code);
    if ((!isExpected || diesAgain) && !ending.injected) {
      const how = ending.signal ?? ending.reason ?? (ending.code === undefined ? 'no code' : `code ${ending.code}`);
      this.commands.fail('crash', `the host ended the connection (${how}) before entry ${upcoming?.n}`);
    }
    this.#connections.ended(connection, !isExpected);
  }

  advance(now: number): number | undefined {
    for (let action = this.plan.actions[this.#next]; action; action = this.plan.actions[this.#next]) {
      this.#answer(now, false);
      this.#connections.finishRecoveries();
      const due = this.#dueTime(action, now);
      if (due === undefined) return undefined;
      if (due > now) return Math.min(due, this.#answerer.nextDue(this.#nextEntry));
      this.#answer(now, true);
      const live = this.#connections.perform(action);
      if (action.step.role === 'turn-start') this.#turnFrom = action.step.entry.n;
      this.#host.acted(action.step, live);
      this.verdict.acted(action, live);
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

  /** Our folder stands for every recorded one. The ids that the recorded client chose get new values before the run. */
  #chooseIds(): void {
    const hostsOwn = new Set<string | undefined>();
    for (const step of this.plan.messages) {
      this.#model.seeRecorded?.(step);
      for (const id of step.ids) {
        if (id.kind === 'folder') this.#ids.learn([id], [{ ...id, value: this.options.folder }]);
        else if (step.entry.dir === 's2c') hostsOwn.add(id.value);
        else if (id.value && id.kind !== 'time' && !hostsOwn.has(id.value) && !this.#ids.isBound(id))
          this.#ids.learn([id], [{ ...id, value: this.#model.freshId?.(id) ?? id.value }]);
      }
    }
  }

  /**
   * When to act, or to look again; nothing once the host has hung. An action waits for its firm preconditions, then a little
   * for its trailing one, and then for the recorded pause. If the live turn is already past the recorded point it goes at once,
   * because it must land inside that turn.
   */
  #dueTime(action: ClientAction, now: number): number | undefined {
    const { entry, role } = action.step;
    const connections = this.#connections;
    if (connections.isGone(entry.conn)) return now;
    const reached = action.preconditions
      .filter(({ step }) => !connections.isGone(step.entry.conn))
      .map((one) => ({
        one,
        reach: this.#host.reach(one, connections.all.get(one.step.entry.conn)?.last?.connection.turns),
      }));
    const unmet = reached.filter(({ reach }) => reach === 'before').map(({ one }) => one);
    const isLeaving =
      (entry.event === 'close' || entry.event === 'eof') &&
      connections.unanswered(connections.all.get(entry.conn)!).length > 0;
    // Where the recorded agent exited with requests open, a fixed one is given the time to answer them.
    const awaitsAnswers =
      isLeaving &&
      entry.event === 'close' &&
      entry.by === 'host' &&
      !entry.injected &&
      !this.plan.host.protocol.reconnects;
    this.#awaited = unmet.find(({ is }) => is !== 'trailing');
    if (this.#awaited || !connections.areSettled || awaitsAnswers) return this.#bePatient(now);

    const isUrgent = reached.some(({ reach }) => reach === 'past');
    this.#firmAt ??= now;
    const [trailing] = unmet;
    if (trailing?.is === 'trailing' && !isUrgent) {
      const giveUpAt = this.#firmAt + Math.min(trailing.withinMs, this.options.pace.maxIdleMs) + TRAILING_SLACK_MS;
      if (giveUpAt > now) return giveUpAt;
    }
    this.#readyAt ??= now;
    // A client that gave up on an answer waits as long again at any speed, or a fixed host would have no time to answer.
    const givesUp = isLeaving && action.gapMs > GAVE_UP_AFTER_MS;
    const pace = givesUp ? { ...this.options.pace, speed: 1 } : this.options.pace;
    const due = isUrgent && !givesUp ? now : this.#readyAt + pause(pace, action.gapMs);
    if (due > now) return due;
    if (entry.event === 'close' && this.#isWindingUp()) return this.#windUp(now);

    const isTooLate = reached.some(
      ({ one, reach }) => reach === 'over' && one.step.peer.client === action.step.peer.client,
    );
    if (isTooLate && (entry.event === 'close' || IN_TURN.has(role)))
      this.commands.diverge({
        message: `the live turn ended before entry ${entry.n}, which the recording has in the middle of it`,
      });
    return now;
  }

  #bePatient(now: number): number | undefined {
    const silentMs = now - this.#activeAt;
    if (silentMs < UNBLOCK_AFTER_MS && UNBLOCK_AFTER_MS < this.options.patienceMs)
      return this.#activeAt + UNBLOCK_AFTER_MS;
    this.#model.unblock?.();
    // The recorded host may have taken long, too.
    const recordedMs = (this.#awaited?.step.entry.t ?? 0) - (this.plan.actions[this.#next - 1]?.step.entry.t ?? 0);
    const patienceMs = this.options.patienceMs + Math.max(0, recordedMs);
    if (silentMs < patienceMs) return this.#activeAt + patienceMs;
    this.commands.fail(
      'hang',
      `the host was silent for ${duration(Math.round(silentMs))} while we waited for ${this.waitingFor() ?? 'it'}`,
    );
    this.#next = this.plan.actions.length;
    for (const connection of this.#connections.all.values()) this.#connections.close(connection, { code: NO_CODE });
    this.commands.finish();
    return undefined;
  }

  #isWindingUp(): boolean {
    const rest = this.plan.actions.slice(this.#next, this.#next + this.#connections.all.size + 1);
    return rest.every(({ step }) => step.entry.event === 'close');
  }

  /** Lets the host finish what a fault set off, and then audits. */
  #windUp(now: number): number | undefined {
    if (!this.#audit && this.#activeAt + this.options.lingerMs > now) return this.#activeAt + this.options.lingerMs;
    if (!this.options.audits || !this.#model.audit) return now;
    this.#audit ??= { conn: this.#connections.openAside() };
    if (!this.#audit.isDone) return this.#bePatient(now);
    this.commands.close(this.#audit.conn, { code: NO_CODE });
    return now;
  }

  #answer(now: number, isActionDue: boolean): void {
    for (const { conn, text, n } of this.#answerer.take(this.#nextEntry, now, isActionDue)) {
      this.#connections.send(conn, { data: Buffer.from(this.filter.pass(text, 'an answer')!), n });
      this.#activeAt = now;
    }
  }

  get #nextEntry(): number {
    const entry = this.plan.actions[this.#next]?.step.entry;
    // A close that the log does not have shares the number of the entry before it.
    return entry ? entry.n + (entry.event === 'close' ? 0.5 : 0) : Infinity;
  }
}

// The fake client: it does each thing that the recorded client did, once the live host has got as far as the recorded one had.
import { frameText } from '../../analysis/describe.js';
import type { TurnOutcome } from '../../analysis/outcomes.js';
import type { Direction } from '../../core/entry.js';
import { IdMap } from '../../core/ids.js';
import type { ClientModel } from '../../core/parts/client-model.js';
import { hasMessage, type Role, type Step } from '../../core/step.js';
import { duration } from '../../support/duration.js';
import { GOING_AWAY, NO_CODE, type Ending, type Frame } from '../../wire/link.js';
import { pause, type Commands, type Pace, type Player } from '../player.js';
import { Answerer } from './answers.js';
import { LiveConnections, type ConnectionCommands } from './connections.js';
import { FinalChecks, type FinalOptions } from './final-checks.js';
import { LiveHost } from './live-host.js';
import { leavingIndex, type ClientAction, type ClientPlan, type Precondition } from './plan.js';
import { SafetyFilter } from './safety-filter.js';
import { Verdict } from './verdict.js';

export interface ClientOptions extends FinalOptions {
  pace: Pace;
  /** A host that is silent for this long, while we wait for it, hangs. */
  patienceMs: number;
  /** The same for a host that is starting, until it has had a prompt. The default is `patienceMs`. */
  startMs?: number;
  /** How long the line must be quiet before the final checks, and before the last connection closes. */
  lingerMs: number;
  /** With a plan that is a dialogue: the one shell command to grant. */
  command?: string;
  /** Where the host works, in place of every recorded folder. Only side effects allow it to be absent. */
  folder: string | undefined;
  allowSideEffects: boolean;
  newUuid(): string;
}

export interface ClientCommands extends Commands, ConnectionCommands {
  /** Something is wrong with the host, beyond its differing from the recording. */
  fail(kind: 'hang' | 'crash' | 'state' | 'follow-up' | 'load', text: string): void;
  /** Whether a timed fault has yet to act, or a frame is being delayed. */
  awaitsFault?(): boolean;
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
  readonly #final: FinalChecks;
  readonly #leavingAt: number;
  /** The last frame that a fault sent in our name in each channel. What it set off must end before we go on. */
  readonly #injected = new Map<string, Step>();
  #isStarting = true;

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
      command: options.command,
      pairChannels: (recorded, live) =>
        void this.#ids.learn([{ kind: 'channel', value: recorded }], [{ kind: 'channel', value: live }]),
      renameChannel: (recorded, live) => this.#ids.rebind(recorded, live),
      fail: (text) => commands.fail('load', text),
      send: (conn, text) => this.#connections.send(conn, { data: Buffer.from(text) }),
      translate: (text) => this.#ids.translate(text),
      diverge: (message) => commands.diverge({ message }),
    });
    this.#chooseIds();
    this.filter = new SafetyFilter(replay.guard(), allowSideEffects ? undefined : folder);
    this.#connections = new LiveConnections(this.#ids, this.#model, this.filter, commands);
    this.#host = new LiveHost(plan, this.#ids, this.#model);
    this.verdict = new Verdict(this.#host.responses, this.#isDialogue);
    this.#answerer = new Answerer(plan, this.#ids, this.#model, options.pace);
    this.#final = new FinalChecks(plan, options, this.#connections, this.#model, commands);
    this.#leavingAt = leavingIndex(plan);
  }

  get outcomes(): TurnOutcome[] {
    return this.#connections.outcomes.all();
  }

  /** Why a final check could not be made. */
  get unchecked(): string | undefined {
    return this.#final.unchecked;
  }

  faultFired(disturbsTurns: boolean, now: number): void {
    this.#activeAt = now;
    this.#connections.outcomes.noteFault(disturbsTurns);
    if (disturbsTurns) this.verdict.faultFired();
  }

  /** A fault turned this grant of ours into a refusal. */
  refused(grant: Step): void {
    this.#connections.outcomes.noteRefusal(grant);
  }

  /** A fault's pause is over, and the host's time starts again. */
  faultWaited(now: number): void {
    this.#activeAt = now;
  }

  /** A frame that a fault sent in our name, or the answer to one. */
  overheard(conn: number, dir: Direction, frame: Frame, now: number): void {
    if (!this.#connections.at(conn)) return;
    this.#activeAt = this.#connections.now = now;
    const step = this.#connections.read(conn, dir, frame);
    if (dir === 'c2s' && step.role !== 'cancel') this.#injected.set(step.facts.channel ?? '', step);
  }

  opened(conn: number, now: number): void {
    this.#activeAt = now;
    this.#isStarting ||= !this.plan.host.protocol.reconnects;
    this.#final.opened(conn);
    const connection = this.#connections.at(conn);
    if (connection) this.#connections.opened(connection);
  }

  receive(conn: number, frame: Frame, now: number): void {
    this.#connections.now = now;
    const step = this.#connections.read(conn, 's2c', frame);
    this.#final.see(step);
    const connection = this.#connections.at(conn);
    if (!connection) return;
    if (step.role !== 'housekeeping' && !this.#model.isUnrelated?.(step)) this.#activeAt = now;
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
    this.#final.closed(conn);
    this.#answerer.forget(conn);
    const connection = this.#connections.at(conn);
    if (!connection || connection.status === 'gone') return;
    this.#activeAt = now;
    const isFirm = ({ step }: ClientAction): boolean =>
      step.entry.conn === connection.recorded && !SKIPPABLE.has(step.role);
    const upcoming = this.#upcoming(isFirm)?.step.entry;
    const { reconnects } = this.plan.host.protocol;
    const isExpected =
      upcoming?.event === 'close' && (upcoming.by !== 'client' || ending.wasAsked) && !this.#final.isUnderWay;
    // A host with many clients may be restarted by design. An agent that dies as it did then still has its bug.
    const diesAgain = !reconnects && !ending.wasAsked && !CLEAN_ENDS.has(ending.signal ?? ending.code);
    if ((!isExpected || diesAgain) && !ending.injected) {
      const how = ending.signal ?? ending.reason ?? (ending.code === undefined ? 'no code' : `code ${ending.code}`);
      const awaited = this.waitingFor();
      this.commands.fail(
        'crash',
        `the host ended the connection (${how})${awaited ? ` while we waited for ${awaited}` : ''}`,
      );
    }
    this.#connections.ended(connection, !isExpected && (reconnects || ending.injected === true));
    // An editor does not send a prompt again to an agent that died on it.
    const prompts = reconnects ? [] : connection.swallowed.filter(({ step }) => step.role === 'turn-start');
    for (const { step } of prompts) this.#host.responses.set(step.entry.n, undefined);
    connection.swallowed = connection.swallowed.filter((action) => !prompts.includes(action));
  }

  advance(now: number): number | undefined {
    this.#connections.now = now;
    for (let action = this.plan.actions[this.#next]; action; action = this.plan.actions[this.#next]) {
      this.#answer(now, false);
      this.#connections.finishRecoveries();
      // A dialogue has no recorded confirmations to wait for.
      if (this.#isDialogue) this.#model.unblock?.();
      const due = this.#dueTime(action, now);
      if (due === undefined) return undefined;
      if (due > now) return Math.min(due, this.#answerer.nextDue(this.#nextEntry));
      this.#answer(now, true);
      const live = this.#connections.perform(action);
      if (action.step.role === 'turn-start') [this.#turnFrom, this.#isStarting] = [action.step.entry.n, false];
      if (live?.turn && action.step.role === 'turn-start') this.#final.prompted(live);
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
    if (!step && this.#injectedWork()) return 'the end of the turn that a fault asked for';
    if (!step) return this.#final.waitingFor;
    if (this.#isDialogue) return step.ended.length > 0 ? 'the end of the turn' : `the answer to ${step.facts.method}`;
    return `the host to get as far as entry ${step.entry.n}: ${frameText(step)}`;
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
    const isLast = this.#next === this.#leavingAt;
    if ((isLast || role === 'turn-start' || role === 'load') && this.#injectedWork()) return this.#bePatient(now);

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
    if (isLast) return this.#windUp(now);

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
    const startMs = this.#isStarting ? (this.options.startMs ?? 0) : 0;
    const patienceMs = Math.max(startMs, this.options.patienceMs + Math.max(0, recordedMs));
    if (silentMs < patienceMs) return this.#activeAt + patienceMs;
    if (this.commands.awaitsFault?.()) return Infinity;
    this.commands.fail(
      'hang',
      `the host was silent for ${duration(Math.round(silentMs))} while we waited for ${this.waitingFor() ?? 'it'}`,
    );
    this.#next = this.plan.actions.length;
    for (const connection of this.#connections.all.values()) this.#connections.close(connection, { code: NO_CODE });
    this.commands.finish();
    return undefined;
  }

  #upcoming(isIt: (action: ClientAction) => boolean): ClientAction | undefined {
    const { actions } = this.plan;
    let index = this.#next;
    while (index < actions.length && !isIt(actions[index]!)) index++;
    return actions[index];
  }

  #injectedWork(): boolean {
    for (const [channel, { connection, entry }] of this.#injected) {
      const isGone = this.#connections.at(entry.conn)?.status === 'gone';
      const isOver =
        this.#model.isIdle?.(channel) ?? !connection.turns.running(channel).some(({ start }) => start.isInjected);
      if (!isOver && !isGone) return true;
    }
    return false;
  }

  /** Lets the host finish what a fault set off, and makes the final checks. */
  #windUp(now: number): number | undefined {
    for (let wait = this.#final.wait; wait; wait = this.#final.next()) {
      if (wait === 'quiet') {
        if (this.commands.awaitsFault?.()) return Infinity;
        if (this.#activeAt + this.options.lingerMs > now) return this.#activeAt + this.options.lingerMs;
      } else if (!wait.isOver()) return this.#bePatient(now);
      // The next check starts now, and its time with it.
      if (wait === 'quiet') this.#activeAt = now;
    }
    return now;
  }

  #answer(now: number, isActionDue: boolean): void {
    for (const { live, text, n } of this.#answerer.take(this.#nextEntry, now, isActionDue)) {
      this.#connections.send(live.entry.conn, { data: Buffer.from(this.filter.pass(text, 'an answer')!), n });
      if (live.role !== 'housekeeping') this.#activeAt = now;
    }
  }

  get #isDialogue(): boolean {
    return this.options.command !== undefined;
  }

  get #nextEntry(): number {
    const entry = this.plan.actions[this.#next]?.step.entry;
    // A close that the log does not have shares the number of the entry before it.
    return entry ? entry.n + (entry.event === 'close' ? 0.5 : 0) : Infinity;
  }
}

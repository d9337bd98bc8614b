// One connection with faults on it.
import { isInjected, type CloseBody, type Direction } from '../../core/entry.js';
import type { Filter } from '../../core/filter.js';
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';
import { ABRUPT, type Frame } from '../../wire/link.js';
import type { Interceptor, Relay } from '../relay.js';
import type { Fault, FaultContext } from './fault.js';
import type { FaultPlan } from './plan.js';

/** A frame on its way. */
interface InTransit {
  dir: Direction;
  frame: Frame;
  step: Step;
  /** False once it is delivered, lost or held. */
  isDue: boolean;
  /** The line that a fault puts in its place. */
  replacement?: string;
}

/** One direction of the connection. */
interface Way {
  /** What came while a frame is delayed. */
  queue: { run(): unknown; lose?(): void }[];
  timer?: NodeJS.Timeout;
  /** Frame faults that wait for the next frame. */
  armed: Fault[];
}

export class FaultyConnection implements Interceptor {
  isStalled = false;
  readonly #ways: Record<Direction, Way> = { c2s: { queue: [], armed: [] }, s2c: { queue: [], armed: [] } };
  #held: { transit: InTransit; until: Filter }[] = [];
  #isBusy = false;
  /** A fault has cut the line, and what was read already is being recorded as lost. */
  #isCut = false;
  readonly #timers = new Set<NodeJS.Timeout>();
  /** Lines of ours that are not JSON, each of which the client may answer with a parse error. */
  #noises = 0;

  constructor(
    private readonly relay: Relay,
    private readonly plan: FaultPlan,
  ) {}

  recorded(entries: number): void {
    this.plan.entries += entries;
  }

  frame(dir: Direction, frame: Frame): void {
    const lose = (): void => this.relay.lose(dir, frame);
    if (this.#isCut) lose();
    else this.#enqueue(dir, { run: () => this.#pass(dir, frame), lose });
  }

  afterFrames(dir: Direction, act: () => void): void {
    // The client giving up is the only way out of a stall.
    this.#enqueue(dir, { run: () => (this.isStalled && dir === 's2c') || act() });
  }

  dispose(): void {
    this.#loseWaiting();
    for (const timer of this.#timers) this.#clear(timer);
    this.plan.closed(this.relay.conn);
  }

  #loseWaiting(): void {
    for (const { transit } of this.#held.splice(0)) this.relay.lose(transit.dir, transit.frame);
    for (const way of Object.values(this.#ways)) {
      this.#clear(way.timer);
      for (const { lose } of way.queue.splice(0)) lose?.();
    }
  }

  /** The close waits one turn of the event loop, so that the rest of the current read is recorded before it. */
  #cut(close: Omit<CloseBody, 'event'>, first?: () => void): void {
    this.#isCut = true;
    for (const dir of ['c2s', 's2c'] as const) this.relay.wait(dir, close);
    this.#loseWaiting();
    setImmediate(() => this.relay.cut(close, first));
  }

  #enqueue(dir: Direction, work: Way['queue'][number]): void {
    this.#ways[dir].queue.push(work);
    // A fake peer must not run on while a fault may be about to fire on what it has just sent.
    if (this.#isBusy) this.relay.wait(dir, this);
    this.#work();
  }

  /** One frame at a time, with all its faults, even when a fake peer answers within the call. */
  #work(first?: () => void): void {
    if (this.#isBusy) return;
    this.#isBusy = true;
    first?.();
    const next = (): Way['queue'][number] | undefined =>
      Object.values(this.#ways)
        .find(({ queue, timer }) => queue.length > 0 && !timer)
        ?.queue.shift();
    for (let work = next(); work && !this.relay.isClosed && !this.#isCut; work = next()) {
      const { player } = this.relay;
      if (player?.together) player.together(work.run);
      else work.run();
    }
    this.#isBusy = false;
    for (const dir of ['c2s', 's2c'] as const) this.relay.proceed(dir, this);
  }

  #pass(dir: Direction, frame: Frame): void {
    if (this.isStalled) return this.relay.lose(dir, frame);
    const step = this.#decode(dir, frame);
    const transit: InTransit = { dir, frame, step, isDue: true };
    const way = this.#ways[dir];
    const due = this.plan.dueAt(step);
    const after = due.filter(({ position }) => position === 'after');

    for (const fault of [...way.armed.splice(0), ...due.filter(({ position }) => position !== 'after')])
      this.#act(fault, transit);
    const finish = (): void => {
      if (transit.isDue) this.#deliver(transit);
      for (const fault of after) {
        if (fault.action.target === 'frame') way.armed.push(fault);
        else if (fault.afterMs === undefined) this.#act(fault, transit);
        else this.#actLater(fault, transit);
      }
      const released = this.#held.filter((held) => held.transit !== transit && held.until.matches(step));
      this.#held = this.#held.filter((held) => !released.includes(held));
      for (const held of released) this.#deliver(held.transit);
    };
    if (way.timer && !this.#isCut) way.queue.unshift({ run: finish, lose: () => transit.isDue && this.#lose(transit) });
    else finish();
  }

  #actLater(fault: Fault, transit: InTransit): void {
    if (!this.relay.isClosed) this.#after(fault.afterMs!, () => this.#work(() => this.#act(fault, transit)));
  }

  /** The plan knows of every timer, so that a fake client does not take our pause for the host's. */
  #after(milliseconds: number, act: () => void): NodeJS.Timeout {
    const timer = setTimeout(() => {
      act();
      this.#clear(timer);
      this.plan.emit('timeUp');
    }, milliseconds);
    for (const timers of [this.#timers, this.plan.timers]) timers.add(timer);
    return timer;
  }

  #clear(timer: NodeJS.Timeout | undefined): void {
    clearTimeout(timer);
    for (const timers of [this.#timers, this.plan.timers]) timers.delete(timer!);
  }

  /** In a replay, `n` is the recorded entry that the frame stands for. */
  #decode(dir: Direction, frame: Frame): Step {
    const { player } = this.relay;
    const n = player ? (frame.n ?? (dir === 'c2s' ? player.entryFor(frame) : undefined) ?? 0) : this.plan.entries + 1;
    const injected = frame.injected || undefined;
    return this.plan.conversation.read({
      n,
      t: performance.now(),
      conn: this.relay.conn,
      dir,
      line: frame.data.toString(),
      injected,
    });
  }

  #deliver(transit: InTransit): void {
    const { dir, frame, step } = transit;
    transit.isDue = false;
    const writer = this.plan.writerAt(step);
    if (frame.injected && step.invalid) this.#noises++;
    const answersNoise =
      dir === 'c2s' && step.message?.kind === 'error' && step.message.id === null && this.#noises > 0;
    if (answersNoise) this.#noises--;
    const answersUs = (step.request && isInjected(step.request.entry)) || writer.answersUs?.(step);
    if (answersUs && step.role === 'turn-end') this.relay.player?.overheard?.(dir, frame);
    if (this.isStalled || this.#isCut || answersNoise || answersUs) return this.#lose(transit);
    writer.see?.(step);
    const snapshots = this.plan.snapshotsDue.has(step.peer.client) ? writer.asSnapshots?.(step) : undefined;
    if (snapshots !== undefined) {
      this.plan.snapshotsDue.delete(step.peer.client);
      // Ours goes first, so that it is the one that answers the request in the recording.
      this.relay.deliver(dir, { data: Buffer.from(snapshots), injected: true });
      return this.#lose(transit);
    }
    const { replacement } = transit;
    const original = step.entry.dir && step.entry.line;
    const changed = replacement ?? writer.disguise?.(step) ?? original;
    const text = writer.account?.(step, changed) ?? changed;
    const delivered = text === original ? frame : { ...frame, data: Buffer.from(text!) };
    this.relay.deliver(dir, replacement === undefined ? delivered : { ...delivered, injected: true });
  }

  #lose({ dir, frame, step }: InTransit): void {
    this.plan.writerAt(step).account?.(step, undefined);
    this.relay.lose(dir, frame);
  }

  #act(fault: Fault, transit: InTransit): void {
    const isMoot =
      this.relay.isClosed || this.#isCut
        ? fault.action.name !== 'refuse'
        : fault.action.target === 'frame' && !transit.isDue;
    if (!isMoot) fault.action.act(this.#context(fault, transit), fault);
  }

  #context(fault: Fault, transit: InTransit): FaultContext {
    const { relay, plan } = this;
    const { dir, frame, step } = transit;
    const lose = (): void => {
      if (transit.isDue) this.#lose(transit);
      transit.isDue = false;
    };
    const cut = (code = ABRUPT): void => {
      lose();
      this.#cut({ by: 'network', code, injected: true });
    };
    return {
      step,
      writer: plan.writerAt(step),
      turn: turnAt(step, transit.isDue),
      fire() {
        plan.noteFired(fault);
        relay.note({ event: 'fault', fault: fault.text, action: fault.action.name });
      },
      lose,
      cut,
      repeat: () => {
        this.#deliver(transit);
        this.#inject(dir, { ...frame, injected: true });
      },
      delay: (milliseconds) => {
        relay.wait(dir, this.#ways[dir]);
        this.#delay(dir, milliseconds);
      },
      batch: (milliseconds) => this.#delay(dir, milliseconds),
      replace: (line) => (transit.replacement = line),
      actForClient: (line) => {
        const injected = { data: Buffer.from(line), injected: true };
        relay.player?.overheard?.('c2s', injected);
        this.#inject('c2s', injected);
      },
      hold: (until) => {
        transit.isDue = false;
        this.#held.push({ transit, until });
      },
      inject: (to, line) => this.#inject(to, { data: Buffer.from(line), injected: true }),
      stall: () => (this.isStalled = true),
      refuse: (connections) => (plan.refusals += connections),
      crashHost: () => {
        lose();
        this.#cut({ by: 'host', signal: 'SIGKILL', injected: true }, () => relay.links.s2c.crash?.());
      },
      snapshotNextReconnect() {
        plan.snapshotsDue.add(step.peer.client);
        if (step.role !== 'reconnect') cut();
      },
    };
  }

  #inject(dir: Direction, frame: Frame): void {
    this.#deliver({ dir, frame, step: this.#decode(dir, frame), isDue: true });
  }

  #delay(dir: Direction, milliseconds: number): void {
    const way = this.#ways[dir];
    this.#clear(way.timer);
    way.timer = this.#after(milliseconds, () => {
      way.timer = undefined;
      this.#work();
      if (!way.timer) this.relay.proceed(dir, way);
    });
  }
}

/** The turn that a fault at this step lands on: one in its channel, or else the latest that its client has running. */
function turnAt({ connection, protocol, facts, started, ended }: Step, isUndelivered: boolean): Turn | undefined {
  const now = connection.turns.running();
  const running = isUndelivered ? [...ended, ...now].filter((turn) => !started.includes(turn)) : now;
  const own = running.filter(({ start }) => protocol.reconnects || start.conn === connection.conn);
  const isAnywhere = protocol.reconnects || facts.channel === undefined;
  return own.findLast(({ channel }) => channel === facts.channel) ?? (isAnywhere ? own.at(-1) : undefined);
}

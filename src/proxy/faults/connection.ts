// One connection with faults on it.
import { isInjected, type CloseBody, type Direction, type FrameBody } from '../../core/entry.js';
import type { Filter } from '../../core/filter.js';
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';
import { ABRUPT, type Frame } from '../../wire/link.js';
import type { Interceptor, Relay } from '../relay.js';
import type { Fault, FaultContext } from './fault.js';
import { HeldFrames, type FrameEdit, type HeldFrame } from './held-frames.js';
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
  edit?: FrameEdit;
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
  readonly atBreakpoints: HeldFrames;
  readonly #ways: Record<Direction, Way> = { c2s: { queue: [], armed: [] }, s2c: { queue: [], armed: [] } };
  #held: { transit: InTransit; until: Filter }[] = [];
  #isBusy = false;
  /** We have just acted for the client, so what comes now was read before the host could hear of it. */
  #isInSameRead = false;
  /** A fault has cut the line, and what was read already is being recorded as lost. */
  #isCut = false;
  readonly #timers = new Set<NodeJS.Timeout>();
  /** Lines of ours that are not JSON, each of which the client may answer with a parse error. */
  #noises = 0;

  constructor(
    readonly relay: Relay,
    private readonly plan: FaultPlan,
  ) {
    this.atBreakpoints = new HeldFrames(relay);
  }

  /** It keeps no frame, and expects no answer to one of its own. */
  get isIdle(): boolean {
    const open = this.plan.conversation.connections.get(this.relay.conn)?.requests.all() ?? [];
    const kept = Object.values(this.#ways).flatMap(({ queue, armed }) => [queue, armed]);
    const isOwed = this.#noises > 0 || open.some(({ entry }) => isInjected(entry));
    return (
      !this.isStalled &&
      !this.#isCut &&
      !isOwed &&
      [...kept, this.#held, this.atBreakpoints.all].every(({ length }) => length === 0)
    );
  }

  /** Does a fault that no frame has set off. `step` says where, and is no frame's. */
  actNow(fault: Fault, step: Step, turn: Turn | undefined): void {
    const transit: InTransit = { dir: 'c2s', frame: { data: Buffer.alloc(0) }, step, isDue: false };
    if (!this.#isCut) this.#work(() => fault.action.act({ ...this.#context(fault, transit), turn }, fault));
  }

  /** The plan has caught up. */
  resume(): void {
    this.#work();
  }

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
    this.#enqueue(dir, { run: () => (this.isStalled && dir === 's2c') || this.atBreakpoints.afterAll(dir, act) });
  }

  dispose(): void {
    this.#loseWaiting();
    for (const timer of this.#timers) this.#clear(timer);
    this.plan.connections.delete(this);
    this.plan.closed(this.relay.conn);
  }

  #loseWaiting(): void {
    this.atBreakpoints.loseAll();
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
    if (this.#isBusy || this.plan.isCatchingUp) this.relay.wait(dir, this);
    this.#work();
  }

  /** One frame at a time, with all its faults, even when a fake peer answers within the call. */
  #work(first?: () => void): void {
    if (this.#isBusy || this.plan.isCatchingUp) return;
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
    if (
      this.#isInSameRead &&
      step.ended.some(({ cancel, outcome }) => cancel?.isInjected && outcome.ending !== 'cancelled')
    )
      this.plan.hasCancelledTooLate = true;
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
    const run = this.plan.breakpoints.size === 0 ? finish : () => this.#breakOr(transit, finish);
    if (way.timer && !this.#isCut) way.queue.unshift({ run, lose: () => transit.isDue && this.#lose(transit) });
    else run();
  }

  /** A breakpoint that matches puts off the rest of a frame's passage. Later frames overtake it. */
  #breakOr(transit: InTransit, finish: () => void): void {
    const { dir, frame, step } = transit;
    const breakpoint = [...this.plan.breakpoints].find((each) => each.matches(step));
    if (!breakpoint || !transit.isDue || this.#isCut) return finish();
    const settle = (action: 'release' | 'discard', change: () => void): void =>
      this.#work(() => this.atBreakpoints.remove(held, action, () => (change(), finish())));
    const held: HeldFrame = {
      dir,
      step,
      frame,
      release: (edit) =>
        settle('release', () => {
          if ((transit.edit = edit)) this.plan.noteChange();
        }),
      drop: () =>
        settle('discard', () => {
          this.plan.noteChange();
          this.#lose(transit);
          transit.isDue = false;
        }),
    };
    this.atBreakpoints.add(held, breakpoint);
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
    return this.plan.read({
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
    if (snapshots !== undefined) this.plan.snapshotsDue.delete(step.peer.client);
    if (snapshots !== undefined && this.plan.isWhole(snapshots)) {
      // Ours goes first, so that it is the one that answers the request in the recording.
      this.relay.deliver(dir, { data: Buffer.from(snapshots), injected: true });
      return this.#lose(transit);
    }
    const { replacement, edit } = transit;
    const original = step.entry.dir && step.entry.line;
    const changed = edit?.sent ?? replacement ?? writer.disguise?.(step) ?? original;
    const text = writer.account?.(step, changed) ?? changed;
    const delivered = text === original ? frame : { ...frame, data: Buffer.from(text!) };
    if (edit) this.relay.deliver(dir, delivered, editedEntry(transit, edit));
    else this.relay.deliver(dir, replacement === undefined ? delivered : { ...delivered, injected: true });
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
    const fire = (): void => {
      plan.noteFired(fault);
      relay.note({ event: 'fault', fault: fault.text, action: fault.action.name });
    };
    return {
      step,
      writer: plan.writerAt(step),
      turn: turnAt(step, transit.isDue),
      fire,
      isWhole: (line) => plan.isWhole(line),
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
      deny(refusal) {
        transit.replacement = refusal;
        relay.player?.refused?.(step);
      },
      actForClient: (line) => {
        const injected = { data: Buffer.from(line), injected: true };
        relay.player?.overheard?.('c2s', injected);
        this.#inject('c2s', injected);
        this.#isInSameRead = true;
        process.nextTick(() => (this.#isInSameRead = false));
      },
      hold: (until) => {
        transit.isDue = false;
        this.#held.push({ transit, until });
      },
      inject: (to, line) => this.#inject(to, { data: Buffer.from(line), injected: true }),
      dropStream: () => relay.dropStream(frame.stream ?? step.facts.channel ?? '', fire),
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

function editedEntry({ dir, frame }: InTransit, { sent, recorded }: FrameEdit): FrameBody {
  return {
    dir,
    line: recorded,
    original: frame.data.toString(),
    chars: sent.length === recorded.length ? undefined : sent.length,
    binary: frame.binary || undefined,
    framing: frame.framing === 'content-length' ? frame.framing : undefined,
  };
}

/** Those of `turns` that this step's client can act on. */
export function ownTurns({ connection, protocol }: Step, turns: readonly Turn[]): Turn[] {
  return turns.filter(({ start }) => protocol.reconnects || start.conn === connection.conn);
}

/** The turn that a fault at this step lands on: one in its channel, or else the latest that its client has running. */
function turnAt(step: Step, isUndelivered: boolean): Turn | undefined {
  const { connection, protocol, facts, started, ended } = step;
  const now = connection.turns.running();
  const own = ownTurns(step, isUndelivered ? [...ended, ...now].filter((turn) => !started.includes(turn)) : now);
  const isAnywhere = protocol.reconnects || facts.channel === undefined;
  return own.findLast(({ channel }) => channel === facts.channel) ?? (isAnywhere ? own.at(-1) : undefined);
}

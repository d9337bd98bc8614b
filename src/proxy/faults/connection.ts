// One connection with faults on it.
import { describeRow } from '../../analysis/describe.js';
import type { Step } from '../../core/protocol.js';
import { opposite, type Direction } from '../../core/entry.js';
import type { Filter } from '../../core/filter.js';
import { ABRUPT, type Frame } from '../../wire/link.js';
import type { Interceptor, Relay } from '../relay.js';
import type { Fault, FaultContext } from './fault.js';
import type { SharedFaults } from './shared.js';

/** A frame on its way. */
interface Passage {
  dir: Direction;
  frame: Frame;
  step: Step;
  /** False once it is delivered, lost or held. */
  isDue: boolean;
}

interface Lane {
  /** What came while a frame is delayed. */
  queue: (() => void)[];
  timer?: NodeJS.Timeout;
  /** Frame faults that wait for the next frame. */
  armed: Fault[];
}

export class FaultyConnection implements Interceptor {
  isStalled = false;
  readonly #lanes: Record<Direction, Lane> = { c2s: { queue: [], armed: [] }, s2c: { queue: [], armed: [] } };
  #held: { passage: Passage; until: Filter }[] = [];
  #isBusy = false;
  /** Lines of ours that are not JSON, each of which the client may answer with a parse error. */
  #noises = 0;

  constructor(
    private readonly relay: Relay,
    private readonly shared: SharedFaults,
  ) {
    shared.entries++;
  }

  frame(dir: Direction, frame: Frame): void {
    this.#enqueue(dir, () => this.#pass(dir, frame));
  }

  afterFrames(dir: Direction, act: () => void): void {
    // The client giving up is the only way out of a stall.
    this.#enqueue(dir, () => (this.isStalled && dir === 's2c') || act());
  }

  dispose(): void {
    for (const { passage } of this.#held.splice(0)) this.relay.lose(passage.dir, passage.frame);
    for (const lane of Object.values(this.#lanes)) clearTimeout(lane.timer);
    this.shared.decoder.decode({ n: ++this.shared.entries, t: 0, conn: this.relay.conn, event: 'close' });
  }

  #enqueue(dir: Direction, work: () => unknown): void {
    this.#lanes[dir].queue.push(work);
    // A fake peer must not run on while a fault may be about to fire on what it has just sent.
    if (this.#isBusy) this.relay.wait(dir, this);
    this.#work();
  }

  /** One frame at a time, with all its faults, even when a fake peer answers within the call. */
  #work(): void {
    if (this.#isBusy) return;
    this.#isBusy = true;
    const next = (): (() => void) | undefined =>
      Object.values(this.#lanes)
        .find(({ queue, timer }) => queue.length > 0 && !timer)
        ?.queue.shift();
    for (let work = next(); work && !this.relay.isClosed; work = next()) work();
    this.#isBusy = false;
    for (const dir of ['c2s', 's2c'] as const) this.relay.proceed(dir, this);
  }

  #pass(dir: Direction, frame: Frame): void {
    if (this.isStalled) return this.#lose({ dir, frame });
    const step = this.#decode(dir, frame);
    const passage: Passage = { dir, frame, step, isDue: true };
    const lane = this.#lanes[dir];
    const due = this.shared.dueAt(step);
    const after = due.filter(({ position }) => position === 'after');

    for (const fault of [...lane.armed.splice(0), ...due.filter(({ position }) => position !== 'after')])
      this.#act(fault, passage);
    const finish = (): void => {
      if (passage.isDue) this.#deliver(passage);
      for (const fault of after) {
        if (fault.action.target === 'frame') lane.armed.push(fault);
        else this.#act(fault, passage);
      }
      const released = this.#held.filter((held) => held.passage !== passage && held.until.matches(step));
      this.#held = this.#held.filter((held) => !released.includes(held));
      for (const held of released) this.#deliver(held.passage);
    };
    if (lane.timer) lane.queue.unshift(finish);
    else finish();
  }

  /** In a replay, `n` is the recorded entry that the frame stands for. */
  #decode(dir: Direction, frame: Frame): Step {
    const receiver = this.relay.links[opposite(dir)];
    const isReplay = Object.values(this.relay.links).some((link) => link.entryFor);
    const n = isReplay ? (frame.n ?? receiver.entryFor?.(frame) ?? 0) : this.shared.entries + 1;
    const injected = frame.injected || undefined;
    return this.shared.decoder.decode({
      n,
      t: performance.now(),
      conn: this.relay.conn,
      dir,
      line: frame.data.toString(),
      injected,
    });
  }

  #deliver(passage: Passage): void {
    const { dir, frame, step } = passage;
    passage.isDue = false;
    const meddler = this.shared.meddlerOf(step.protocol);
    if (frame.injected && step.invalid) this.#noises++;
    const answersNoise =
      dir === 'c2s' && step.message?.kind === 'error' && step.message.id === null && this.#noises > 0;
    if (answersNoise) this.#noises--;
    if (this.isStalled || answersNoise || meddler.answersUs(step)) {
      this.#lose(passage);
      return meddler.see(step, true);
    }
    meddler.see(step, false);
    const snapshots = this.shared.snapshotsDue.has(step.facts.client) ? meddler.asSnapshots?.(step) : undefined;
    if (snapshots !== undefined) {
      this.shared.snapshotsDue.delete(step.facts.client);
      // Ours goes first, so that it is the one that answers the request in the recording.
      this.#send(dir, { data: Buffer.from(snapshots), injected: true });
      return this.#lose(passage);
    }
    const disguised = meddler.disguise?.(step);
    this.#send(dir, disguised === undefined ? frame : { ...frame, data: Buffer.from(disguised) });
  }

  #send(dir: Direction, frame: Frame): void {
    this.shared.entries++;
    this.relay.deliver(dir, frame);
  }

  #lose({ dir, frame }: Pick<Passage, 'dir' | 'frame'>): void {
    this.shared.entries++;
    this.relay.lose(dir, frame);
  }

  #act(fault: Fault, passage: Passage): void {
    const isMoot = this.relay.isClosed
      ? fault.action.name !== 'refuse'
      : fault.action.target === 'frame' && !passage.isDue;
    if (!isMoot) fault.action.act(this.#context(fault, passage), fault);
  }

  #context(fault: Fault, passage: Passage): FaultContext {
    const { relay, shared } = this;
    const { dir, frame, step } = passage;
    const lose = (): void => {
      if (passage.isDue) this.#lose(passage);
      passage.isDue = false;
    };
    const cut = (code = ABRUPT): void => {
      lose();
      relay.cut({ by: 'network', code, injected: true });
    };
    return {
      step,
      meddler: shared.meddlerOf(step.protocol),
      fire() {
        shared.entries++;
        shared.noteFired(fault);
        relay.note({ event: 'fault', fault: fault.text, action: fault.action.name });
      },
      lose,
      cut,
      repeat: () => {
        this.#deliver(passage);
        this.#inject(dir, { ...frame, injected: true });
      },
      delay: (milliseconds) => this.#delay(dir, milliseconds),
      hold: (until) => {
        passage.isDue = false;
        this.#held.push({ passage, until });
      },
      inject: (to, line) => this.#inject(to, { data: Buffer.from(line), injected: true }),
      stall: () => (this.isStalled = true),
      refuse: (connections) => (shared.refusals += connections),
      crashHost() {
        lose();
        relay.cut({ by: 'host', signal: 'SIGKILL', injected: true }, () => relay.links.s2c.crash?.());
      },
      snapshotNextReconnect() {
        shared.snapshotsDue.add(step.facts.client);
        if (describeRow(step).role !== 'reconnect') cut();
      },
    };
  }

  #inject(dir: Direction, frame: Frame): void {
    this.#deliver({ dir, frame, step: this.#decode(dir, frame), isDue: true });
  }

  #delay(dir: Direction, milliseconds: number): void {
    const lane = this.#lanes[dir];
    clearTimeout(lane.timer);
    this.relay.wait(dir, lane);
    lane.timer = setTimeout(() => {
      lane.timer = undefined;
      this.#work();
      if (!lane.timer) this.relay.proceed(dir, lane);
    }, milliseconds);
  }
}

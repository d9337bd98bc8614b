// The faults of one run: which have fired, and what they leave for later connections.
import { EventEmitter } from 'node:events';
import type { FaultWriter } from '../../core/parts/faults.js';
import type { Row, Step } from '../../core/step.js';
import { newConversation } from '../../protocols/index.js';
import { obtain } from '../../support/maps.js';
import type { Interceptor, Relay } from '../relay.js';
import { TIME } from './actions.js';
import { FaultyConnection } from './connection.js';
import type { Fault } from './fault.js';
import { parseFault } from './parse.js';

export class FaultPlan extends EventEmitter<{ fired: [Fault]; timeUp: [] }> {
  readonly faults: readonly Fault[];
  readonly conversation = newConversation();
  /** The clients whose next reconnect gets snapshots. */
  readonly snapshotsDue = new Set<string>();
  /** How many entries the recording has, for `n:` in a filter. */
  entries = 0;
  /** How many of the next connections are refused. */
  refusals = 0;
  /** Those of the timed faults, and of the frames that are delayed. */
  readonly timers = new Set<NodeJS.Timeout>();
  readonly #matches = new Map<Fault, number>();
  readonly #fired = new Set<Fault>();
  readonly #writers = new Map<number, FaultWriter>();

  /** Throws a UserError for a sentence that does not parse. */
  constructor(
    sentences: readonly string[],
    private readonly onFired: (text: string) => void = () => {},
  ) {
    super();
    this.faults = sentences.map(parseFault);
  }

  /** The sum of the times that the faults name. */
  get totalMs(): number {
    const times = this.faults.map(({ action, argument, afterMs = 0 }) =>
      action.argument === TIME ? Number(argument) : afterMs,
    );
    return times.reduce((sum, time) => sum + time, 0);
  }

  intercept(relay: Relay): Interceptor {
    this.entries++;
    return new FaultyConnection(relay, this);
  }

  takeRefusal(): boolean {
    if (this.refusals === 0) return false;
    this.refusals--;
    return true;
  }

  /** Counts a frame against every fault, and gives those that it sets off. */
  dueAt(row: Row): Fault[] {
    return this.faults.filter((fault) => {
      if (!fault.filter.matches(row)) return false;
      const matches = (this.#matches.get(fault) ?? 0) + 1;
      this.#matches.set(fault, matches);
      return fault.occurrence === 'every' || fault.occurrence === matches;
    });
  }

  noteFired(fault: Fault): void {
    if (!this.#fired.has(fault)) this.onFired(fault.text);
    this.#fired.add(fault);
    this.emit('fired', fault);
  }

  writerAt({ peer, protocol }: Step): FaultWriter {
    return obtain(this.#writers, peer.host, protocol.faults);
  }

  closed(conn: number): void {
    this.conversation.read({ n: this.entries + 1, t: 0, conn, event: 'close' });
    for (const writer of this.#writers.values()) writer.closed?.(conn);
  }

  /** One line for each fault that has done nothing. */
  idle(): string[] {
    return this.faults
      .filter((fault) => !this.#fired.has(fault))
      .map((fault) => {
        const matches = this.#matches.get(fault) ?? 0;
        if (matches === 0) return `the fault "${fault.text}" never matched`;
        const isEarly = fault.occurrence !== 'every' && matches < fault.occurrence;
        return `the fault "${fault.text}" ${isEarly ? `never matched: its filter met only ${matches}` : `matched, but there was nothing to ${fault.action.name}`}`;
      });
  }
}

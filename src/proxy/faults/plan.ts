// The faults of one run: which have fired, and what they leave for later connections.
import { EventEmitter } from 'node:events';
import { Decoder } from '../../protocols/decoder.js';
import type { Meddler } from '../../core/parts/faults.js';
import type { Protocol, Row } from '../../core/protocol.js';
import { obtain } from '../../support/maps.js';
import type { Interceptor, Relay } from '../relay.js';
import type { Fault } from './fault.js';
import { FaultyConnection } from './connection.js';
import { parseFault } from './parse.js';
import type { SharedFaults } from './shared.js';

export class FaultPlan extends EventEmitter<{ fired: [Fault] }> implements SharedFaults {
  readonly faults: readonly Fault[];
  readonly decoder = new Decoder();
  readonly snapshotsDue = new Set<string | undefined>();
  entries = 0;
  refusals = 0;
  readonly #matches = new Map<Fault, number>();
  readonly #fired = new Set<Fault>();
  readonly #meddlers = new Map<Protocol, Meddler>();

  /** Throws a UserError for a sentence that does not parse. */
  constructor(
    sentences: readonly string[],
    private readonly onFired: (text: string) => void = () => {},
  ) {
    super();
    this.faults = sentences.map(parseFault);
  }

  intercept(relay: Relay): Interceptor {
    return new FaultyConnection(relay, this);
  }

  takeRefusal(): boolean {
    if (this.refusals === 0) return false;
    this.refusals--;
    this.entries++;
    return true;
  }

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

  meddlerOf(protocol: Protocol): Meddler {
    return obtain(this.#meddlers, protocol, protocol.meddler);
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

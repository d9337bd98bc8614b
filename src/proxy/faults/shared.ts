import type { Decoder } from '../../protocols/decoder.js';
import type { Meddler } from '../../core/parts/faults.js';
import type { Protocol, Row } from '../../core/protocol.js';
import type { Fault } from './fault.js';

/** What the connections of one run have in common. */
export interface SharedFaults {
  readonly decoder: Decoder;
  /** The clients whose next reconnect gets snapshots. */
  readonly snapshotsDue: Set<string | undefined>;
  /** How many entries the run has had, for `n:` in a filter. */
  entries: number;
  /** How many of the next connections are refused. */
  refusals: number;
  /** Counts a frame against every fault, and gives those that it sets off. */
  dueAt(row: Row): Fault[];
  noteFired(fault: Fault): void;
  meddlerOf(protocol: Protocol): Meddler;
}

// What passes between the recorders of a chain.
import type { Socket } from 'node:net';
import type { EventBody, FrameBody, Stamp } from '../../core/entry.js';
import { sendJson } from '../../wire/json-lines.js';
import type { Frame } from '../../wire/link.js';
import type { Lookup } from '../recorder/worker.js';

/** The socket of a recorder is named for the process of its host. */
export const LABEL_PREFIX = 'host-';

/** The first message that goes down. */
export interface Welcome {
  /** Absent if the run above is kept in no file. */
  path: string | undefined;
  /** Those of the run that name a hop. */
  faults: string[];
  /** The client above is a fake one that departs from its recording on purpose, so a fake host below must bear with it. */
  isDisturbed: boolean;
}

/** `at` is on the machine's monotonic clock, and `data` is base64. */
export type Upward =
  | { at: number; conn: number; dir: FrameBody['dir']; frame: Omit<Frame, 'data'>; data: string; isLost: boolean }
  | { at: number; conn: number; event: EventBody | FrameBody }
  | { divergence: string[] }
  | { lookUp: readonly (Stamp & FrameBody)[] };

/** The answer to `lookUp`, which has nothing if the recording has stopped. */
export interface LookedUp {
  numbers?: [number, number][];
  secrets?: Lookup['secrets'];
}

/** Added to `performance.now()`, it gives a time that means the same in every process. A pause can only make a sample lower. */
export const CLOCK_OFFSET = Math.max(
  ...Array.from({ length: 5 }, () => Number(process.hrtime.bigint()) / 1e6 - performance.now()),
);

export const sendMessage: (socket: Socket, message: Welcome | LookedUp | Upward) => void = sendJson;

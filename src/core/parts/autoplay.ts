// What autoplay asks of a protocol. There the fake host makes the recorded user's moves, and the live client only watches.
import type { CloseBody } from '../entry.js';
import type { Step } from '../step.js';
import type { HostContext, HostModel } from './host-model.js';
import type { Sessions } from './replay.js';

export interface AutoplayContext extends HostContext {
  sessions: Sessions;
  /** Plays the steps in order, at the recorded pace, beside any other playlist. */
  start(playlist: Playlist): void;
  /** As an ISO time. */
  now(): string;
  /** From here on, a recorded id is sent as another. */
  rename(recorded: string, live: string): void;
  /** From here on, a recorded time stands for now. */
  setTime(recorded: string): void;
  /** False, with a note to the user, for a frame that may harm the editor. */
  maySend(step: Step): boolean;
  stderr(conn: number, step: Step): void;
  close(conn: number, ending: Pick<CloseBody, 'code' | 'reason' | 'signal'>): void;
  /** How many turns the earlier processes of this run have played. */
  progress: SharedProgress;
}

/** A number that the processes of one run pass on to one another. */
export interface SharedProgress {
  read(): number;
  write(value: number): void;
}

export interface Playlist {
  steps: Iterator<Step>;
  /** A pause before the first step, which the pace shortens like a recorded one. */
  leadInMs?: number;
  /** `now` skips the recorded pause, and `blocked` waits for the client. */
  timing(step: Step): 'paced' | 'now' | 'blocked';
  play(step: Step): void;
  ended?(): void;
}

export interface AutoplayModel extends Omit<HostModel, 'play'> {
  /** How many turns it has, and how many of them it has begun. */
  readonly turns: { recorded: number; played: number };
  readonly isFinished: boolean;
  /** What a person must do for it to go on. */
  waitingFor(): string | undefined;
}

// Records into a file, from a thread of its own.
import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { FrameBody, Stamp } from '../../core/entry.js';
import type { Finding } from '../../core/parts/rule.js';
import { checkClaimable } from '../../store/database.js';
import { removeIfEmpty } from '../../store/removal.js';
import { codeOf, reasonOf, UserError } from '../../support/errors.js';
import type { CheckResult } from './follower.js';
import { BatchTap, type Tap } from './tap.js';
import { StoreWindow } from './window.js';
import type { FromWorker, Lookup, ToWorker, WorkerSetup } from './worker.js';

export interface RecorderListener {
  finding?(finding: Finding): void;
  trouble(text: string): void;
}

export interface Recorder {
  path: string;
  tap: Tap;
  /** `frames` are not recorded. There is no answer if recording broke down. */
  lookUp(frames: readonly (Stamp & FrameBody)[]): Promise<Lookup | undefined>;
  /** Stores the rest, and checks for at most `checkBudgetMs` more. There is no verdict if recording broke down. */
  close(checkBudgetMs: number): Promise<CheckResult | undefined>;
}

/** The build puts the worker beside every other output file. */
const WORKER = new URL('./recorder-worker.js', import.meta.url);
/** Everything that it allocates dies young: a smaller nursery costs throughput, a larger one only memory. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 24 };

/** Node cannot start a thread while the working directory is deleted. An agent that is running already stays in it. */
function leaveDeletedFolder(path: string): void {
  try {
    // `process.cwd` would answer from its cache.
    realpathSync.native('.');
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') return;
    if (!isAbsolute(path)) throw new UserError(`cannot write ${path}: the working directory was deleted`);
    process.chdir('/');
  }
}

/** Throws if `path` cannot be written. A new file appears with the first entry. */
export function startRecorder(path: string, listener: RecorderListener): Recorder {
  leaveDeletedFolder(path);
  checkClaimable(path);
  const isNew = !existsSync(path);
  const unanswered: (() => void)[] = [];
  const lookups: ((lookup?: Lookup) => void)[] = [];
  let isRunning = true;
  let verdict: CheckResult | undefined;
  const post = (message: ToWorker, ...transfer: ArrayBuffer[]): void => worker.postMessage(message, transfer);

  const tap = new BatchTap((batch, done) => {
    if (!isRunning) return done();
    unanswered.push(done);
    post({ batch }, batch.buffer);
  }, new StoreWindow());
  const workerData: WorkerSetup = { path, origin: tap.origin };
  const worker = new Worker(WORKER, { workerData, resourceLimits: RESOURCE_LIMITS });
  worker.on('message', (message: FromWorker) => {
    if (message === 'done') unanswered.shift()!();
    else if ('finding' in message) listener.finding?.(message.finding);
    else if ('trouble' in message) listener.trouble(message.trouble);
    else if ('lookup' in message) lookups.shift()!(message.lookup);
    else verdict = message.verdict;
  });
  worker.on('error', (error) =>
    listener.trouble(
      `recording stopped: ${reasonOf(error)}; traffic flows on; if this happens again, reinstall agent-tape`,
    ),
  );
  const exited = new Promise<void>((resolve) =>
    worker.on('exit', () => {
      isRunning = false;
      for (const done of [...unanswered.splice(0), ...lookups.splice(0)]) done();
      // The first write may have failed after the file was made.
      if (isNew && !verdict?.entries) removeIfEmpty(path);
      resolve();
    }),
  );

  return {
    path,
    tap,
    async lookUp(frames) {
      if (!isRunning) return undefined;
      tap.flush();
      post({ lookUp: frames });
      return new Promise((resolve) => lookups.push(resolve));
    },
    async close(checkBudgetMs) {
      tap.flush();
      post({ checkBudgetMs });
      await exited;
      return verdict;
    },
  };
}

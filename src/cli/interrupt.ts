import { removeUnfinishedFiles } from '../support/new-file.js';
import { STOP_SIGNALS } from './live.js';

/** A signal to stop still ends the process, but leaves no unfinished file. */
export function cleanUpOnSignal(): void {
  for (const signal of STOP_SIGNALS) {
    process.once(signal, () => {
      removeUnfinishedFiles();
      process.kill(process.pid, signal);
    });
  }
}

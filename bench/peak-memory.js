// Loaded into a measured process, to report its peak resident memory and CPU time when it exits.
import { readFileSync, writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

function usage() {
  const own = process.resourceUsage();
  // On Linux `maxRSS` starts at the size of the parent, which may hold a whole stream.
  if (process.platform === 'linux')
    own.maxRSS = Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
  return own;
}

if (isMainThread) process.on('exit', () => writeFileSync(process.env.PEAK_MEMORY_FILE, JSON.stringify(usage())));

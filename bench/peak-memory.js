// Loaded into a measured process, to report its peak resident memory and its CPU time when it exits.
import { writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

if (isMainThread)
  process.on('exit', () => writeFileSync(process.env.PEAK_MEMORY_FILE, JSON.stringify(process.resourceUsage())));

import { execFileSync, type ChildProcess } from 'node:child_process';

/**
 * Signals a child, and then what it started, and kills them all if its output is still open after `graceMs`.
 * An agent is often behind `npx` or a shell, which do not pass signals on.
 */
export function stopProcess(child: ChildProcess, signal: NodeJS.Signals, graceMs: number): void {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const descendants = descendantsOf(child.pid);
  const signalDescendants = (name: NodeJS.Signals): void => {
    for (const pid of descendants) {
      try {
        process.kill(pid, name);
      } catch {
        // It is gone already.
      }
    }
  };
  const timer = setTimeout(() => (child.kill('SIGKILL'), signalDescendants('SIGKILL')), graceMs);
  child.once('exit', () => signalDescendants('SIGTERM'));
  child.once('close', () => clearTimeout(timer));
  child.kill(signal);
}

function descendantsOf(root: number): number[] {
  let listing: string;
  try {
    listing = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
    });
  } catch {
    return [];
  }
  const pairs = listing.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const family = [root];
  for (const parent of family) for (const [pid, ppid] of pairs) if (ppid === parent) family.push(pid!);
  return family.slice(1);
}

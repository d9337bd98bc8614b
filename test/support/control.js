// Gives orders to running proxies from the test's own process.
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { beforeEach, onTestFinished, vi } from 'vitest';
import { inject, mark, parseOrder, reachLive } from '../../src/proxy/control/orders.js';

/** Each test of the file gets a folder of sockets, so that it can reach only the proxies that it started. */
export function usePrivateSockets() {
  beforeEach(() => {
    // The system's temporary folder may have too long a path.
    const folder = mkdtempSync('/tmp/agent-tape-test-');
    vi.stubEnv('AGENT_TAPE_SOCKETS', folder);
    return () => (vi.unstubAllEnvs(), rmSync(folder, { recursive: true, force: true }));
  });
}

export async function attach(file) {
  const { proxies } = await reachLive(file);
  const leave = () => proxies.forEach((proxy) => proxy.leave());
  onTestFinished(leave);
  const [held, events] = [[], new EventEmitter()];
  for (const proxy of proxies)
    proxy.onNotice = (notice) => notice.held && held.push(notice.held) && events.emit('held');
  return {
    proxies,
    leave,
    ask: (...order) => proxies[0].ask(...order),
    inject: (sentence) => inject(proxies, parseOrder(sentence)),
    mark: (text) => mark(proxies, text),
    async nextHeld() {
      while (held.length === 0) await once(events, 'held');
      return held.shift();
    },
  };
}

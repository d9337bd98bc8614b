// The socket of a running proxy. Until somebody connects, this is all that live control loads or does.
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:net';
import { resolve } from 'node:path';
import type { MemoryRecorder } from '../recorder/memory.js';
import type { Recorder } from '../recorder/recorder.js';
import type { RelayGroup } from '../relay-group.js';
import { newAddress, orphanedAddresses } from './address.js';
import type { Controller } from './controller.js';

export interface ControlledRun {
  relays: RelayGroup;
  recorder: Recorder | MemoryRecorder;
  /** The recording that a replay plays. */
  played?: string;
  /** By action: why it cannot be done in this run. */
  impossible?: Readonly<Record<string, string>>;
  onFired?(text: string): void;
}

export interface ControlServer {
  /** Releases the held frames, and answers the orders that are under way. It may be called again. */
  close(): Promise<void>;
}

/** Long after the peers have started. */
const TIDY_AFTER_MS = 5000;

export async function serveControl(run: ControlledRun): Promise<ControlServer> {
  const written = 'path' in run.recorder ? resolve(run.recorder.path) : undefined;
  const address = newAddress(written, run.played);
  let controller: Promise<Controller> | undefined;
  const server = createServer((socket) => {
    socket.on('error', () => {});
    controller ??= import('./controller.js').then(({ Controller }) => new Controller(run, written, address));
    // An upgrade may have replaced our files since the start.
    controller.then((loaded) => loaded.attach(socket)).catch(() => socket.destroy());
  });
  await once(server.listen(address.path).unref(), 'listening');
  server.on('error', () => {});
  if (process.platform !== 'win32') chmodSync(address.path, 0o600);
  setTimeout(() => void removeOrphans().catch(() => {}), TIDY_AFTER_MS).unref();
  return {
    async close() {
      server.close();
      await controller?.then((loaded) => loaded.close()).catch(() => {});
    },
  };
}

/** A proxy that is killed leaves its socket behind. */
async function removeOrphans(): Promise<void> {
  for (const address of orphanedAddresses()) (await (await import('./remote.js')).RemoteProxy.reach(address))?.leave();
}

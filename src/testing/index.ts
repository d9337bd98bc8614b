// `agent-tape/testing`: a fake host in one line, for any test runner.
import { fileURLToPath } from 'node:url';
import { openRecording } from '../formats/open.js';
import { serve } from '../replay/host/serve.js';
import { RECORDED_PACE } from '../replay/player.js';
import { HostHandle } from './handle.js';
import type { FakeHost, FakeHostOptions } from './types.js';

export { fakeClient } from './fake-client.js';
export type { ClientRun, FakeClientOptions, LivePeer, TurnReport, TurnResult } from './client-types.js';
export type { FakeHost, FakeHostOptions, RecordedEntry, ReportedFinding as Finding, StateOptions } from './types.js';

/** Serves a recording, or any file that `import` reads, on a free loopback port. */
export async function fakeHost(file: string | URL, options: FakeHostOptions = {}): Promise<FakeHost> {
  const { speed = 'max', onMessage = () => {} } = options;
  const recording = await openRecording(file instanceof URL ? fileURLToPath(file) : file);
  try {
    const pace = { ...RECORDED_PACE, speed: speed === 'max' ? Infinity : speed };
    return new HostHandle(recording, await serve(recording, { ...options, pace, tell: onMessage }), options);
  } catch (error) {
    recording.close();
    throw error;
  }
}

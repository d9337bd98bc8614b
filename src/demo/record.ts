import { FaultPlan } from '../proxy/faults/plan.js';
import { Switchboard } from '../proxy/switchboard.js';
import { startRecorder } from '../recording/live/recorder.js';
import { dial, parseUpstream } from '../wire/dial.js';
import { playUser } from './client.js';
import { DemoHost } from './host.js';

export const DEMO_FAULT = 'cut after 5th type:chat/delta';

/** The demo's client and host talk through the real proxy, which cuts the line once. */
export async function recordDemo(path: string, tell: (text: string) => void): Promise<void> {
  const recorder = startRecorder(path, { trouble: tell });
  const host = new DemoHost();
  const upstream = parseUpstream(await host.start());
  const board = new Switchboard({ faults: new FaultPlan([DEMO_FAULT]), tell });
  board.tap = recorder.tap;
  const proxy = await board.listen({ port: 0 }, (knock) => dial(upstream, knock));
  await playUser(proxy.url);
  await board.emptied();
  host.stop();
  await Promise.all([proxy.close(), recorder.close(0)]);
}

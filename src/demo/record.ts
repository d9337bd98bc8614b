import { FaultPlan } from '../proxy/faults/plan.js';
import { startRecorder } from '../proxy/recorder/recorder.js';
import { RelayGroup } from '../proxy/relay-group.js';
import { dial, parseUpstream } from '../wire/dial.js';
import { playUser } from './client.js';
import { DemoHost } from './host.js';

export const DEMO_FAULT = 'cut after 5th type:chat/delta';

/** The demo's client and host talk through the real proxy, which cuts the line once. */
export async function recordDemo(path: string, tell: (text: string) => void): Promise<void> {
  const recorder = startRecorder(path, { trouble: tell });
  const host = new DemoHost();
  const upstream = parseUpstream(await host.start());
  const relays = new RelayGroup({ faults: new FaultPlan([DEMO_FAULT]), tell });
  relays.tap = recorder.tap;
  const proxy = await relays.listen({ port: 0 }, (upgrade) => dial(upstream, upgrade));
  await playUser(proxy.url);
  await relays.emptied();
  host.stop();
  await Promise.all([proxy.close(), recorder.close(0)]);
}

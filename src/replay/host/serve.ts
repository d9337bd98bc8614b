// A fake host on a free loopback port, whose run is recorded for a look afterwards.
import { FaultPlan } from '../../proxy/faults/plan.js';
import { Switchboard } from '../../proxy/switchboard.js';
import { ScratchRecorder } from '../../recording/live/scratch.js';
import type { Recording } from '../../recording/recording.js';
import { bridgeCommand } from './client-process.js';
import { FakeHost, type FakeHostOptions } from './fake-host.js';

export interface Served {
  host: FakeHost;
  url: string;
  command: [string, ...string[]];
  faults: FaultPlan | undefined;
  run: ScratchRecorder;
  close(): Promise<void>;
}

export async function serve(
  recording: Recording,
  options: FakeHostOptions & { faults?: readonly string[] },
): Promise<Served> {
  const faults = options.faults?.length ? new FaultPlan(options.faults) : undefined;
  const host = new FakeHost(recording, options);
  const run = new ScratchRecorder('the live run');
  const board = new Switchboard({ faults, tell: options.tell });
  board.tap = run.tap;
  const listener = await board.listen({ port: 0 }, async (knock) => host.connect(knock));
  return {
    host,
    url: listener.url,
    command: bridgeCommand(listener.url),
    faults,
    run,
    async close() {
      const closed = listener.close();
      host.stop();
      board.closeAll();
      await closed;
    },
  };
}

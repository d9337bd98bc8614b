// Lets recorders join from below a host that we did not start, by finding the process that listens on its port.
import { RecordersBelow } from './below.js';
import type { Parent } from './intake.js';

export class BelowUpstream {
  #known: { pid: number; below: RecordersBelow } | undefined;
  #isClosed = false;

  constructor(
    private readonly port: number,
    private readonly parent: Parent,
  ) {}

  /** Call it for each new connection, since the host may have restarted. It does nothing if the process cannot be told. */
  async lookForHost(): Promise<void> {
    const { portToPid } = await import('pid-port');
    const pid = await portToPid({ port: this.port, host: '*' }).catch(() => undefined);
    if (!pid || pid === this.#known?.pid || this.#isClosed) return;
    void this.#known?.below.close();
    this.#known = { pid, below: new RecordersBelow(pid).admit(this.parent) };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#known?.below.close();
  }
}

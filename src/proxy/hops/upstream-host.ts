// Lets recorders join from below a host that we did not start, by finding the process that listens on its port.
import { isRunning } from '../../wire/private-socket.js';
import { RecordersBelow } from './below.js';
import type { Parent } from './intake.js';

/** Each look starts a program, and a client may reconnect many times a second. */
const BETWEEN_LOOKS_MS = 5000;

export class BelowUpstream {
  #known: { pid: number; below: RecordersBelow } | undefined;
  #nextLook = 0;

  constructor(
    private readonly port: number,
    private readonly parent: Parent,
  ) {}

  /** Call it for each new connection, since the host may have restarted. It does nothing if the process cannot be told. */
  async lookForHost(): Promise<void> {
    if (performance.now() < this.#nextLook || (this.#known && isRunning(this.#known.pid))) return;
    this.#nextLook = performance.now() + BETWEEN_LOOKS_MS;
    const { portToPid } = await import('pid-port');
    const pid = await portToPid({ port: this.port, host: '*' }).catch(() => undefined);
    if (!pid || this.#nextLook === Infinity) return;
    void this.#known?.below.close();
    this.#known = { pid, below: new RecordersBelow(pid).admit(this.parent) };
  }

  async close(): Promise<void> {
    this.#nextLook = Infinity;
    await this.#known?.below.close();
  }
}

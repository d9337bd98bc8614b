// One message per line, over a pair of streams.
import type { Readable, Writable } from 'node:stream';
import { FRAME_LIMIT_BYTES, FRAME_LIMIT_TEXT } from '../support/limits.js';
import { LineSplitter } from '../support/lines.js';
import type { Ending, Frame, Link, LinkListener } from './link.js';

const NEWLINE = Buffer.from('\n');
const PROBE_MS = 500;
export const LINE_TOO_LONG = `a line is over the limit of ${FRAME_LIMIT_TEXT}`;

/** `chunks` passes bytes on as they come, half lines too. `lines` waits for whole ones, for whoever must read them. */
export type Reading = 'chunks' | 'lines';

/** Returns the link's `needWholeFrames`. */
export function readFrames(
  stream: Readable,
  usual: Reading,
  on: { frame(frame: Frame): void; end(): void; tooLong(): void },
): (isNeeded: boolean) => Promise<void> {
  let reading = usual;
  const splitter = new LineSplitter();
  let lineBytes = 0;
  /** Set while a line that began as chunks is ending as chunks. */
  let onLineEnd: (() => void) | undefined;
  stream.on('data', (chunk: Buffer) => {
    const first = chunk.indexOf(NEWLINE[0]!);
    if (lineBytes + (first === -1 ? chunk.length : first) > FRAME_LIMIT_BYTES) {
      stream.destroy();
      return on.tooLong();
    }
    lineBytes = first === -1 ? lineBytes + chunk.length : chunk.length - 1 - chunk.lastIndexOf(NEWLINE[0]!);
    if (reading === 'chunks' || (onLineEnd && first === -1)) return on.frame({ data: chunk, shape: 'chunk' });
    if (onLineEnd) {
      on.frame({ data: chunk.subarray(0, first + 1), shape: 'chunk' });
      chunk = chunk.subarray(first + 1);
      onLineEnd();
      onLineEnd = undefined;
    }
    for (const data of splitter.push(chunk)) on.frame({ data });
  });
  const end = (): void => {
    const data = splitter.end();
    if (data) on.frame({ data, shape: 'unterminated' });
    on.end();
  };
  stream.on('end', end).on('error', end);

  return async (isNeeded) => {
    const isMidLine = reading === 'chunks' && lineBytes > 0;
    reading = isNeeded ? 'lines' : usual;
    if (reading === 'lines') return isMidLine ? new Promise((resolve) => (onLineEnd = resolve)) : undefined;
    onLineEnd = undefined;
    const data = splitter.end();
    if (data) on.frame({ data, shape: 'chunk' });
  };
}

export function writeFrame(stream: Writable, { data, shape }: Frame): boolean {
  if (!stream.writable) return true;
  if (shape) return stream.write(data);
  if (!stream.writableCorked) {
    stream.cork();
    process.nextTick(() => stream.uncork());
  }
  stream.write(data);
  return stream.write(NEWLINE);
}

/** The link to the process that started this one, over our own stdin and stdout. */
export class OwnStdioLink implements Link {
  needWholeFrames: Link['needWholeFrames'];
  #listener: LinkListener | undefined;

  constructor(private readonly reading: Reading) {}

  listen(listener: LinkListener): void {
    this.#listener = listener;
    this.needWholeFrames = readFrames(process.stdin, this.reading, {
      frame: (frame) => listener.frame(frame),
      end() {
        listener.inputEnded();
        // Only a write shows that nobody reads any more, and a silent agent would cause none.
        setInterval(() => process.stdout.writableLength === 0 && process.stdout.write(''), PROBE_MS).unref();
      },
      tooLong: () => listener.closed({ reason: LINE_TOO_LONG, problem: LINE_TOO_LONG }),
    });
    process.stdout.on('error', () => listener.closed({ reason: 'closed pipe' }));
    for (const stream of [process.stdout, process.stderr]) stream.on('drain', () => listener.drained());
    process.stderr.on('error', () => listener.drained());
  }

  send(frame: Frame): boolean {
    return writeFrame(process.stdout, frame);
  }

  sendStderr(data: Buffer): boolean {
    return writeFrame(process.stderr, { data, shape: 'chunk' });
  }

  pause(): void {
    process.stdin.pause();
  }

  resume(): void {
    process.stdin.resume();
  }

  close(ending: Ending): void {
    process.stdin.destroy();
    this.#listener?.closed(ending);
  }
}

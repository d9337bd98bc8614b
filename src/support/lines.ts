const NEWLINE = 0x0a;

/** Splits on the byte 0x0A alone: real agents write a raw U+2028, and a CR belongs to the frame. */
export class LineSplitter {
  #held: Buffer[] = [];
  #heldBytes = 0;

  /** The size of the line that has not ended yet. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  /** The lines that `chunk` completes, without their newlines. */
  push(chunk: Buffer): Buffer[] {
    const lines: Buffer[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const tail = chunk.subarray(start, end);
      lines.push(this.#heldBytes === 0 ? tail : this.#release(tail));
      start = end + 1;
    }
    if (start < chunk.length) {
      this.#held.push(chunk.subarray(start));
      this.#heldBytes += chunk.length - start;
    }
    return lines;
  }

  /** What came after the last newline, if anything did. */
  end(): Buffer | undefined {
    return this.#heldBytes === 0 ? undefined : this.#release(Buffer.alloc(0));
  }

  #release(tail: Buffer): Buffer {
    const line = Buffer.concat([...this.#held, tail]);
    this.#held = [];
    this.#heldBytes = 0;
    return line;
  }
}

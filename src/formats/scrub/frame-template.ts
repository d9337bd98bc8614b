// The chunks of a stream differ only in their text and their counters, so the rest is scrubbed once.
import { stringEnd } from '../../support/json-text.js';

const NUMBER = /[-\d][\d.eE+-]*/y;

/** A JSON text as fixed parts, each with its scrubbed form, and between them streamed strings and numbers that are kept. */
export class FrameTemplate {
  readonly #parts: { fixed: string; scrubbed: string; isBeforeString: boolean }[] = [];
  /** In the text: where the open part starts, and how far its scrubbed form goes. */
  #start = 0;
  #copied = 0;
  #scrubbed = '';

  constructor(private readonly text: string) {}

  /** Takes the tokens in order. A token that it is not given stays as it is. */
  addReplaced(token: string, at: number, replacement: string): void {
    this.#scrubbed += this.text.slice(this.#copied, at) + replacement;
    this.#copied = at + token.length;
  }

  addVarying(token: string, at: number): void {
    this.addReplaced(token, at, '');
    const fixed = this.text.slice(this.#start, at);
    this.#parts.push({ fixed, scrubbed: this.#scrubbed, isBeforeString: token.startsWith('"') });
    [this.#start, this.#scrubbed] = [this.#copied, ''];
  }

  /** Scrubs a valid JSON text, if it has the same fixed parts. Its tokens are then in the same places of the message. */
  fill(other: string, streamed: (token: string) => string): string | undefined {
    let [at, output] = [0, ''];
    for (const { fixed, scrubbed, isBeforeString } of this.#parts) {
      if (other.slice(at, (at += fixed.length)) !== fixed) return undefined;
      NUMBER.lastIndex = at;
      if (isBeforeString ? other[at] !== '"' : !NUMBER.test(other)) return undefined;
      const token = other.slice(at, (at = isBeforeString ? stringEnd(other, at) : NUMBER.lastIndex));
      output += scrubbed + (isBeforeString ? streamed(token) : token);
    }
    if (other.slice(at) !== this.text.slice(this.#start)) return undefined;
    return output + this.#scrubbed + this.text.slice(this.#copied);
  }
}

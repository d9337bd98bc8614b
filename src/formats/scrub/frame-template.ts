// The chunks of a stream differ only in their text and their counters, so the rest is scrubbed once.
import { JsonTemplate, type PlacedToken } from '../../support/json-template.js';

/** A JSON text as fixed parts, each with its scrubbed form, and between them streamed strings and numbers that are kept. */
export class FrameTemplate {
  readonly #varying: PlacedToken[] = [];
  /** What stands before each varying token. */
  readonly #scrubbedParts: string[] = [];
  /** The scrubbed form of the part that is open, and how far into the text that goes. */
  #scrubbed = '';
  #copied = 0;
  #template: JsonTemplate | undefined;

  constructor(private readonly text: string) {}

  /** Takes the tokens in order. A token that it is not given stays as it is. */
  addReplaced(token: string, at: number, replacement: string): void {
    this.#scrubbed += this.text.slice(this.#copied, at) + replacement;
    this.#copied = at + token.length;
  }

  addVarying(token: string, at: number): void {
    this.addReplaced(token, at, '');
    this.#varying.push({ token, at });
    this.#scrubbedParts.push(this.#scrubbed);
    this.#scrubbed = '';
  }

  /** Scrubs a valid JSON text, if it has the same fixed parts. */
  fill(other: string, streamed: (token: string) => string): string | undefined {
    const tokens: string[] = [];
    if (!(this.#template ??= new JsonTemplate(this.text, this.#varying)).match(other, tokens)) return undefined;
    let output = '';
    for (let index = 0; index < tokens.length; index++) {
      const token = tokens[index]!;
      output += this.#scrubbedParts[index]! + (token[0] === '"' ? streamed(token) : token);
    }
    return output + this.#scrubbed + this.text.slice(this.#copied);
  }
}

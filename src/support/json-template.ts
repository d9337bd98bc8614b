// The chunks of a stream differ only in a few strings and numbers, and finding those costs far less than parsing.
import { stringEnd } from './json-text.js';

const NUMBER = /[-\d][\d.eE+-]*/y;

/** A string or a number, as it is written at an offset of a JSON text. */
export interface PlacedToken {
  token: string;
  at: number;
}

/** A JSON text in which some tokens may vary. */
export class JsonTemplate {
  /** What stands before each such token, and after the last. */
  readonly fixed: string[] = [];
  readonly #isString: boolean[] = [];

  /** `varying` is in the order of the text. */
  constructor(text: string, varying: readonly PlacedToken[]) {
    let start = 0;
    for (const { token, at } of varying) {
      this.fixed.push(text.slice(start, at));
      this.#isString.push(token.startsWith('"'));
      start = at + token.length;
    }
    this.fixed.push(text.slice(start));
  }

  /**
   * Adds the varying tokens of a text to `tokens`, and returns whether it has the same fixed parts. If it has, and the tokens
   * are valid JSON, they are in the same places of the value.
   */
  match(text: string, tokens: string[]): boolean {
    let at = 0;
    for (let index = 0; index < this.#isString.length; index++) {
      const fixed = this.fixed[index]!;
      const start = at + fixed.length;
      if (text.slice(at, start) !== fixed) return false;
      at = this.#isString[index] ? (text[start] === '"' ? stringEnd(text, start) : start) : numberEnd(text, start);
      if (at === start) return false;
      tokens.push(text.slice(start, at));
    }
    return text.slice(at) === this.fixed[this.#isString.length];
  }
}

function numberEnd(text: string, start: number): number {
  NUMBER.lastIndex = start;
  return NUMBER.test(text) ? NUMBER.lastIndex : start;
}

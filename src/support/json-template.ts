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
  readonly #isString: boolean[];

  /** `varying` is in the order of the text. */
  constructor(text: string, varying: readonly PlacedToken[]) {
    let start = 0;
    for (const { token, at } of varying) {
      this.fixed.push(text.slice(start, at));
      start = at + token.length;
    }
    this.fixed.push(text.slice(start));
    this.#isString = varying.map(({ token }) => token.startsWith('"'));
  }

  /** The varying tokens of a text that has the same fixed parts. If they are valid JSON, they are in the same places. */
  match(text: string): string[] | undefined {
    const tokens: string[] = [];
    for (let [index, at] = [0, 0]; ; index++) {
      const fixed = this.fixed[index]!;
      if (text.slice(at, (at += fixed.length)) !== fixed) return undefined;
      const isString = this.#isString[index];
      if (isString === undefined) return at === text.length ? tokens : undefined;
      NUMBER.lastIndex = at;
      if (isString ? text[at] !== '"' : !NUMBER.test(text)) return undefined;
      tokens.push(text.slice(at, (at = isString ? stringEnd(text, at) : NUMBER.lastIndex)));
    }
  }
}

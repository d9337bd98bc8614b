import type { Entry } from '../../core/entry.js';
import { clamp } from '../../support/sorted.js';

const MOST_ENTRIES = 250;
const MOST_CHARACTERS = 256 * 1024;

/** Sizes the slices of a long read, so that each is short whether the frames are tiny or huge. */
export class SliceSizer {
  #entries = 0;
  #characters = 0;

  saw(entry: Entry): void {
    this.#entries++;
    this.#characters += entry.dir ? entry.line.length : 0;
  }

  /** How many entries to read next, going by the slice before. */
  next(): number {
    const fitting = this.#characters === 0 ? Infinity : (this.#entries * MOST_CHARACTERS) / this.#characters;
    this.#entries = this.#characters = 0;
    return clamp(Math.floor(fitting), 1, MOST_ENTRIES);
  }
}

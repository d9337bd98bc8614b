import { readFileSync } from 'node:fs';
import { checkDescription, type Description } from '../protocols/described/description.js';
import { addDescription } from '../protocols/index.js';
import { reasonOf, UserError } from '../support/errors.js';

/** Reads the file of `--protocol`, and makes its protocol known. */
export function loadDescription(path: string): Description {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${reasonOf(error)}`);
  }
  const description = checkDescription(value, path);
  addDescription(description);
  return description;
}

// Tells whether a tool call runs one given shell command, however an agent spells its input.
import { shellWord } from '../../support/display.js';
import { isObject } from '../../support/json.js';

const SHELL = /^(\/usr)?(\/bin\/)?(ba|z|da)?sh -l?c /;

/** `input` is a command line, a list of words, or an object that has either. A shell around the command is allowed. */
export function runsOnly(command: string, input: unknown): boolean {
  const given = isObject(input) ? (input.command ?? input.cmd) : input;
  const line = Array.isArray(given) ? given.map((word) => shellWord(String(word))).join(' ') : given;
  if (typeof line !== 'string') return false;
  const inShell = SHELL.test(line) ? line.replace(SHELL, '') : undefined;
  return line.trim() === command || inShell === shellWord(command) || inShell === JSON.stringify(command);
}

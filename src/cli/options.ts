// Parsers for option values.
import { InvalidArgumentError } from 'commander';

export const REC_ARGUMENT = 'a recording, or any file that "import" reads (default: the newest recording)';

/** A command's module. What `run` returns is the exit status. */
export interface CommandModule {
  run(...args: never[]): Promise<number | void>;
}

export function lazily(load: () => Promise<CommandModule>): (...args: unknown[]) => Promise<void> {
  return async (...args) => {
    process.exitCode = (await (await load()).run(...(args as never[]))) ?? 0;
  };
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function entryNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It takes a whole number.');
  return Number(text);
}

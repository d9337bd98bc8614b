// The working directories that a driven host is given.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isLocal } from '../../wire/dial.js';
import type { Target } from './drive.js';
import type { Part } from './part.js';

export interface Folders {
  /** The live folder for each recorded one that differs. */
  map: Map<string, string>;
  /** Says so when a folder was made. */
  notice?: string;
  remove(): void;
}

/** With no `cwd`, a recorded folder that this machine lacks becomes an empty one, since no command could run there. */
export function foldersFor({ protocol, messages }: Part, target: Target, cwd: string | undefined): Folders {
  const recorded = new Set(
    messages.flatMap(({ message, step }) => protocol.replay.particulars(message, step.facts.method).folders ?? []),
  );
  const isHere = 'command' in target || isLocal(target.upstream);
  const isUri = (folder: string): boolean => URL.canParse(folder) && folder.startsWith('file:');
  const moved = [...recorded].filter(
    (folder): folder is string =>
      folder !== undefined && (cwd !== undefined || (isHere && !existsSync(isUri(folder) ? new URL(folder) : folder))),
  );
  const made = cwd === undefined && moved.length > 0 ? mkdtempSync(join(tmpdir(), 'agent-tape-')) : undefined;
  const live = made ?? resolve(cwd ?? '');
  return {
    map: new Map(moved.map((folder) => [folder, isUri(folder) ? pathToFileURL(live).href : live])),
    notice: made && `${moved[0]} is not on this machine, so the host works in an empty folder; --cwd names another`,
    remove: () => made && rmSync(made, { recursive: true, force: true }),
  };
}

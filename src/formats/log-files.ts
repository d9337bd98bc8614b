// Finds files by name below a folder, and the folders in which VS Code keeps its logs.
import { readdirSync, type Dirent } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const VSCODE_EDITIONS = ['Code', 'Code - Insiders', 'Code - OSS', 'VSCodium'];
const VSCODE_SERVERS = ['.vscode-server', '.vscode-server-insiders'];
/** From a user data folder: logs, a run, a window, `ahp`. */
const LOG_DEPTH = 4;

/** The files in a folder, or a little below it, that are named as VS Code names its AHP logs. */
export function logFilesUnder(folder: string, depth = LOG_DEPTH): string[] {
  return filesUnder(folder, /^ahp-.*\.jsonl$/s, depth);
}

/** By name, in a folder or a little below it, but not among installed packages or a repository's own files. */
export function filesUnder(folder: string, name: RegExp, depth = LOG_DEPTH): string[] {
  return childrenOf(folder).flatMap((child) => {
    const path = join(folder, child.name);
    if (!child.isDirectory()) return name.test(child.name) ? [path] : [];
    return depth > 0 && child.name !== 'node_modules' && child.name !== '.git' ? filesUnder(path, name, depth - 1) : [];
  });
}

/** The `ahp` folder of each run of VS Code that has one. It opens no file. */
export function vscodeLogFolders(): string[] {
  const roots = [
    ...VSCODE_EDITIONS.map((edition) => join(applicationData(), edition, 'logs')),
    ...VSCODE_SERVERS.map((server) => join(homedir(), server, 'data', 'logs')),
  ];
  return roots
    .flatMap((root) => childrenOf(root).map((run) => join(root, run.name, 'ahp')))
    .filter((folder) => logFilesUnder(folder, 0).length > 0);
}

function applicationData(): string {
  if (process.platform === 'win32') return process.env.APPDATA || join(homedir(), 'AppData', 'Roaming');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  return process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
}

/** None for a folder that is not there, or not ours to read. */
function childrenOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    return [];
  }
}

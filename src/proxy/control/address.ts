// Where a running proxy listens for orders, and how the commands find it.
//
// The sockets are in one folder that only their user can enter. It is not beside the recording, whose path may be too long for a
// socket, and it does not follow TMPDIR or XDG_RUNTIME_DIR, which an editor may not hand to its agent. A socket's name holds
// hashes of what it answers to, so a command connects only to the proxies that it means.
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { UserError } from '../../support/errors.js';
import { isPrivateFolder, isRunning, SOCKET_FOLDER } from '../../wire/private-socket.js';

const FOLDER_VARIABLE = 'AGENT_TAPE_SOCKETS';
const IS_WINDOWS = process.platform === 'win32';
const PIPES = '\\\\.\\pipe\\';
/** The shortest limit, which is that of macOS. Node cuts a longer path short without a word. */
const LONGEST_PATH_BYTES = 103;
const NOTHING = '0';
const SOCKET_NAME = /^tape-(\w+)-(\w+)-(\w+)-(\d+)-\w+$/;

export interface ControlAddress {
  path: string;
  /** A hash of the recording that it writes, or else of the one that it plays. */
  recording: string;
}

export function newAddress(written: string | undefined, played: string | undefined): ControlAddress {
  const keys = [written, played].map((path) => (path === undefined ? NOTHING : keyOf(path)));
  const path = socketPath(['tape', homeKey(), ...keys, process.pid, randomBytes(2).toString('hex')].join('-'));
  if (!IS_WINDOWS && Buffer.byteLength(path) > LONGEST_PATH_BYTES)
    throw new UserError(
      `${controlFolder()} is too long a path for a socket; name a shorter one with ${FOLDER_VARIABLE}`,
    );
  mkdirSync(controlFolder(), { mode: 0o700, recursive: true });
  checkPrivate();
  return { path, recording: keys.find((key) => key !== NOTHING)! };
}

/**
 * Those that write the recording, or else those that play it. With no recording, all that share our folder of recordings.
 * One may be left from a process that was killed.
 */
export function addressesOf(recording: string | undefined): ControlAddress[] {
  const all = listed();
  if (recording === undefined) return all.filter(({ home }) => home === homeKey());
  const key = keyOf(recording);
  const writers = all.filter(({ written }) => written === key);
  return writers.length > 0 ? writers : all.filter(({ played }) => played === key);
}

/** Those whose process seems to be gone. It may only be in another container. */
export function orphanedAddresses(): ControlAddress[] {
  return listed().filter(({ pid }) => !isRunning(pid));
}

function listed(): (ControlAddress & { home: string; written: string; played: string; pid: number })[] {
  if (!existsSync(controlFolder())) return [];
  checkPrivate();
  return readdirSync(IS_WINDOWS ? PIPES : controlFolder()).flatMap((name) => {
    const [, home, written = '', played = '', pid] = SOCKET_NAME.exec(name) ?? [];
    const recording = written === NOTHING ? played : written;
    return home ? [{ path: socketPath(name), recording, home, written, played, pid: Number(pid) }] : [];
  });
}

export function controlFolder(): string {
  return resolve(process.env[FOLDER_VARIABLE] || SOCKET_FOLDER);
}

function checkPrivate(): void {
  if (isPrivateFolder(controlFolder())) return;
  throw new UserError(
    `${controlFolder()} is not a folder of yours with mode 0700; mend that, or name another with ${FOLDER_VARIABLE}`,
  );
}

function socketPath(name: string): string {
  return IS_WINDOWS ? PIPES + name : join(controlFolder(), name);
}

function homeKey(): string {
  const home = process.env.AGENT_TAPE_HOME;
  return home ? keyOf(home) : NOTHING;
}

/** The same for every spelling of a path, and before the file is made. */
function keyOf(path: string): string {
  return createHash('sha256')
    .update(realPathOf(resolve(path)))
    .digest('hex')
    .slice(0, 10);
}

function realPathOf(path: string): string {
  if (dirname(path) === path) return path;
  return existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));
}

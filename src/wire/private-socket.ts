// Local sockets that only this user's processes can reach, and that they find with no environment variable in common.
import { once } from 'node:events';
import { lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, UserError } from '../support/errors.js';

export interface PrivateSocket {
  /** What its owner called it. */
  label: string;
  /** Rejects if its owner has gone. */
  connect(): Promise<Socket>;
}

const IS_WINDOWS = process.platform === 'win32';
/** Not under `TMPDIR` or `HOME`, since agents often start their own processes with neither. */
export const SOCKET_FOLDER = IS_WINDOWS ? join(tmpdir(), 'agent-tape-sockets') : `/tmp/agent-tape-${process.getuid!()}`;

/** Throws if it cannot listen. It keeps no process alive, and the result stops it. `label` has no dots. */
export function listenPrivately(label: string, onSocket: (socket: Socket) => void): () => void {
  mkdirSync(SOCKET_FOLDER, { recursive: true, mode: 0o700 });
  if (!isPrivateFolder(SOCKET_FOLDER)) throw new UserError(`${SOCKET_FOLDER} is open to another user`);
  const name = `${label}.${process.pid}.${crypto.randomUUID().slice(-12)}`;
  // A named pipe is in no folder, so an empty file tells of it.
  if (IS_WINDOWS) writeFileSync(join(SOCKET_FOLDER, name), '');
  const server = createServer((socket) => onSocket(socket.on('error', () => {})));
  server
    .on('error', () => {})
    .listen(addressOf(name))
    .unref();
  return () => {
    server.close();
    rmSync(join(SOCKET_FOLDER, name), { force: true });
  };
}

/** Those whose label starts with `prefix`. It removes the ones that a killed process has left. */
export function privateSockets(prefix: string): PrivateSocket[] {
  return (isPrivateFolder(SOCKET_FOLDER) ? readdirSync(SOCKET_FOLDER) : []).flatMap((name) => {
    const [label = '', pid] = name.split('.');
    if (!label.startsWith(prefix)) return [];
    if (isRunning(Number(pid))) return { label, connect: () => connected(addressOf(name)) };
    rmSync(join(SOCKET_FOLDER, name), { force: true });
    return [];
  });
}

/** On Windows the temporary folder is the user's own, and a pipe takes writes only from its owner and from administrators. */
export function isPrivateFolder(folder: string): boolean {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  return (
    stats?.isDirectory() === true && (IS_WINDOWS || (stats.uid === process.getuid!() && (stats.mode & 0o77) === 0))
  );
}

function addressOf(name: string): string {
  return IS_WINDOWS ? `\\\\?\\pipe\\agent-tape-${name}` : join(SOCKET_FOLDER, name);
}

async function connected(address: string): Promise<Socket> {
  const socket = connect(address);
  await once(socket, 'connect');
  return socket.on('error', () => {});
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

// How our own processes talk over a private socket: one JSON value on each line.
import type { Socket } from 'node:net';
import { parseJson } from '../support/json.js';
import { LineSplitter } from '../support/lines.js';

export function sendJson(socket: Socket, message: unknown): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

/** A line that is not JSON is heard as `undefined`. */
export function onJson(socket: Socket, hear: (message: unknown) => void): void {
  const lines = new LineSplitter();
  socket.on('data', (chunk: Buffer) => {
    for (const line of lines.push(chunk)) hear(parseJson(line.toString()));
  });
}

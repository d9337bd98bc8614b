// A WebSocket host that passes its messages to the command in BACKEND, which it starts once a recorder has found it.
import { spawn } from 'node:child_process';
import { watch, readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { WebSocketServer } from 'ws';

const SOCKETS = `/tmp/agent-tape-${process.getuid()}`;
const isFound = () => readdirSync(SOCKETS).some((name) => name.startsWith(`host-${process.pid}.`));
const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () =>
  console.log(`ws://127.0.0.1:${server.address().port}`),
);
let backend;

async function startBackend() {
  await new Promise((resolve) => (watch(SOCKETS, () => isFound() && resolve()), isFound() && resolve()));
  const child = spawn(process.env.BACKEND, { shell: true, stdio: ['pipe', 'pipe', 'ignore'] });
  createInterface({ input: child.stdout }).on('line', (line) => server.clients.forEach((client) => client.send(line)));
  return child;
}

server.on('connection', (client) =>
  client.on('message', async (data) => (await (backend ??= startBackend())).stdin.write(`${data}\n`)),
);

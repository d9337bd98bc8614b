// VS Code's real AHP client, without the workbench around it.
import { Emitter, Event } from '@codingame/monaco-vscode-api/vscode/vs/base/common/event';
import { URI } from '@codingame/monaco-vscode-api/vscode/vs/base/common/uri';
import { AgentHostProtocolClient } from '@codingame/monaco-vscode-api/vscode/vs/platform/agentHost/browser/agentHostProtocolClient';
import { StateComponents } from '@codingame/monaco-vscode-api/vscode/vs/platform/agentHost/common/state/sessionState';
import { parseProtocolMessage } from '@codingame/monaco-vscode-api/vscode/vs/platform/agentHost/common/state/sessionTransport';
import { WebSocket } from 'ws';

export { URI };

function service(answers = {}) {
  const inert = (name) => (String(name).startsWith('onDid') ? Event.None : () => undefined);
  return new Proxy(answers, { get: (_, name) => answers[name] ?? inert(name) });
}

/** `dial(hear, closed)` makes one connection, and resolves to `{send(text), close()}`. */
function transportOver(dial) {
  const [messages, closes] = [new Emitter(), new Emitter()];
  let line;
  let isDisposed = false;
  return {
    onMessage: messages.event,
    onClose: closes.event,
    async connect() {
      line = await dial(
        // A frame that is not JSON is the transport's to drop.
        (text) => isDisposed || !text.startsWith('{') || messages.fire(parseProtocolMessage(text)),
        () => isDisposed || closes.fire(),
      );
    },
    send: (message) => line?.send(JSON.stringify(message)),
    dispose() {
      isDisposed = true;
      line?.close();
    },
  };
}

const dialUrl = (url) => (hear, closed) =>
  new Promise((resolve, reject) => {
    const socket = new WebSocket(url);
    socket.on('message', (data) => hear(String(data))).on('close', closed);
    socket
      .on('error', reject)
      .on('open', () => resolve({ send: (text) => socket.send(text, () => {}), close: () => socket.close() }));
  });

/** `target` is a WebSocket URL, or a `dial` function as above. */
export function vscodeClient(target, { onProblem = () => {}, reconnectDelayMs = 5 } = {}) {
  const dial = typeof target === 'string' ? dialUrl(target) : target;
  return new AgentHostProtocolClient(
    typeof target === 'string' ? target : 'ws://127.0.0.1/',
    () => transportOver(dial),
    { reconnectPolicy: { autoRestore: true, initialDelayMs: reconnectDelayMs, maxDelayMs: 200, maxAttempts: 200 } },
    service({ warn: onProblem, error: onProblem }),
    service(),
    service({ inspect: () => ({}) }),
    service({ telemetryLevel: 0 }),
    service({ isWorkspaceTrustEnabled: () => false }),
    service({ getTrustedUris: () => [] }),
    service(),
  );
}

/** Resolves once `holds(subscription)` does. */
export function until(subscription, holds) {
  return new Promise((resolve) => {
    const look = () =>
      holds(subscription) && (listeners.forEach((listener) => listener.dispose()), resolve(subscription));
    const listeners = [subscription.onDidChange(look), subscription.onDidError(look)];
    look();
  });
}

/** Subscribes to a `Session`, `Chat` or `Terminal`, and resolves once it has a state or an error. */
export function watch(client, kind, uri) {
  const subscription = client.getSubscription(StateComponents[kind], URI.parse(uri), 'test').object;
  return until(subscription, ({ value }) => value !== undefined);
}

/** Subscribes to a session and its default chat. */
export async function joinChat(client, sessionUri) {
  const session = await watch(client, 'Session', sessionUri);
  const uri = session.value.defaultChat;
  const chat = await watch(client, 'Chat', uri);
  const dispatch = (action) => client.dispatch(uri, action);
  const startTurn = (turnId, text) =>
    dispatch({
      type: 'chat/turnStarted',
      turnId,
      startedAt: new Date().toISOString(),
      message: { text, origin: { kind: 'user' } },
    });
  const turnEnded = (turnId) => until(chat, ({ verifiedValue }) => verifiedValue.turns.some(({ id }) => id === turnId));
  return { sessionUri, session, uri, chat, dispatch, startTurn, turnEnded };
}

export async function newChat(client, folder = '/srv/project', provider = 'copilotcli') {
  return joinChat(client, String(await client.createSession({ provider, workingDirectories: [URI.file(folder)] })));
}

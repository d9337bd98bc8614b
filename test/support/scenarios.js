// What the user did in each AHP capture, waiting on events. `world` is a real host behind a proxy, or a replay.
import { joinChat, newChat, until, vscodeClient, watch } from './vscode-client.js';

const toolIsRunning = ({ chat }, turnId) =>
  until(chat, ({ verifiedValue: { activeTurn, turns } }) =>
    activeTurn?.id === turnId
      ? activeTurn.responseParts.some(({ toolCall }) => toolCall?.content)
      : turns.some(({ id }) => id === turnId),
  );

/** An answered ping has everything before it behind it, a cut included. */
const caughtUp = (client) => client.ping().catch(() => client.ping());

/** Each resolves with the subscriptions to compare, one list per editor. */
export const SCENARIOS = {
  async 'two-turns'({ editor, folder }) {
    const client = await editor();
    const chat = await newChat(client, folder);
    await caughtUp(client);
    chat.startTurn('t1', '!echo one');
    await chat.turnEnded('t1');
    await caughtUp(client);
    chat.startTurn('t2', '!echo two');
    await chat.turnEnded('t2');
    return [[chat.chat]];
  },
  async 'reconnect-mid-turn'({ editor, folder }) {
    const chat = await newChat(await editor(), folder);
    chat.startTurn('t1', '!echo before; sleep 2; echo after');
    await chat.turnEnded('t1');
    return [[chat.chat]];
  },
  async 'lost-echo'({ editor, folder }) {
    const chat = await newChat(await editor(), folder);
    chat.startTurn('t1', '!echo once');
    await chat.turnEnded('t1');
    return [[chat.chat]];
  },
  async 'cancel-mid-turn'({ editor, folder }) {
    const chat = await newChat(await editor(), folder);
    chat.startTurn('t1', '!sleep 2; echo late');
    await toolIsRunning(chat, 't1');
    chat.dispatch({ type: 'chat/turnCancelled', turnId: 't1', duration: 700 });
    await chat.turnEnded('t1');
    chat.startTurn('t2', '!echo next');
    await chat.turnEnded('t2');
    return [[chat.chat]];
  },
  async 'overlapping-turns'({ editor, folder }) {
    const chat = await newChat(await editor(), folder);
    chat.startTurn('t1', '!sleep 2; echo first');
    await toolIsRunning(chat, 't1');
    chat.startTurn('t2', '!echo second');
    await chat.turnEnded('t2');
    return [[chat.chat]];
  },
  async 'host-restart'({ editor, folder }) {
    const chat = await newChat(await editor(), folder);
    chat.startTurn('t1', '!sleep 5');
    await until(chat.chat, ({ value }) => value instanceof Error);
    return [[chat.chat]];
  },
  async 'two-editors'({ editor, folder }) {
    const first = await newChat(await editor(), folder);
    const second = await joinChat(await editor(), first.sessionUri);
    first.startTurn('t1', '!sleep 1; echo from-first');
    await toolIsRunning(second, 't1');
    second.dispatch({
      type: 'chat/pendingMessageSet',
      kind: 'queued',
      id: 'q1',
      message: { text: '!echo queued', origin: { kind: 'user' } },
    });
    for (const { chat } of [first, second]) await until(chat, ({ verifiedValue }) => verifiedValue.turns.length === 2);
    return [[first.chat], [second.chat]];
  },
  async 'terminal-reconnect'({ editor }) {
    const client = await editor();
    const channel = 'ahp-terminal:/t1';
    await client.createTerminal({ channel, claim: { kind: 'client', clientId: client.clientId }, cols: 80, rows: 24 });
    const terminal = await watch(client, 'Terminal', channel);
    client.dispatch(channel, {
      type: 'terminal/input',
      data: 'for i in 1 2 3 4 5 6; do echo "línea $i 漢字 😀"; sleep 0.3; done\n',
    });
    await until(terminal, ({ verifiedValue }) => JSON.stringify(verifiedValue.content).includes('línea 6'));
    return [[terminal]];
  },
};

/** Runs a scenario with fresh VS Code clients. `settle` waits for the host to finish. */
export async function runScenario(name, url, { folder = '/srv/project', settle = () => {}, onProblem } = {}) {
  const clients = [];
  async function editor() {
    clients.push(vscodeClient(url, { onProblem }));
    await clients.at(-1).connect();
    return clients.at(-1);
  }
  try {
    const editors = await SCENARIOS[name]({ editor, folder });
    await settle();
    await Promise.all(clients.map(caughtUp));
    return editors.map((subscriptions) =>
      subscriptions.map(({ verifiedValue, value }) => ({ confirmed: verifiedValue, shown: value })),
    );
  } finally {
    for (const client of clients) client.dispose();
  }
}

export const idsAndTimesApart = (value) =>
  JSON.parse(
    JSON.stringify(value)
      .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'ID')
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME'),
  );

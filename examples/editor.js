// The client under test: VS Code's, or with EDITOR_BUG=ignores-replayed-actions a small one that has that bug.
import { SmallClient } from '../test/support/peers/ahp-client.js';
import { newChat, vscodeClient } from '../test/support/vscode-client.js';

/** Resolves with the answer as the user sees it. */
export function askOnce(url, question) {
  return process.env.EDITOR_BUG ? askSmallClient(url, question) : askVscode(url, question);
}

async function askSmallClient(url, question) {
  const client = new SmallClient(url, process.env.EDITOR_BUG);
  await client.openChat();
  await client.ask(question);
  client.close();
  return client.turns[0].text;
}

async function askVscode(url, question) {
  const client = vscodeClient(url);
  await client.connect();
  const { chat, startTurn, turnEnded } = await newChat(client, '/srv/project', 'demo');
  startTurn('mine', question);
  await turnEnded('mine');
  client.dispose();
  return chat.value.turns[0].responseParts[0].content;
}

// What a scripted live client sends to the fake host.
import { clientOfFakeHost } from './players.js';
import { CHAT, ROOT, SECOND, text } from './script.js';

export const INITIALIZE = { id: 'i', method: 'initialize', params: { protocolVersion: 1 } };
export const NEW = { id: 'n', method: 'session/new', params: { cwd: '/mine', mcpServers: [] } };
export const prompt = (words, sessionId = 'one') => ({
  id: words,
  method: 'session/prompt',
  params: { sessionId, prompt: [text(words)] },
});
export const cancel = (sessionId = 'one') => ({ method: 'session/cancel', params: { sessionId } });
/** The text of the chunks among some ACP frames. */
export const said = (frames) => frames.map(({ params }) => params?.update?.content?.text ?? '').join('');

export function inSession(write, options) {
  const client = clientOfFakeHost((script) => write(script.acp().newSession(), script), options);
  client.sessionId = client.send(INITIALIZE).send(NEW).wait(SECOND).take()[1].result.sessionId;
  return client;
}

export const ask = (method, params) => ({ id: method, method, params });
export const hello = (clientId) =>
  ask('initialize', { channel: ROOT, clientId, protocolVersions: ['1.0.0'], initialSubscriptions: [ROOT] });
export const dispatch = (clientSeq, action, channel = CHAT) => ({
  method: 'dispatchAction',
  params: { channel, clientSeq, action },
});

export function inChat(write, options) {
  const client = clientOfFakeHost((script) => write(script.ahp().subscribe(), script), options);
  client
    .send(hello('me'))
    .send(ask('subscribe', { channel: CHAT }))
    .take();
  return client;
}

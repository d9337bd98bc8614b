import { objectOf, stringOf } from '../../../support/json.js';
import { errorText, isResponse, type Message } from '../../../core/message.js';
import type { Particulars, ReplayRules, Weight } from '../../../core/parts/replay.js';
import { updateOf } from '../frames.js';
import { AcpClient } from './client.js';
import { AcpHost } from './host.js';
import { withOwnSessions } from './own-sessions.js';
import { AcpGuard, isHarmless } from './safety.js';

const ORDERED = new Set([
  'session/prompt',
  'session/cancel',
  '$/cancel_request',
  'tool_call/cancel',
  'terminal/cancel',
]);
const QUERY = /^_|\/(list|status|options)$/;
/** An editor may start its own MCP server on a new port each time. */
const INCIDENTAL = new Set(['_meta', 'cwd', 'additionalDirectories', 'mcpServers', 'updatedAt']);
const CLIENT_INFO = new Set(['protocolVersion', 'clientCapabilities', 'clientInfo', 'capabilities', 'info']);

function weigh(message: Message): Weight {
  if (isResponse(message) || ORDERED.has(message.method)) return 'ordered';
  if (message.kind === 'notification') return 'chore';
  return message.method === 'initialize' ? 'opening' : QUERY.test(message.method) ? 'query' : 'call';
}

function particulars(message: Message, method: string | undefined): Particulars {
  if (isResponse(message)) return { ids: [stringOf(message.result.sessionId ?? message.result.terminalId)] };
  const { params } = message;
  if (method === 'session/prompt') return { ids: [stringOf(params.messageId)] };
  const update = updateOf(message);
  if (update.sessionUpdate === 'tool_call') return { ids: [stringOf(update.toolCallId)] };
  const resumes = method === 'session/load' || method === 'session/resume';
  return { ids: resumes ? [stringOf(params.sessionId)] : [], folders: [stringOf(params.cwd)] };
}

export const replay: ReplayRules = {
  sharesState: false,
  weigh,
  scopes: () => ({ see: () => {}, of: (sessionId) => sessionId }),
  particulars,
  isIncidental: (key, method) => INCIDENTAL.has(key) || (method === 'initialize' && CLIENT_INFO.has(key)),
  answerMayDiffer: (method) => /^(fs|terminal)\//.test(method),
  isHousekeeping: ({ message }) => message.kind === 'notification' && message.method.startsWith('_'),
  requestIdMember: ({ method }) => (method === '$/cancel_request' ? 'requestId' : undefined),
  isHarmless,
  guard: () => new AcpGuard(),
  withOwnSessions,
  standsFor: (live, recorded) =>
    live.method === 'session/new' && /^session\/(load|resume)$/.test(recorded.method ?? ''),
  turnFailure(message) {
    const { stopReason, error } = isResponse(message) ? message.result : updateOf(message);
    return stopReason === 'error' ? errorText(objectOf(error)) : undefined;
  },
  landmark({ message }) {
    if (message.kind === 'request') return { name: message.method, subject: message.id };
    const { sessionUpdate, status, state, toolCallId } = updateOf(message);
    // In version 2 a tool call begins with an update.
    const stage =
      status === 'completed' || status === 'failed'
        ? 'finished'
        : status === 'in_progress' && sessionUpdate !== 'tool_call'
          ? 'running'
          : 'announced';
    if (toolCallId !== undefined) return { name: `tool call ${stage}`, subject: toolCallId };
    return sessionUpdate === 'state_update' && state === 'running'
      ? { name: 'running', subject: undefined }
      : undefined;
  },
  host: (stage) => new AcpHost(stage),
  client: (stage) => new AcpClient(stage),
};

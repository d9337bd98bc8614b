// The handshake and the sessions that an ACP recording lacks when it starts midway.
import type { Opening } from '../../../core/parts/replay.js';
import type { Step } from '../../../core/step.js';
import { exchangeOf } from '../../jsonrpc/replay.js';
import { OPENS_SESSION } from '../frames.js';

export function opening(steps: Iterable<Step>): Opening {
  const opened = new Set<unknown>();
  const lacking = new Set<string>();
  let protocolVersion = 1;
  for (const { facts, role, message } of steps) {
    if (role === 'handshake') return { frames: [], replaces: new Set() };
    if (facts.type === 'state_update') protocolVersion = 2;
    if (OPENS_SESSION.test(facts.method ?? '')) opened.add(facts.channel);
    else if (message?.method === 'session/prompt' && facts.channel && !opened.has(facts.channel))
      lacking.add(facts.channel);
  }
  const info = protocolVersion === 2 ? { info: { name: 'agent-tape', version: '1' }, capabilities: {} } : {};
  const frames = [
    ...exchangeOf('opening', 'initialize', { protocolVersion, ...info }, { protocolVersion, ...info }),
    ...[...lacking].flatMap((sessionId, index) =>
      exchangeOf(`opening-${index}`, 'session/new', { cwd: '/project', mcpServers: [] }, { sessionId }),
    ),
  ];
  return { frames, replaces: new Set() };
}

// The streamed frames that every measurement uses: about 200 bytes each.
export const WORDS = 'a few more words of the answer, as it comes ';
export const rpc = (message) => JSON.stringify({ jsonrpc: '2.0', ...message });

export const ahpDelta = (channel, turnId, serverSeq) =>
  `{"jsonrpc":"2.0","method":"action","params":{"channel":"${channel}","action":{"type":"chat/delta","turnId":"${turnId}","partId":"p1","content":"${WORDS}"},"serverSeq":${serverSeq}}}`;

export const acpChunk = (sessionId) =>
  rpc({
    method: 'session/update',
    params: { sessionId, update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: WORDS } } },
  });

export function acpToolOutput(sessionId, toolCallId, bytes) {
  const content = [{ type: 'content', content: { type: 'text', text: toolCallId.padEnd(bytes, WORDS) } }];
  const update = { sessionUpdate: 'tool_call', toolCallId, title: 'Read', status: 'completed', content };
  return rpc({ method: 'session/update', params: { sessionId, update } });
}

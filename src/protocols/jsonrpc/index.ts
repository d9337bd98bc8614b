// Anything that speaks JSON-RPC and is neither AHP nor ACP: recorded and replayed, without state.
import type { Fold, Protocol, Reader } from '../../core/protocol.js';
import { payloadOf, payloadText } from './describe.js';
import { meddler } from './meddler.js';
import { replay } from './replay.js';
import { rules } from './rules/index.js';
import { sharing } from './sharing/index.js';

const reader: Reader = { client: undefined, read: () => {}, fork: () => reader };
const fold: Fold = { apply: () => [], views: () => [], fork: () => fold };

export const jsonrpc: Protocol = {
  name: 'jsonrpc',
  // Asked last: a handshake that nobody else knows settles it.
  recognises: (message) => message.method === 'initialize',
  reader: () => reader,
  summarise: (message) => payloadText(payloadOf(message)),
  roleOf: () => undefined,
  isSignIn: ({ method }) => /authenticate|login|sign_?in/i.test(method),
  streamPiece: () => undefined,
  fold: () => fold,
  gist: () => '',
  transcript: () => undefined,
  rules,
  sharing,
  replay,
  meddler: () => meddler,
};

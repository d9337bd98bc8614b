// The Agent Host Protocol.
import { objectOf, objectsOf } from '../../support/json.js';
import type { Message } from '../../core/message.js';
import type { Protocol } from '../../core/protocol.js';
import { roleOf, streamPiece, summarise } from './describe.js';
import { AhpFold } from './fold.js';
import { AhpReader } from './reader.js';
import { gist, transcript } from './transcript.js';
import { versionDoubt } from './vscode.js';
import { AhpMeddler } from './faults.js';
import { replay } from './replay/index.js';
import { rules } from './rules/index.js';
import { sharing } from './sharing/index.js';

const OWN_METHODS =
  /^(action|dispatchAction|reconnect|subscribe|unsubscribe|createSession|fetchTurns|(channel|root)\/\w+)$/;

function recognises({ method = '', params }: Message): boolean {
  if (method === 'initialize') return 'protocolVersions' in params || typeof params.clientId === 'string';
  if (method === 'reconnect' && 'lastSeenServerSeq' in params) return true;
  return (
    typeof params.channel === 'string' &&
    (params.channel.startsWith('ahp-') || (OWN_METHODS.test(method) && params.channel.includes(':')))
  );
}

export const ahp: Protocol = {
  name: 'ahp',
  recognises,
  reader: () => new AhpReader(),
  summarise,
  roleOf: (_message, { method, type }) => roleOf(method, type),
  isSignIn: ({ method }) => method === 'authenticate',
  streamPiece,
  versionDoubt,
  fold: () => new AhpFold(),
  gist,
  transcript,
  partsOf: (state) => objectsOf(objectOf(state).chats).map(({ resource }) => resource),
  rules,
  sharing,
  replay,
  meddler: () => new AhpMeddler(),
};

// Replay with no knowledge of what the methods mean. The other protocols build on it.
import { isDeepStrictEqual } from 'node:util';
import { isObject, parseJson } from '../../support/json.js';
import type {
  ClientModel,
  ClientStage,
  HostModel,
  HostStage,
  Played,
  ReplayRules,
  Spoken,
} from '../../core/parts/replay.js';
import { payloadOf } from './describe.js';
import { ErrorCode, errorLine, isResponse, withId, type Message } from '../../core/message.js';
import { guard, isHarmless } from './safety.js';

const ID_KEY = /^id$|[a-z]I[dD]$|_id$/;
const FOLDER_KEY = /^(cwd|root(Uri|Path)|workingDirectory)$/;
const INCIDENTAL_KEY = /^(_meta|client_?[iI]nfo|processId|timestamp|\w+(At|_at))$/;
const HOUSEKEEPING = /^(\$\/)?(ping|heartbeat|keepalive)$/i;

export class PlainHost implements HostModel {
  constructor(protected readonly stage: HostStage) {}

  hear(): boolean {
    return false;
  }

  matched(_live: Spoken, _recorded: Message): void {}

  improvise(_live: Spoken): boolean {
    return false;
  }

  refuse(): void {}

  play({ conn, step, text, liveRequest }: Played): void {
    if (conn === undefined || (step.request && !liveRequest)) return;
    this.stage.send(conn, liveRequest ? withId(text, liveRequest.id) : text, step.entry.n);
  }

  backlog(): number {
    return 0;
  }

  closed(_conn: number): void {}

  restart(): void {}
}

export class PlainClient implements ClientModel {
  constructor(protected readonly stage: ClientStage) {}

  study(_recorded: Spoken): void {}

  see(_live: Spoken['step']): void {}

  freshId(recorded: string, _message: Spoken['message']): string {
    return recorded;
  }

  adapt({ text }: Spoken, _conn: number): string | undefined {
    return text;
  }

  asksTheSame(recorded: Spoken, live: Spoken): boolean {
    const asked = parseJson(this.stage.translate(JSON.stringify({ ...recorded.message.params, _meta: undefined })));
    return isDeepStrictEqual(asked, parseJson(JSON.stringify({ ...live.message.params, _meta: undefined })));
  }

  answer({ message }: Spoken, recorded: Parameters<ClientModel['answer']>[1]): string {
    if (recorded?.isSame) return withId(recorded.text, message.id!);
    this.stage.diverge(`the host asked for a ${message.method} that the recording has no answer to, and got an error`);
    return errorLine(message.id!, ErrorCode.internal, 'agent-tape: the recording has no answer to this request');
  }
}

function stringsAt(value: unknown, key: RegExp): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => stringsAt(item, key));
  if (!isObject(value)) return [];
  return Object.keys(value)
    .sort()
    .flatMap((name) =>
      typeof value[name] === 'string' && key.test(name) ? [value[name]] : stringsAt(value[name], key),
    );
}

export const replay: ReplayRules = {
  sharesState: false,
  weigh(message) {
    if (isResponse(message)) return 'ordered';
    if (HOUSEKEEPING.test(message.method)) return 'chore';
    return message.method === 'initialize' ? 'opening' : 'call';
  },
  scopes: () => ({ see: () => {}, of: () => undefined }),
  particulars: (message) => ({
    // A client that asks for `userId: "alice"` means that one, and has not made the name up.
    ids: stringsAt(payloadOf(message), ID_KEY).map((id) =>
      isResponse(message) || /\d|^[\w-]{12,}$/.test(id) ? id : undefined,
    ),
    folders: stringsAt(payloadOf(message), FOLDER_KEY),
  }),
  isIncidental: (key, method) =>
    INCIDENTAL_KEY.test(key) || FOLDER_KEY.test(key) || (method === 'initialize' && key === 'capabilities'),
  isHousekeeping: ({ step }) => HOUSEKEEPING.test(step.facts.method ?? ''),
  requestIdMember: ({ method }) => (method === '$/cancelRequest' ? 'id' : undefined),
  isHarmless,
  guard: () => guard,
  landmark: () => undefined,
  host: (stage) => new PlainHost(stage),
  client: (stage) => new PlainClient(stage),
};

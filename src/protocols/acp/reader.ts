// Follows one ACP connection: whose it is, and which prompt each frame falls under.
import { objectOf, stringOf } from '../../support/json.js';
import { copyMap, obtain } from '../../support/maps.js';
import { isResponse, type Message } from '../../core/message.js';
import type { Reader, Step } from '../../core/protocol.js';
import { updateOf } from './frames.js';

interface Prompts {
  count: number;
  open: string[];
}

export class AcpReader implements Reader {
  client: string | undefined;
  #sessions = new Map<string, Prompts>();

  read({ facts }: Step, message: Message): void {
    const { method, params } = message;
    if (method === 'initialize') this.client = stringOf(objectOf(params.clientInfo ?? params.info).name);
    const sessionId = stringOf(isResponse(message) ? message.result.sessionId : params.sessionId) ?? facts.channel;
    if (sessionId === undefined) return;
    facts.channel = sessionId;
    const prompts = obtain(this.#sessions, sessionId, () => ({ count: 0, open: [] }));

    if (method === 'session/prompt') {
      prompts.open.push((facts.turn = String(++prompts.count)));
    } else if (isResponse(message)) {
      const staysOpen = facts.method !== 'session/prompt' || acceptsOnly(message.result);
      if (!staysOpen) prompts.open = prompts.open.filter((turn) => turn !== facts.turn);
    } else {
      const update = updateOf(message);
      facts.type = stringOf(update.sessionUpdate);
      // With two prompts open, nothing says whose an update is.
      if (prompts.open.length === 1) facts.turn = prompts.open[0];
      if (facts.type === 'state_update' && update.state === 'idle') prompts.open = [];
    }
  }

  fork(): AcpReader {
    const copy = new AcpReader();
    copy.client = this.client;
    copy.#sessions = copyMap(this.#sessions, ({ count, open }) => ({ count, open: [...open] }));
    return copy;
  }
}

/** Version 2 answers a prompt at once, and ends its turn later. */
export function acceptsOnly(promptResult: Readonly<Record<string, unknown>>): boolean {
  return promptResult.stopReason === undefined && promptResult.messageId !== undefined;
}

// A fake ACP agent plays its recording. It makes up only the answers to a cancel or a prompt that a fault injects.

import { notificationLine, responseLine, type Message, type Request } from '../../../core/message.js';
import { PlainHost } from '../../jsonrpc/replay.js';
import type { Played, Spoken } from '../../../core/parts/replay.js';
import { roleOf } from '../describe.js';

interface RunningTurn {
  conn: number;
  prompt: Request;
  isAnswered: boolean;
}

export class AcpHost extends PlainHost {
  readonly #running = new Map<string | undefined, RunningTurn>();
  #version: unknown = 1;

  /** Sessions whose recorded load a live `session/new` stands for. A new session has no history. */
  readonly #madeAnew = new Set<unknown>();

  override matched({ step, message }: Spoken, recorded: Message): void {
    if (message.method === 'session/new' && recorded.method !== 'session/new')
      this.#madeAnew.add(recorded.params.sessionId);
    if (message.kind !== 'request' || message.method !== 'session/prompt') return;
    this.#running.set(step.facts.channel, { conn: step.entry.conn, prompt: message, isAnswered: false });
  }

  override play(played: Played): void {
    const { message, step, liveRequest, channel: sessionId } = played;
    if (this.#madeAnew.has(step.facts.channel)) {
      if (!liveRequest || message.kind !== 'response') return;
      this.#madeAnew.delete(step.facts.channel);
      return super.play({ ...played, text: responseLine(message.id, { ...message.result, sessionId }) });
    }
    const turn = this.#running.get(sessionId);
    if (step.facts.method === 'initialize' && message.kind === 'response')
      this.#version = message.result.protocolVersion;
    if (turn && liveRequest === turn.prompt) turn.isAnswered = true;
    if (turn?.isAnswered && roleOf(message, step.facts.method) === 'turn-end') this.#running.delete(sessionId);
    super.play(played);
  }

  override improvise({ step: { entry, facts }, message }: Spoken): boolean {
    const isOurs =
      entry.dir && entry.injected && (message.method === 'session/cancel' || message.method === 'session/prompt');
    if (!isOurs || facts.channel === undefined) return false;
    const turn = this.#running.get(facts.channel);
    if (turn) {
      this.#running.delete(facts.channel);
      this.stage.abandonTurn(turn.conn, facts.channel);
      this.#end(turn, 'cancelled');
    }
    if (message.kind === 'request')
      this.#end(
        { conn: entry.conn, prompt: message, isAnswered: false },
        'end_turn',
        'This turn is not in the recording.',
      );
    return true;
  }

  #end({ conn, prompt, isAnswered }: RunningTurn, stopReason: string, text?: string): void {
    const messageId = `agent-tape-${prompt.id}`;
    const update = (body: object): void =>
      this.stage.send(conn, notificationLine('session/update', { sessionId: prompt.params.sessionId, update: body }));
    if (this.#version === 2 && !isAnswered) this.stage.send(conn, responseLine(prompt.id, { messageId }));
    if (text)
      update({
        sessionUpdate: 'agent_message_chunk',
        messageId: `${messageId}-reply`,
        content: { type: 'text', text },
      });
    if (this.#version === 2) update({ sessionUpdate: 'state_update', state: 'idle', stopReason });
    else this.stage.send(conn, responseLine(prompt.id, { stopReason }));
  }
}

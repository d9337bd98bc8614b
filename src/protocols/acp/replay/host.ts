// A fake ACP agent plays its recording. It makes up only the answers to a cancel or a prompt that a fault injects.
import { isInjected } from '../../../core/entry.js';
import { notificationLine, responseLine, type Message } from '../../../core/message.js';
import type { DueFrame } from '../../../core/parts/host-model.js';
import type { MessageStep } from '../../../core/step.js';
import type { Turn } from '../../../core/turns.js';
import { PlainHost } from '../../jsonrpc/replay.js';

export class AcpHost extends PlainHost {
  /** The sessions whose recorded load a live `session/new` stands for. A new session has no history. */
  readonly #madeAnew = new Set<unknown>();
  #version: unknown = 1;

  matched({ message }: MessageStep, recorded: Message): void {
    if (message.method === 'session/new' && recorded.method !== 'session/new')
      this.#madeAnew.add(recorded.params.sessionId);
  }

  override play(frame: DueFrame): void {
    const { liveRequest, channel: sessionId } = frame;
    const { message, facts, role } = frame.step;
    if (role === 'handshake' && message.kind === 'response') this.#version = message.result.protocolVersion;
    if (!this.#madeAnew.has(facts.channel)) return super.play(frame);
    if (!liveRequest || message.kind !== 'response') return;
    this.#madeAnew.delete(facts.channel);
    super.play({ ...frame, text: responseLine(message.id, { ...message.result, sessionId }) });
  }

  answerFromState({ entry, facts: { channel }, role, connection, started }: MessageStep): boolean {
    if (!isInjected(entry) || channel === undefined || (role !== 'cancel' && role !== 'turn-start')) return false;
    for (const turn of connection.turns.running(channel)) {
      if (started.includes(turn)) continue;
      this.context.abandonTurn(turn.start.conn, channel);
      this.#end(turn, 'cancelled');
    }
    for (const turn of started) this.#end(turn, 'end_turn', 'This turn is not in the recording.');
    return true;
  }

  #end({ start: { conn }, channel: sessionId, prompt, accepted }: Turn, stopReason: string, text?: string): void {
    const id = prompt?.id ?? null;
    const messageId = `agent-tape-${id}`;
    const send = (line: string): void => this.context.send(conn, line);
    const update = (body: object): void => send(notificationLine('session/update', { sessionId, update: body }));
    if (this.#version === 2 && prompt && !accepted) send(responseLine(id, { messageId }));
    if (text)
      update({
        sessionUpdate: 'agent_message_chunk',
        messageId: `${messageId}-reply`,
        content: { type: 'text', text },
      });
    if (this.#version === 2) update({ sessionUpdate: 'state_update', state: 'idle', stopReason });
    else send(responseLine(id, { stopReason }));
  }
}

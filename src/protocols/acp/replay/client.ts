// A fake ACP client grants a permission only for the tool call that the recording granted.
import { isDeepStrictEqual } from 'node:util';
import { responseLine, withId, type Message } from '../../../core/message.js';
import type { RecordedAnswer } from '../../../core/parts/client-model.js';
import type { MessageStep, Step } from '../../../core/step.js';
import { preview } from '../../../support/display.js';
import { objectOf, objectsOf, parseJson, stringOf, type JsonObject } from '../../../support/json.js';
import { PlainClient } from '../../jsonrpc/replay.js';
import { toolCallOf, updateOf } from '../frames.js';

const PERMISSION = 'session/request_permission';

/** What each permission request is about. It may name only an id, and leave the rest to earlier updates. */
class PermissionSubjects {
  readonly #toolCalls = new Map<unknown, JsonObject>();
  readonly #asked = new WeakMap<Message, JsonObject>();

  see(message: Message): void {
    const isPermission = message.method === PERMISSION;
    const news = isPermission ? toolCallOf(message.params) : updateOf(message);
    const known = news.sessionUpdate === 'tool_call' ? undefined : this.#toolCalls.get(news.toolCallId);
    const toolCall = { ...known, ...news };
    if (news.toolCallId !== undefined) this.#toolCalls.set(news.toolCallId, toolCall);
    if (!isPermission) return;
    const { toolCallId, kind, name, title, rawInput, locations, content } = toolCall;
    const { toolCall: _toolCall, ...subject } = objectOf(message.params.subject);
    // The input says what will run. Without one, the words are all there is to go by.
    const words = { title: title ?? message.params.title ?? toolCallId, content };
    this.#asked.set(message, {
      kind,
      name,
      locations,
      subject,
      ...(Object.keys(objectOf(rawInput)).length > 0 ? { rawInput } : { ...words, rawInput }),
    });
  }

  textOf(message: Message): string {
    return JSON.stringify(this.#asked.get(message));
  }
}

export class AcpClient extends PlainClient {
  readonly #recorded = new PermissionSubjects();
  readonly #live = new PermissionSubjects();

  seeRecorded({ message }: MessageStep): void {
    this.#recorded.see(message);
  }

  see({ message }: Step): void {
    if (message) this.#live.see(message);
  }

  override asksTheSame(recorded: MessageStep, live: MessageStep): boolean {
    if (live.message.method !== PERMISSION) return super.asksTheSame(recorded, live);
    return isDeepStrictEqual(
      parseJson(this.context.translate(this.#recorded.textOf(recorded.message))),
      parseJson(this.#live.textOf(live.message)),
    );
  }

  override answer(live: MessageStep, recorded: RecordedAnswer | undefined): string {
    const { id = null, method, params } = live.message;
    if (method !== PERMISSION) return super.answer(live, recorded);
    const chosen = objectOf(objectOf(objectOf(parseJson(recorded?.text ?? '')).result).outcome).optionId;
    if (recorded && chosen === undefined) return withId(recorded.text, id);

    const options = objectsOf(params.options);
    const chosenKind = objectsOf(recorded?.request.message.params.options).find(
      ({ optionId }) => optionId === chosen,
    )?.kind;
    // An agent stores a choice for always in the user's settings.
    const kind = this.context.allowSideEffects ? chosenKind : stringOf(chosenKind)?.replace(/_always$/, '_once');
    const ofKind = options.filter((option) => option.kind === kind);
    const same = ofKind.find(({ optionId }) => optionId === chosen) ?? ofKind[0];
    if (recorded && same && (recorded.isSame || stringOf(kind)?.startsWith('reject'))) {
      return same.optionId === chosen
        ? withId(recorded.text, id)
        : responseLine(id, { outcome: { outcome: 'selected', optionId: same.optionId } });
    }
    this.context.diverge(
      `the agent asked permission for a tool call that the recording did not grant, and was refused: ${preview(parseJson(this.#live.textOf(live.message)), 200)}`,
    );
    const refusal = options.find((option) => option.kind === 'reject_once');
    return responseLine(id, {
      outcome: refusal ? { outcome: 'selected', optionId: refusal.optionId } : { outcome: 'cancelled' },
    });
  }
}

// What a person does in an editor. All else that it sends, whatever is added next, it may send by itself.
import type { MessageStep } from '../../../core/step.js';
import { objectOf } from '../../../support/json.js';

const ACTION =
  /^(\w+\/(turn(Started|Cancelled|Resume)|pendingMessage(Set|Removed)|queuedMessagesReordered|truncated|inputCompleted|toolCallResultConfirmed)|session\/titleChanged|terminal\/(input|cleared))$/;
const CALL = /^(create(Session|Chat|Terminal)|(move|invoke|run)[A-Z]\w*)$/;

export function isAutomatic({ message, facts: { type }, role }: MessageStep): boolean {
  if (type === undefined) return role === 'call' && !CALL.test(message.method ?? '');
  if (!type.endsWith('/toolCallConfirmed')) return !ACTION.test(type);
  const { approved, confirmed = 'user-action' } = objectOf(message.params.action);
  return approved === true && confirmed !== 'user-action';
}

// What a frame says of a tool call, or of the permission for one.
import { isResponse } from '../../core/message.js';
import type { ToolNews } from '../../core/parts/client-model.js';
import type { MessageStep } from '../../core/step.js';
import { objectOf, stringOf } from '../../support/json.js';
import { chosenOption, toolCallOf, updateOf } from './frames.js';
import { isToolOver } from './parts.js';

export const PERMISSION = 'session/request_permission';

export function toolNews({ message, request }: MessageStep): ToolNews[] {
  if (message.method === PERMISSION) return [{ toolCall: toolCallOf(message.params).toolCallId, permission: 'open' }];
  if (request?.message.method === PERMISSION && isResponse(message)) {
    const { params } = request.message;
    const { optionId } = objectOf(message.result.outcome);
    const kind = stringOf(chosenOption(params, message.result)?.kind);
    const permission = optionId === undefined ? 'cancelled' : kind?.startsWith('reject') ? 'refused' : 'granted';
    return [{ toolCall: toolCallOf(params).toolCallId, permission }];
  }
  const update = updateOf(message);
  if (update.toolCallId === undefined) return [];
  return [
    { toolCall: update.toolCallId, status: isToolOver(update) ? (update.status as ToolNews['status']) : undefined },
  ];
}

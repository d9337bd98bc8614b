// How ACP's messages are spread over the streams of its HTTP transport, as the SDK's server does it.
import { isResponse, type Message } from '../../core/message.js';
import { stringOf } from '../../support/json.js';

export function httpRouteOf(message: Message): {
  session?: string;
  opensConnection: boolean;
  isAnsweredApart: boolean;
} {
  const asks = message.kind === 'request' ? message.method : undefined;
  return {
    session: stringOf((isResponse(message) ? message.result : message.params).sessionId) || undefined,
    opensConnection: asks === 'initialize',
    isAnsweredApart: asks === 'session/load',
  };
}

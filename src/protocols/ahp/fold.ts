import { copyMap, obtain } from '../../support/maps.js';
import type { ChannelView, Fold, Step } from '../../core/protocol.js';
import type { AhpChange } from './changes.js';
import { unnamedClient } from './client-names.js';
import { AhpClient } from './client.js';

export class AhpFold implements Fold<AhpChange> {
  clients = new Map<string, AhpClient>();

  apply(step: Step): readonly AhpChange[] {
    const id = clientOf(step);
    return obtain(this.clients, id, () => new AhpClient(id)).apply(step);
  }

  views(): ChannelView[] {
    return [...this.clients.values()].flatMap(({ id, subscriptions, restarts }) =>
      Array.from(subscriptions.values(), (subscription): ChannelView => {
        const {
          channel,
          kind = 'channel',
          status,
          confirmed,
          optimistic,
          pending,
          uncertain,
          changedAt,
        } = subscription;
        const state = confirmed;
        return {
          protocol: 'ahp',
          client: id,
          channel,
          kind,
          status,
          state,
          optimistic,
          pending,
          uncertain,
          changedAt,
          restarts,
        };
      }),
    );
  }

  fork(): AhpFold {
    const copy = new AhpFold();
    copy.clients = copyMap(this.clients, (client) => client.fork());
    return copy;
  }
}

export function clientOf({ entry, facts }: Step): string {
  return facts.client ?? unnamedClient(entry.conn);
}

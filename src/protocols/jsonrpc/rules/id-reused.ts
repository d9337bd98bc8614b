import { preview } from '../../../support/display.js';
import { isRedacted } from '../../frame-flags.js';
import { DISTURBED_ORDER, type Rule } from '../../../core/parts/rule.js';
import { named } from '../../../core/wording.js';
import { Requests } from './requests.js';

export const idReused: Rule = {
  id: 'rpc/id-reused',
  severity: 'error',
  firesWhen: 'A request takes an id that is still open.',
  explanation:
    'The two answers cannot be told apart, so one caller gets the wrong result or none. Each direction of each ' +
    'connection has its own ids.',
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const requests = use(Requests);
    return {
      request({ entry: { n, conn }, message }) {
        const { displaced } = requests;
        // Two integers past 2^53 can parse as one number.
        if (
          !displaced ||
          isRedacted(displaced.id) ||
          (Math.abs(Number(displaced.id)) > Number.MAX_SAFE_INTEGER && typeof displaced.id === 'number')
        )
          return;
        const { side, id, method } = displaced;
        report({
          n,
          conn,
          side,
          related: [displaced.n],
          cause: `${conn} ${side}`,
          message: `The ${side} sent ${named(message.method)} with id ${preview(id)} while its ${named(method)} with that id was still open. One of them may get the other's answer.`,
        });
      },
    };
  },
};

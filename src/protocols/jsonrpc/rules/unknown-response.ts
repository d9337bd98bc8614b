import { preview } from '../../../support/display.js';
import { isRedacted } from '../../frame-flags.js';
import { Recent } from '../../recent.js';
import type { Rule } from '../../../core/parts/rule.js';
import { named, otherSide, senderOfFrame } from '../../../core/wording.js';
import type { RpcId } from '../../../core/message.js';
import { Requests } from './requests.js';

const ID_MEMBER = /"id"\s*:\s*("[^"\\]{0,200}"|-?\d{1,20})/g;

export const unknownResponse: Rule = {
  id: 'rpc/unknown-response',
  severity: 'error',
  firesWhen: 'A response matches no open request, matches one only after a change of type, or is the second one.',
  explanation:
    'The receiver drops such a response, and whoever asked may wait for ever. The id 1 is not the id "1". An error ' +
    'with a null id is the proper answer to a frame that could not be read, and does not count.',
  silencedBy: ['hole', 'tampering'],
  watch({ report, use }) {
    const requests = use(Requests);
    /** A peer may make more of a bad frame than we do, and answer it. */
    const inBadFrames = new Recent<string, true>(1000);

    function mayPrecedeRecording(conn: number, id: RpcId, firstId: RpcId | undefined): boolean {
      if (requests.seenFromStart.has(conn)) return false;
      if (typeof firstId === 'number') return typeof id === 'number' && id < firstId;
      return true;
    }

    return {
      invalid({ entry }) {
        if (entry.dir)
          for (const [, id] of entry.line.matchAll(ID_MEMBER)) inBadFrames.set(`${entry.conn} ${id}`, true);
      },
      response({ entry, message, request }) {
        const id = message.id as RpcId;
        if (request || (id === null && message.kind === 'error') || isRedacted(id)) return;
        const { n, conn } = entry;
        if (inBadFrames.delete(`${conn} ${JSON.stringify(id)}`)) return;
        const side = senderOfFrame(entry);
        const { answered, firstId } = requests.of(conn, otherSide(side));
        const { mistyped } = requests;
        const earlier = answered.get(id);
        const found = (kind: string, text: string, related: number[], since?: number): void =>
          report({ n, conn, side, related, since, message: `The ${side} ${text}`, cause: `${conn} ${side} ${kind}` });

        if (mistyped) {
          const text = `answered ${named(mistyped.method)} with id ${preview(id)}, but the request had id ${preview(mistyped.id)}. The type differs, so the ${otherSide(side)} may keep waiting.`;
          found('type', text, [mistyped.n]);
        } else if (earlier) {
          found(
            'second',
            `answered request ${preview(id)} a second time. Only the first answer has any effect.`,
            earlier,
          );
        } else if (!mayPrecedeRecording(conn, id, firstId)) {
          found(
            'stray',
            `sent a response with id ${preview(id)}, which matches no open request. It is dropped.`,
            [],
            0,
          );
        }
      },
    };
  },
};

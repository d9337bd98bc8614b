import { Chain, type Tie } from '../../core/chain.js';
import type { Rule } from '../../core/parts/rule.js';
import type { Turn } from '../../core/turns.js';
import { preview } from '../../support/display.js';
import { turnText } from '../rules/rule.js';

/** The latest pieces of a turn below, from the cancel or the end of the turn that it serves. */
interface Tail {
  tie: Tie;
  pieces: { n: number; text: string }[];
}

const PIECES_KEPT = 200;
/** Scrubbing leaves only the length of a backend's text. */
const SCRUBBED = /^x+$/;

export const oldTurnShown: Rule = {
  id: 'hop/old-turn-shown',
  severity: 'error',
  firesWhen:
    'A turn shows text that its own turn below has not streamed, and that the turn below an earlier one streamed after that was over.',
  explanation:
    'The user reads the end of the answer that they stopped as the start of the new one. The bridge must tell events apart by ' +
    "their turn's id, or drop them until the new turn has started.",
  silencedBy: ['hole'],
  watch({ report, use }) {
    const chain = use(Chain);
    /** By the channel above. */
    const tails = new Map<string, Tail>();
    /** By the turn above: what its own turns below have streamed lately. */
    const owns = new WeakMap<Turn, Tail['pieces']>();
    const sourceOf = (pieces: Tail['pieces'], text: string): number | undefined =>
      pieces.findLast((piece) => SCRUBBED.test(piece.text) && piece.text.length === text.length)?.n ??
      (pieces
        .map((piece) => piece.text)
        .join('')
        .includes(text)
        ? pieces.at(-1)!.n
        : undefined);
    const add = (pieces: Tail['pieces'], n: number, text: string): unknown =>
      pieces.push({ n, text }) > PIECES_KEPT && pieces.shift();

    return {
      notification({ entry, message, protocol, role, turn, facts, connection }) {
        const tie = role === 'chunk' && entry.dir === 's2c' ? chain.above(turn) : undefined;
        const tail = role === 'chunk' && entry.dir === 's2c' ? tails.get(facts.channel ?? '') : undefined;
        const text = (tie ?? tail) && protocol.streamPiece(message)?.text;
        if (!text) return;
        if (tie) {
          const { above } = tie;
          if (!owns.has(above)) owns.set(above, []);
          add(owns.get(above)!, entry.n, text);
          if ((above.cancel ?? above.end) && tails.get(above.channel)?.tie !== tie)
            tails.set(above.channel, { tie, pieces: [] });
          if (above.cancel ?? above.end) add(tails.get(above.channel)!.pieces, entry.n, text);
        }
        if (!tail || !turn || connection.peer.host !== tail.tie.upper.peer.host || turn === tail.tie.above) return;
        if (turn.previous !== tail.tie.above) return void tails.delete(turn.channel);
        const source = text.trim() === '' ? undefined : sourceOf(tail.pieces, text);
        if (source === undefined || sourceOf(owns.get(turn) ?? [], text) !== undefined) return;
        report({
          n: entry.n,
          side: 'host',
          related: [source, turn.start.n],
          cause: turn.key,
          explains: [turn.key],
          message: `The bridge shows ${preview(text, 40)} in ${turnText(turn)}, but the backend streamed it for the turn before, which was over.`,
        });
      },
    };
  },
};

// Compares a loaded history with the turns that were recorded before it. Agents merge chunks, drop thoughts and wrap
// prompts in context of their own, so texts are compared by containment.
import { diffArrays } from 'diff';
import { isRedacted } from '../../../core/entry.js';
import { listed } from '../../../core/wording.js';
import { count } from '../../../support/display.js';
import { objectsOf, stringOf } from '../../../support/json.js';
import { contentText } from '../frames.js';
import type { TurnState } from '../state.js';

/** Lining up two histories that differ in more turns than this would take too long. */
const MOST_EDITS = 2000;
/** Each reply that is missing costs a search of the whole history. */
const MOST_MISSES = 100;

export interface HistoryDifference {
  /** Follows "The history". */
  text: string;
  entries: number[];
}

interface Asked {
  turn: TurnState;
  texts: string[];
  whole: string;
}

/** `isComplete` says that `known` begins where the session began. */
export function historyDifferences(
  known: readonly TurnState[],
  loaded: readonly TurnState[],
  isComplete: boolean,
): HistoryDifference[] {
  const expected = known.filter(mustBeKept).map(askedIn);
  const optional = known.filter((turn) => !mustBeKept(turn)).map(askedIn);
  const history = loaded.map(askedIn).filter(({ whole }) => whole !== '');
  const runs = diffArrays(expected, history, { comparator: isAskedIn, maxEditLength: MOST_EDITS });
  if (!runs)
    return [
      {
        text: `has ${count(loaded.length, 'turn')} that do not line up with the ${known.length} recorded`,
        entries: [],
      },
    ];

  const firstShared = runs.findIndex(({ added, removed }) => !added && !removed);
  const lacking = runs.flatMap(({ removed, value }) => (removed ? value : []));
  const extra = runs
    .flatMap(({ added, value }, index) =>
      added && (isComplete || (firstShared !== -1 && index > firstShared)) ? value : [],
    )
    .filter((other) => !optional.some((asked) => isAskedIn(asked, other)));
  const repeated = new Set(extra.filter((other) => expected.some((asked) => isAskedIn(asked, other))));
  const lackingTurns = new Set(lacking.map(({ turn }) => turn));
  const kept = known.filter((turn) => mustBeKept(turn) && !lackingTurns.has(turn));
  const replies = compareReplies(kept, loaded);

  return [
    difference('lacks', 'turn', [...lackingTurns]),
    difference(
      'repeats',
      'turn',
      Array.from(repeated, ({ turn }) => turn),
    ),
    difference(
      'adds',
      'prompt',
      extra.filter((other) => !repeated.has(other)).map(({ turn }) => turn),
    ),
    difference('lacks or alters the reply of', 'turn', replies.lacking),
    difference('repeats the reply of', 'turn', replies.repeated),
    ...(toolCallsIn(loaded) < toolCallsIn(kept.filter(ranToItsEnd))
      ? [
          {
            text: `lacks ${count(toolCallsIn(kept.filter(ranToItsEnd)) - toolCallsIn(loaded), 'tool call')}`,
            entries: [],
          },
        ]
      : []),
  ].filter((found) => found !== undefined);
}

function difference(verb: string, noun: string, turns: readonly TurnState[]): HistoryDifference | undefined {
  if (turns.length === 0) return undefined;
  const entries = turns.map(({ n }) => n);
  return {
    text: `${verb} ${count(turns.length, noun)} (${turns.length === 1 ? 'entry' : 'entries'} ${listed(entries)})`,
    entries,
  };
}

/** An agent need not store a turn that failed, was refused, or showed the user nothing. */
function mustBeKept({ status, stopReason, parts, prompt }: TurnState): boolean {
  const hasOutput = parts.some(({ kind }) => kind === 'message' || kind === 'tool');
  return (status === 'ended' || status === 'loaded') && stopReason !== 'refusal' && hasOutput && prompt.length > 0;
}

function ranToItsEnd({ stopReason, overlaps }: TurnState): boolean {
  return stopReason !== 'cancelled' && !overlaps;
}

function askedIn(turn: TurnState): Asked {
  const texts = objectsOf(turn.prompt).map(({ text }) => stringOf(text)?.trim() ?? '');
  return { turn, texts: texts.filter((text) => !isRedacted(text)), whole: contentText(turn.prompt) };
}

function isAskedIn({ texts }: Asked, { whole }: Asked): boolean {
  return isRedacted(whole) || texts.every((text) => whole.includes(text));
}

function repliesOf({ parts }: TurnState): string[] {
  return parts.flatMap((part) => (part.kind === 'message' ? [part.text] : []));
}

/** Across turns, because a history may split one turn at each tool result. */
function compareReplies(
  turns: readonly TurnState[],
  loaded: readonly TurnState[],
): Record<'lacking' | 'repeated', TurnState[]> {
  const history = loaded.flatMap(repliesOf).join('');
  const found = { lacking: [] as TurnState[], repeated: [] as TurnState[] };
  if (isRedacted(history)) return found;
  const repeats = new Set(
    loaded.flatMap(repliesOf).filter((text) => text.length > 0 && text.slice(0, text.length / 2).repeat(2) === text),
  );
  let place = 0;
  for (const turn of turns.filter(ranToItsEnd)) {
    const replies = repliesOf(turn).filter((text) => !isRedacted(text));
    const isKept = replies.every((reply) => {
      const at = history.indexOf(reply.trim(), place);
      if (at !== -1) place = at + reply.trim().length;
      return at !== -1;
    });
    if (!isKept) found.lacking.push(turn);
    else if (replies.some((reply) => repeats.has(reply + reply))) found.repeated.push(turn);
    if (found.lacking.length === MOST_MISSES) break;
  }
  return found;
}

function toolCallsIn(turns: readonly TurnState[]): number {
  return turns.reduce((sum, { parts }) => sum + parts.filter(({ kind }) => kind === 'tool').length, 0);
}

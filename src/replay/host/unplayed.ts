// What a replay never got to.
import type { Step } from '../../core/protocol.js';
import { frameText } from '../player.js';
import { beatsOf, isDispensable } from './beats.js';
import type { Script } from './script.js';
import type { Track } from './track.js';

export interface Unplayed {
  total: number;
  /** The first of them. */
  entries: { n: number; side: 'client' | 'host'; frame: string }[];
}

const LISTED = 20;

export function unplayedIn(script: Script, tracks: readonly Track[], onlyBegun: boolean): Unplayed {
  let total = 0;
  const first: Step[] = [];
  const add = (steps: Iterable<{ step: Step }>): void => {
    let taken = 0;
    for (const { step } of steps) if (++taken <= LISTED) first.push(step);
    total += taken;
  };
  function* needed(beats: ReturnType<typeof beatsOf>): ReturnType<typeof beatsOf> {
    for (const beat of beats) if (!isDispensable(beat)) yield beat;
  }

  for (const lane of script.lanes) {
    const track = tracks.findLast((candidate) => candidate.lane === lane);
    if (!track && onlyBegun) continue;
    add(
      lane.cues.filter((cue) => cue.weight !== 'chore' && (track?.ledger.standingOf(cue)?.is ?? 'passed') === 'passed'),
    );
    add(needed(track ? track.unplayed() : beatsOf(script, lane)));
  }
  const entries = first.sort((a, b) => a.entry.n - b.entry.n).slice(0, LISTED);
  return {
    total,
    entries: entries.map((step) => ({
      n: step.entry.n,
      side: step.entry.dir === 'c2s' ? 'client' : 'host',
      frame: frameText(step),
    })),
  };
}

/** How many of the recorded prompts the live clients have sent. In a recording with none, any frame that matters counts. */
export function promptsSent(
  script: Script,
  tracks: readonly Track[],
  onlyBegun: boolean,
): { sent: number; of: number } {
  const cues = script.lanes.flatMap((lane) => {
    const track = tracks.findLast((candidate) => candidate.lane === lane);
    if (!track && onlyBegun) return [];
    return lane.cues.map((cue) => ({ cue, isSent: (track?.ledger.standingOf(cue)?.is ?? 'passed') !== 'passed' }));
  });
  const prompts = cues.filter(({ cue }) => cue.startsTurn);
  const counted =
    prompts.length > 0 ? prompts : cues.filter(({ cue }) => cue.weight !== 'chore' && cue.weight !== 'query');
  return { sent: counted.filter(({ isSent }) => isSent).length, of: counted.length };
}

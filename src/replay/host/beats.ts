// What the recorded host did in one lane, read a little at a time.
import { Decoder } from '../../protocols/decoder.js';
import type { Step } from '../../core/protocol.js';
import { spokenIn, type Spoken } from '../../core/parts/replay.js';
import type { Entry } from '../../core/entry.js';
import { GOING_AWAY } from '../../wire/link.js';
import type { Cue, Lane, Script } from './script.js';

/** A frame, a line of stderr, or the end of a connection. */
export interface Beat {
  step: Step;
  spoken: Spoken | undefined;
  /** The cue that it is the response or the echo to. */
  answers: Cue | undefined;
  /** The call that was under way, and that it belongs with more than with its place in the recording. */
  accompanies: Cue | undefined;
  /** Later beats have overtaken it. */
  isLate?: boolean;
}

export function* beatsOf(script: Script, lane: Lane): Generator<Beat> {
  const rules = script.protocol.replay;
  const decoder = new Decoder();
  let calls: Cue[] = [];

  for (const entry of script.recording.entries(lane)) {
    if (!lane.conns.has(entry.conn)) continue;
    const step = decoder.decode(entry);
    if (entry.dir === 'c2s') {
      const cue = script.byEntry.get(entry.n);
      if (cue?.weight === 'call' && cue.spoken?.message.kind === 'request') calls.push(cue);
      continue;
    }
    const asked = step.request && script.byEntry.get(step.request.entry.n);
    if (asked || entry.event === 'close') calls = calls.filter((call) => asked && call !== asked);
    const spoken = spokenIn(step);
    if (!isHostsDoing(entry, lane) || (step.message && !spoken) || (step.request && !asked)) continue;

    const replyKey = spoken && rules.replyKey?.(spoken);
    const answers = asked ?? (replyKey ? script.byReplyKey.get(replyKey)?.findLast(({ n }) => n < entry.n) : undefined);
    const mayAccompany =
      calls.length > 0 && spoken && !answers && step.facts.turn === undefined && !rules.isHousekeeping(spoken);
    const scope = mayAccompany ? script.scopes.of(step.facts.channel) : undefined;
    const accompanies = mayAccompany
      ? calls.findLast((call) => scope === undefined || call.scope === scope)
      : undefined;
    yield { step, spoken, answers, accompanies };
  }
}

/** Nobody misses it if it is never played. */
export function isDispensable({ step: { entry, protocol }, spoken, answers }: Beat): boolean {
  if (entry.dir === 'stderr' || (entry.event === 'close' && entry.by === 'client')) return true;
  return answers?.weight === 'chore' || (spoken !== undefined && protocol.replay.isHousekeeping(spoken));
}

function isHostsDoing(entry: Entry, lane: Lane): boolean {
  if (entry.dir) return !entry.lost;
  // A recorder that is stopped closes its connections, which is no part of the story.
  return (
    entry.event === 'close' &&
    !(entry.n === lane.to && entry.by === 'network' && entry.code === GOING_AWAY && !entry.injected)
  );
}

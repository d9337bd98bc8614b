// Finds the cue that a live frame stands for, or says why there is none.
import { isResponse, parseFrame, type Message } from '../../core/message.js';
import type { Step } from '../../core/protocol.js';
import type { ReplayRules, Spoken } from '../../core/parts/replay.js';
import { differences, type Difference } from '../../support/differences.js';
import { withMember } from '../../support/json-text.js';
import { UUID } from '../../support/patterns.js';
import type { IdMap } from '../../core/ids.js';
import { differencesInMeaning, essence } from '../../analysis/meaning.js';
import { frameText, type Divergence } from '../player.js';
import type { Ledger } from './ledger.js';
import { signatureOf, type Cue, type Lane } from './script.js';

/** A frame from a live client. */
export interface Heard {
  step: Step;
  spoken: Spoken | undefined;
}

/** How many cues of one signature are tried, from the first that is still to come. */
const CANDIDATES = 200;

export class Matcher {
  /** Where each list of candidates has its first cue that is still to come. */
  #starts = new WeakMap<Ledger, Map<Cue[], number>>();

  constructor(
    private readonly rules: ReplayRules,
    private readonly ids: IdMap,
  ) {}

  /** The first cue still to come that means the same. */
  find(heard: Heard, lane: Lane, ledger: Ledger, taken?: ReadonlySet<Cue>): Cue | undefined {
    const matches = this.#candidates(heard, lane, ledger).filter((cue) => !taken?.has(cue));
    if (matches.length > 1 && matches[0]!.weight !== 'ordered') {
      const likeness = new Map(matches.map((cue) => [cue, this.#likeness(cue, heard, ledger)]));
      matches.sort((a, b) => likeness.get(b)! - likeness.get(a)!);
    }
    const fits = (cue: Cue): boolean => this.compare(cue, heard, ledger).length === 0;
    // A client that was passed by comes back to a cue only when no later one fits.
    return (
      matches.find((cue) => ledger.isOpen(cue) && fits(cue)) ?? matches.find((cue) => !ledger.isOpen(cue) && fits(cue))
    );
  }

  /** Pairs the cue's ids with the live frame's, and returns the way to undo it. */
  bind({ spoken, step }: Cue, { spoken: live }: Heard): () => void {
    if (!spoken || !live) return () => {};
    const { method } = step.facts;
    const undo = this.ids.learn(
      this.rules.particulars(spoken.message, method),
      this.rules.particulars(live.message, method),
    );
    // A UUID is an id wherever it first appears.
    const pairs = differences(spoken.message.params, live.message.params).map(({ before, after }) =>
      [before, after].map((value) => (typeof value === 'string' ? UUID.exec(value)?.[0] : undefined)),
    );
    const undoUuids = this.ids.learn({ ids: pairs.map(([from]) => from) }, { ids: pairs.map(([, to]) => to) });
    return () => (undoUuids(), undo());
  }

  compare(cue: Cue, heard: Heard, ledger: Ledger): Difference[] {
    if (!cue.spoken || !heard.spoken) return differencesInMeaning(lineOf(cue.step).trim(), lineOf(heard.step).trim());
    const undo = this.bind(cue, heard);
    const recorded = this.inLiveTerms(cue, ledger);
    undo();
    const { method } = cue.step.facts;
    const [before, after] = [recorded, heard.spoken.message].map((message) => essence(message, method, this.rules));
    // A prompt that names the recorded folder may be typed again as it was.
    const isAsTyped = ({ path, after: live }: Difference): boolean =>
      typeof live === 'string' &&
      /\s/.test(live) &&
      live ===
        path.reduce<unknown>(
          (holder, place) => (holder as Record<string, unknown> | undefined)?.[place],
          cue.spoken!.message.json,
        );
    return differencesInMeaning(before, after).filter((difference) => !isAsTyped(difference));
  }

  inLiveTerms({ spoken, refersTo }: Cue, ledger: Ledger): Message {
    let text = this.ids.text(spoken!.text);
    const referred = refersTo && ledger.standingOf(refersTo);
    if (referred?.is === 'given' && referred.request) {
      text = withMember(text, ['params', this.rules.requestIdMember!(spoken!.message)!], referred.request.id);
    }
    return text === spoken!.text ? spoken!.message : (parseFrame(text) as Message);
  }

  /** The latest cue that means the same and has been given. */
  findUsed(heard: Heard, lane: Lane, ledger: Ledger): Cue | undefined {
    const used = this.#alike(heard, lane).filter((cue) => ledger.standingOf(cue)?.is === 'given');
    return used.slice(-CANDIDATES).findLast((cue) => this.compare(cue, heard, ledger).length === 0);
  }

  explainMiss(heard: Heard, lane: Lane | undefined, ledger: Ledger | undefined): Divergence {
    const came = `the client sent ${frameText(heard.step)}`;
    if (!lane || !ledger) return { message: `${came}, but every recorded client is taken` };
    const used = this.findUsed(heard, lane, ledger);
    if (used) return { message: `${came}, which the recording has no more of`, nearest: nearest(used, 'used already') };

    const alike = this.#candidates(heard, lane, ledger);
    const others = alike.length > 0 ? alike : this.#alike(heard, lane).slice(-CANDIDATES);
    const [best] = others
      .map((cue) => ({ cue, differences: this.compare(cue, heard, ledger) }))
      .sort((a, b) => a.differences.length - b.differences.length);
    const message = `${came}, which the recording does not have`;
    if (best)
      return {
        message,
        nearest: nearest(best.cue, alike.length > 0 ? 'differs' : 'used already'),
        differences: best.differences,
      };
    const next = lane.cues.find((cue) => cue.weight !== 'chore' && ledger.isOpen(cue));
    return {
      message,
      nearest: next && nearest(next, 'differs'),
      differences: next && this.compare(next, heard, ledger),
    };
  }

  reset(): void {
    this.#starts = new WeakMap();
  }

  /** Ids and folders may differ, but a cue that has the same ones is the one that is meant. */
  #likeness(cue: Cue, { spoken }: Heard, ledger: Ledger): number {
    if (!cue.spoken || !spoken) return 0;
    const [recorded, live] = [cue.spoken, spoken].map(({ message }) =>
      this.rules.particulars(message, cue.step.facts.method),
    );
    const shares = (key: 'ids' | 'folders'): number =>
      Number(recorded![key]?.some((value, index) => value && value === live![key]?.[index]) ?? false);
    // A try that failed is not meant by a client that has done already what came after it, such as signing in.
    return 4 * shares('ids') + 2 * shares('folders') - Number(cue.failed && ledger.furthest > cue.n);
  }

  #alike({ step, spoken }: Heard, lane: Lane): Cue[] {
    return spoken && isResponse(spoken.message) ? [] : (lane.bySignature.get(signatureOf(step, spoken)) ?? []);
  }

  #candidates(heard: Heard, lane: Lane, ledger: Ledger): Cue[] {
    const cues = this.#alike(heard, lane);
    const isToCome = (cue: Cue): boolean => (ledger.standingOf(cue)?.is ?? 'passed') === 'passed';
    if (!this.#starts.has(ledger)) this.#starts.set(ledger, new Map());
    const starts = this.#starts.get(ledger)!;
    let start = starts.get(cues) ?? 0;
    while (start < cues.length && !isToCome(cues[start]!)) start++;
    if (cues.length > 0) starts.set(cues, start);
    const found: Cue[] = [];
    for (let index = start; index < cues.length && found.length < CANDIDATES; index++)
      if (isToCome(cues[index]!)) found.push(cues[index]!);
    return found;
  }
}

export function nearest(cue: Cue, status: NonNullable<Divergence['nearest']>['status']): Divergence['nearest'] {
  return { n: cue.n, status, frame: frameText(cue.step) };
}

function lineOf({ entry }: Step): string {
  return entry.dir ? entry.line : '';
}

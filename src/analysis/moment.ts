import { Decoder } from '../protocols/decoder.js';
import type { Change, ChannelView, Fold, Protocol, Step } from '../core/protocol.js';
import type { Entry } from '../core/entry.js';
import { copyMap } from '../support/maps.js';

export interface Applied {
  step: Step;
  changes: readonly Change[];
  /** The fold of the step's protocol. */
  fold: Fold;
}

/** Everything that is known after some entry, for any protocol. */
export class Moment {
  /** The last entry applied. */
  n = 0;
  decoder = new Decoder();
  #folds = new Map<Protocol, Fold>();

  apply(entry: Entry): Applied {
    const step = this.decoder.decode(entry);
    const fold = this.foldOf(step.protocol);
    this.n = entry.n;
    return { step, changes: fold.apply(step), fold };
  }

  foldOf(protocol: Protocol): Fold {
    let fold = this.#folds.get(protocol);
    if (!fold) this.#folds.set(protocol, (fold = protocol.fold()));
    return fold;
  }

  views(): ChannelView[] {
    return [...this.#folds.values()].flatMap((fold) => fold.views());
  }

  /** Cheap, because the copy shares the states. */
  fork(): Moment {
    const copy = new Moment();
    copy.n = this.n;
    copy.decoder = this.decoder.fork();
    copy.#folds = copyMap(this.#folds, (fold) => fold.fork());
    return copy;
  }
}

export function foldEntries(entries: Iterable<Entry>, moment = new Moment()): Moment {
  for (const entry of entries) moment.apply(entry);
  return moment;
}

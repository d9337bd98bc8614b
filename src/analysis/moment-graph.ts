// Saves moments as graphs of objects, so that no reader or fold has code for it.
//
// States are never changed, so the folds of successive moments are one graph, to which each moment adds what is new. A fork of a
// conversation still reaches turns that go on changing, through its open requests, so each conversation is a graph of its own.
import { Conversation } from '../core/conversation.js';
import { Hosts } from '../core/hosts.js';
import { OpenRequests } from '../core/requests.js';
import { Step } from '../core/step.js';
import { Turns } from '../core/turns.js';
import { PROTOCOLS } from '../protocols/index.js';
import { ObjectGraph, type GraphPart, type GraphTypes } from '../support/object-graph.js';
import { Moment } from './moment.js';

export interface MomentParts {
  conversation: GraphPart;
  folds: GraphPart;
}

export class MomentGraph {
  readonly #types = momentTypes();
  readonly #folds = new ObjectGraph(this.#types);

  /** It uses up `fork`. `first` is the number after the last object of the folds' parts so far. */
  *write(fork: Moment, first: number): Generator<void, MomentParts> {
    const conversation = yield* new ObjectGraph(this.#types).write(fork.conversation, 0);
    return { conversation, folds: yield* this.#folds.write(Object.assign(fork, { conversation: undefined }), first) };
  }

  /** The moment that was written with `first`. Entries may be applied to it. */
  read(first: number, conversation: GraphPart, foldsWith: (number: number) => GraphPart): Moment {
    const saved = this.#folds.read(first, foldsWith) as Moment;
    return Object.assign(saved, { conversation: new ObjectGraph(this.#types).read(0, () => conversation) }).fork();
  }
}

function momentTypes(): GraphTypes {
  const classes: GraphTypes['classes'][number][] = [Moment, Conversation, Hosts, OpenRequests, Step, Turns];
  const constants = new Map<string, object>([['all protocols', PROTOCOLS]]);
  for (const protocol of PROTOCOLS) {
    constants.set(`protocol ${protocol.name}`, protocol);
    classes.push(...(protocol.state.classes ?? []));
    for (const [role, part] of Object.entries({ reader: protocol.reader(), fold: protocol.state.fold() })) {
      // One that has no state is its own fork.
      if (part.fork() === part) constants.set(`${role} ${protocol.name}`, part);
      else if (part.constructor !== Object) classes.push(part.constructor);
    }
  }
  return { classes, constants };
}

// What the rest of agent-tape knows about a protocol. Nothing behind this interface does I/O or reads a clock.
import type { Entry } from './entry.js';
import type { JsonObject } from '../support/json.js';
import type { Invalid, Message, Request, RpcId } from './message.js';
import type { Meddler } from './parts/faults.js';
import type { ReplayRules } from './parts/replay.js';
import type { Rule } from './parts/rule.js';
import type { Sharing } from './parts/sharing.js';

export type ProtocolName = 'ahp' | 'acp' | 'jsonrpc';

/** An action that travels inside another frame: a reconnect's result, or the last piece of a split message. */
export interface InnerAction {
  channel?: string;
  type?: string;
  turn?: string;
  serverSeq?: number;
  clientSeq?: number;
  /** Absent in rows read back from a recording. */
  envelope?: unknown;
}

/** What is stored beside an entry, and what filters match. */
export interface Facts {
  /** `request`, `response`, `error`, `notification`, `invalid`, `stderr`, or the event's name. */
  kind: string;
  protocol?: ProtocolName;
  client?: string;
  /** A response has its request's method and channel. */
  method?: string;
  id?: RpcId;
  /** For a response: its request's entry, and the milliseconds since. */
  request?: number;
  latency?: number;
  channel?: string;
  type?: string;
  turn?: string;
  serverSeq?: number;
  clientSeq?: number;
  inner?: InnerAction[];
}

export interface Row {
  entry: Entry;
  facts: Facts;
}

export interface OpenRequest extends Row {
  message: Request;
}

/** An entry as understood in the light of the entries before it. */
export interface Step extends Row {
  protocol: Protocol;
  message?: Message;
  /** Why a frame is not a message. */
  invalid?: Invalid;
  /** The request that a response answers. */
  request?: OpenRequest;
  /** The message that this frame completes, if it is the last piece of one. */
  whole?: { text: string; message: Message | Invalid };
  /** On a close: the requests that it leaves without an answer. */
  abandoned?: OpenRequest[];
}

/** Follows one connection and adds the protocol's own facts to each step. */
export interface Reader {
  readonly client: string | undefined;
  read(step: Step, message: Message): void;
  fork(): Reader;
}

/** How an entry bears on the conversation, for folding rows away and for jumping between them. */
export type Role = 'chunk' | 'housekeeping' | 'turn-start' | 'turn-end' | 'reconnect';

export interface Description {
  /** Traffic: escape it before it is shown. */
  summary: string;
  role?: Role;
}

/** Text that continues from frame to frame. */
export interface StreamPiece {
  stream: string;
  text: string;
  /** The pieces spell a JSON message, which ends where `isLast` is set. */
  ofMessage?: true;
  isLast?: boolean;
}

export type SubscriptionStatus = 'pending' | 'live' | 'error' | 'missing' | 'released';

export interface Uncertainty {
  n: number;
  reason: string;
}

export interface PendingAction {
  /** The entry that dispatched it. */
  n: number;
  clientSeq: number;
  type: string;
  action: unknown;
}

/** One channel as one client saw it. */
export interface ChannelView {
  protocol: ProtocolName;
  client: string;
  channel: string;
  /** `chat`, `session`, `terminal` and so on. */
  kind: string;
  status: SubscriptionStatus;
  /** What the host has confirmed; `undefined` before the first snapshot. */
  state: unknown;
  /** What the user saw: the confirmed state with the pending actions on top. */
  optimistic: unknown;
  pending: readonly PendingAction[];
  uncertain?: Uncertainty;
  /** The last entry that changed anything here. */
  changedAt: number;
  /** The entries at which this client found that the host had restarted. */
  restarts: readonly number[];
}

/** What a step did, as far as every protocol has it. Each protocol tells its own rules more. */
export type TurnChange =
  | { kind: 'turn-started'; client: string; channel: string; turn: string }
  /** `outcome` is the protocol's own word, or `erased` or `interrupted` when the turn never got an end. */
  | { kind: 'turn-ended'; client: string; channel: string; turn: string; outcome: string };

export interface Change {
  kind: string;
}

export function isTurnChange(change: Change): change is TurnChange {
  return change.kind === 'turn-started' || change.kind === 'turn-ended';
}

/** The states of all of a protocol's channels, across connections. States themselves are never mutated. */
export interface Fold<C extends Change = Change> {
  apply(step: Step): readonly C[];
  views(): ChannelView[];
  fork(): Fold<C>;
}

export interface TranscriptLine {
  style: 'heading' | 'user' | 'agent' | 'thought' | 'tool' | 'note' | 'problem';
  /** Traffic, possibly of several lines: escape it before it is shown. */
  text: string;
}

export interface Protocol {
  name: ProtocolName;
  /** Whether this message settles that a connection speaks this protocol. */
  recognises(message: Message): boolean;
  reader(): Reader;
  /** Neither needs an earlier entry, so that any page of a recording can be shown at once. */
  summarise(message: Message, facts: Facts): string;
  roleOf(message: Message, facts: Facts): Role | undefined;
  /** Whether a request hands over credentials. */
  isSignIn(request: Request): boolean;
  streamPiece(message: Message): StreamPiece | undefined;
  /** Why the version in the result of a handshake may not be one that we know. */
  versionDoubt?(result: JsonObject): string | undefined;
  fold(): Fold;
  /** A few words on a state, for an overview. */
  gist(kind: string, state: unknown): string;
  /** The state as a person reads it, for the kinds of channel that can be read. */
  transcript(kind: string, state: unknown): TranscriptLine[] | undefined;
  /** The channels whose transcripts belong with this state's, such as a session's chats. */
  partsOf?(state: unknown): unknown[];
  rules: readonly Rule[];
  sharing: Sharing;
  replay: ReplayRules;
  meddler(): Meddler;
}

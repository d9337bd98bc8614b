// What the player needs to know about a protocol.
import type { Entry } from '../entry.js';
import type { JsonObject } from '../../support/json.js';
import type { Message, Request } from '../message.js';
import type { Step } from '../protocol.js';

/** How much of the recording waits for a client frame. */
export type Weight =
  /** A handshake: everything after it on its connection. */
  | 'opening'
  /** A prompt, a cancel or the like: everything after it in its scope. These must come in the recorded order. */
  | 'ordered'
  /** A request with effects: its answer and what follows in its scope, until the client moves on without it. */
  | 'call'
  /** A subscription: its channel, until the client moves on without it. */
  | 'watch'
  /** A question: only its answer. */
  | 'query'
  /** Housekeeping: only its answer, and nobody misses it. */
  | 'chore';

/** A whole message, with the step that completed it.  */
export interface Spoken {
  step: Step;
  text: string;
  message: Message;
}

/** Values that mean the same in two runs, although they differ. Two frames of one meaning list them in one order. */
export interface Particulars {
  /** Ids that this frame may be the first to use. */
  ids?: (string | undefined)[];
  folders?: (string | undefined)[];
  times?: (string | undefined)[];
}

/** Groups the channels whose frames cause one another. A channel with no scope is affected by everything. */
export interface Scopes {
  see(spoken: Spoken): void;
  of(channel: string | undefined): string | undefined;
}

export interface ReplayRules {
  /** A client keeps its identity across connections, and sees what other clients do. */
  sharesState: boolean;
  /** The method with which a client carries on after a cut. */
  reconnectMethod?: string;
  weigh(fromClient: Message): Weight;
  scopes(): Scopes;
  particulars(message: Message, method: string | undefined): Particulars;
  /** Whether a member, at any depth, has no bearing on what a frame means. */
  isIncidental(key: string, method: string | undefined): boolean;
  /** Whether a client's answer to this method depends on its own files and terminals. */
  answerMayDiffer?(method: string): boolean;
  /** Whether a frame only serves the transport, or comes and goes at the whim of timing. */
  isHousekeeping(spoken: Spoken): boolean;
  /** Whether a host's notification gives a channel its state. */
  isSnapshot?(fromHost: Message): boolean;
  /** What ties a notification to the notification that answers it; the same for both. */
  replyKey?(spoken: Spoken): string | undefined;
  /** The member of a frame's params that holds the id of one of its sender's requests. */
  requestIdMember?(message: Message): string | undefined;
  /** Whether a host's request or notification is known to change nothing in an editor. */
  isHarmless(fromHost: Message): boolean;
  guard(): Guard;
  /** The recording, changed so that its client makes every session in which it speaks. */
  withOwnSessions?(steps: () => Iterable<Step>): Iterable<Entry>;
  /** Whether a live client that makes a session may do so in place of the recorded one's taking up its own. */
  standsFor?(live: Message, recorded: Message): boolean;
  /** Whether a client frame reports on such work, which a client that was never asked will not do. */
  reportsSideEffect?(fromClient: Message): boolean;
  /** What a host's notification says, if it refuses a turn or ends one in an error. */
  turnFailure?(fromHost: Message): string | undefined;
  /** The step of a turn that a host frame marks, such as a tool call's start. A step of one subject counts once. */
  landmark(spoken: Spoken): { name: string; subject: unknown } | undefined;
  host(stage: HostStage): HostModel;
  client(stage: ClientStage): ClientModel;
}

/** Keeps the fake client to a conversation in sessions of its own. */
export interface Guard {
  /** Every live step. Only the live host can say which sessions are ours, since a recording may claim any. */
  see(live: Step): void;
  /** The params with which a client's message changes nothing else on the host; nothing if there are none. */
  harmlessParams(message: Message, folder: string): JsonObject | undefined;
}

/** With `resubscribe` it replays, and keeps none of the client's windows. */
export type ReconnectStyle = 'replay' | 'snapshot' | 'resubscribe';

/** What the fake host lends to its model. A `lane` is one recorded client, and `conn` a live connection. */
export interface HostStage {
  reconnect: ReconnectStyle;
  allowSideEffects: boolean;
  /** `n` is the recorded entry that the text stands for. */
  send(conn: number, text: string, n?: number): void;
  /** Whether the recording has yet to answer a subscription to this channel. */
  isYetToCome(channel: string): boolean;
  /** Leaves out what remains of the turn that is running in a channel. */
  abandonTurn(conn: number, channel: string): void;
  tell(text: string): void;
}

/** `text` and `channel` have the live run's ids. `message` is as recorded: most frames need no second parse. */
export interface Played extends Spoken {
  channel: string | undefined;
  lane: number;
  /** Where the lane's live client is, if it is connected. */
  conn: number | undefined;
  /** For a response: the recorded request with the live run's ids, and the live request that waits for it, if one does. */
  recordedRequest?: Message;
  liveRequest?: Request;
  /** It comes after frames that followed it in the recording. */
  isLate: boolean;
}

/** Delivers the recorded frames to live clients, and answers what the recording does not. */
export interface HostModel {
  /** Sees every live frame first, pieces too. True if it needs nothing more. */
  hear(live: Step): boolean;
  /** A live frame stands for this recorded one. */
  matched(live: Spoken, recorded: Message): void;
  /**
   * Answers a frame from the state so far. False if it cannot.
   * `lane` is absent for a bystander, and `isRecorded` says that the recording has the frame later.
   */
  improvise(live: Spoken, lane: number | undefined, isRecorded: boolean): boolean;
  /** Refuses a notification, if the protocol has a way to. */
  refuse(live: Spoken, reason: string): void;
  play(played: Played): void;
  /** Characters that wait for the client to make room. */
  backlog(conn: number): number;
  closed(conn: number): void;
  /** Forgets its clients, as a restarted host would. */
  restart(): void;
}

/** What the fake client lends to its model. `conn` is a live connection. */
export interface ClientStage {
  send(conn: number, text: string): void;
  /** A recorded id or text with the live run's ids. */
  translate(text: string): string;
  /** A new UUID. */
  mint(): string;
  allowSideEffects: boolean;
  diverge(text: string): void;
}

/** Keeps a recorded client's frames true against a live host. */
export interface ClientModel {
  /** Every recorded message, in order, before the run. */
  study(recorded: Spoken): void;
  /** Every live step, in both directions. */
  see(live: Step): void;
  /** The id to use in place of one that the recorded client chose. */
  freshId(recorded: string, message: Message): string;
  /** The frame to send for a recorded one, whose text has the live ids already; nothing leaves it out. */
  adapt(move: Spoken, conn: number): string | undefined;
  /** Whether a live request asks for the same thing as a recorded one. */
  asksTheSame(recorded: Spoken, live: Spoken): boolean;
  /** The response to a live request, given the recorded exchange that stands for it, if any does. */
  answer(live: Spoken, recorded: { request: Spoken; text: string; isSame: boolean } | undefined): string;
  /** Whether a turn has ended, for all that its end may never have been sent. */
  isOver?(channel: string, turn: string): boolean;
  /** Whether the host's state has a turn, for all that none of its actions may have come. */
  hasRun?(channel: string, turn: string): boolean;
  /** The host has gone quiet: say no to whatever it waits for. */
  unblock?(): void;
  /** Takes up a client's subscriptions on a new connection, after a cut that the recording does not have. */
  recover?(conn: number, client: string): void;
  /** Whether it is still doing so. */
  isRecovering?(): boolean;
  awaitsSnapshot?(channel: string): boolean;
  /** Asks for a fresh subscriber's view on a new connection, and then says where ours differs. */
  audit?(conn: number): (live: Step) => string[] | undefined;
}

/** The whole message that a step delivers; nothing for an event, a bad frame, or a piece before the last. */
export function spokenIn(step: Step): Spoken | undefined {
  const { entry, message, whole, protocol } = step;
  if (whole) return whole.message.kind === 'invalid' ? undefined : { step, text: whole.text, message: whole.message };
  if (!message || !entry.dir || (!step.facts.type && protocol.streamPiece(message)?.ofMessage)) return undefined;
  return { step, text: entry.line, message };
}

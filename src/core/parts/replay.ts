// The part of a protocol that the two players use.
import type { JsonObject } from '../../support/json.js';
import type { Entry } from '../entry.js';
import type { Message, Request } from '../message.js';
import type { Id, MessageStep, Step } from '../step.js';

export interface ReplayPart {
  /** The method with which a client carries on after a cut. */
  reconnectMethod?: string;
  sessions(): Sessions;
  /** Whether a client's answer to this method depends on its own files and terminals. */
  answerMayDiffer?(method: string): boolean;
  /** A key that a client's notification shares with the notification that answers it. */
  replyKey?(step: MessageStep): string | undefined;
  /** The member of a frame's params that holds the id of one of its sender's requests. */
  requestIdMember?(message: Message): string | undefined;
  /** Whether a live request may stand for a recorded one of another method, as a new session does for a load. */
  standsFor?(live: Message, recorded: Message): boolean;
  /** The stage of a turn that a host frame marks, such as a tool call's start. Each subject passes a stage once. */
  landmark?(step: MessageStep): { name: string; subject: unknown } | undefined;
  /** Whether a host's request or notification is known to change nothing in an editor. */
  isHarmless(fromHost: Message): boolean;
  /** Whether a client frame reports on work that was held back, which a client that was never asked will not do. */
  reportsSideEffect?(fromClient: Message): boolean;
  guard(): Guard;
  /** The recording, changed so that its client makes every session in which it speaks. */
  withOwnSessions?(steps: () => Iterable<Step>): Iterable<Entry>;
  host(context: HostContext): HostModel;
  client(context: ClientContext): ClientModel;
}

/** Groups the channels whose frames cause one another. A channel of no session is affected by everything. */
export interface Sessions {
  see?(step: MessageStep): void;
  of(channel: string | undefined): string | undefined;
}

/** Keeps the fake client to a conversation in sessions of its own. */
export interface Guard {
  /** Every live step. Only the live host can say which sessions are ours, since a recording may claim any. */
  see?(live: Step): void;
  /** The params with which a client's message changes nothing else on the host; nothing if there are none. */
  harmlessParams(message: Message, folder: string): JsonObject | undefined;
}

/** With `resubscribe` the host replays, and keeps none of the client's windows. */
export type ReconnectStyle = 'replay' | 'snapshot' | 'resubscribe';

/** What the fake host gives its model. `conn` is always a live connection. */
export interface HostContext {
  reconnect: ReconnectStyle;
  allowSideEffects: boolean;
  /** `n` is the recorded entry that the text stands for. */
  send(conn: number, text: string, n?: number): void;
  /** Whether the recording has yet to answer a subscription to this channel. */
  isYetToCome(channel: string): boolean;
  /** Leaves out what remains of the recorded turn that is running in a channel. */
  abandonTurn(conn: number, channel: string): void;
  tell(text: string): void;
}

/** A recorded host frame whose time has come. `text` and `channel` have the live ids, and `step` is as recorded. */
export interface DueFrame {
  step: MessageStep;
  text: string;
  channel: string | undefined;
  /** The number of the recorded client that got it, and where its live client is, if that is connected. */
  client: number;
  conn: number | undefined;
  /** For a response: the recorded request with the live ids, and the live request that waits for it, if one does. */
  recordedRequest?: Message;
  liveRequest?: Request;
  /** It comes after frames that followed it in the recording. */
  isLate: boolean;
}

/** Delivers the recorded frames to live clients, and answers what the recording does not. */
export interface HostModel {
  play(frame: DueFrame): void;
  /** Sees every live frame first, pieces too. True if the frame needs nothing more. */
  hear?(live: Step): boolean;
  /** Hears that a live frame stands for a recorded one. */
  matched?(live: MessageStep, recorded: Message): void;
  /**
   * Answers a frame from the state so far, and says whether it could. `client` is absent for a client that the recording
   * lacks, and `isRecorded` says that the recording has the frame later.
   */
  answerFromState?(live: MessageStep, client: number | undefined, isRecorded: boolean): boolean;
  /** Refuses a notification. */
  refuse?(live: MessageStep, reason: string): void;
  /** The characters that wait for the client to make room. */
  backlog?(conn: number): number;
  closed?(conn: number): void;
  /** Forgets its clients, as a restarted host would. */
  restart?(): void;
}

/** What the fake client gives its model. `conn` is always a live connection. */
export interface ClientContext {
  allowSideEffects: boolean;
  send(conn: number, text: string): void;
  /** Recorded JSON text, or one id, with the live ids. */
  translate(text: string): string;
  newUuid(): string;
  diverge(text: string): void;
}

/** The recorded client's answer to a request that stands for a live one. `text` has the live ids. */
export interface RecordedAnswer {
  request: MessageStep;
  text: string;
  /** The two requests ask for the same thing. */
  isSame: boolean;
}

/** Adapts a recorded client's frames to a live host. */
export interface ClientModel {
  /** Sees every recorded message but the chunks, in order, before the run. */
  seeRecorded?(recorded: MessageStep): void;
  /** Sees every live step, in both directions. */
  see?(live: Step): void;
  /** The id to use in place of one that the recorded client chose. */
  freshId?(recorded: Id): string;
  /** The frame to send for a recorded one, whose `text` has the live ids already. `undefined` leaves it out. */
  adapt?(recorded: MessageStep, text: string, conn: number): string | undefined;
  asksTheSame(recorded: MessageStep, live: MessageStep): boolean;
  /** The response to a live request. */
  answer(live: MessageStep, recorded: RecordedAnswer | undefined): string;
  /** Whether no turn is running in a channel or waiting to, or the channel is lost. */
  isIdle?(channel: string): boolean;
  awaitsSnapshot?(channel: string): boolean;
  /** Refuses whatever a host that has gone quiet is waiting for. */
  unblock?(): void;
  /** Takes up a client's subscriptions on a new connection, after a cut that the recording does not have. */
  recover?(conn: number, client: string): void;
  isRecovering?(): boolean;
  /** Asks for a fresh subscriber's view on a new connection. The result says where ours differs, once it has the answer. */
  audit?(conn: number): (live: Step) => string[] | undefined;
}

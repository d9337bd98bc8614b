// What the fake client asks of a protocol.
import type { JsonObject } from '../../support/json.js';
import type { Message } from '../message.js';
import type { Id, MessageStep, Step } from '../step.js';

/** Keeps the fake client to a conversation in sessions of its own. */
export interface Guard {
  /** Every live step. Only the live host can say which sessions are ours, since a recording may claim any. */
  see?(live: Step): void;
  /** The params with which a client's message changes nothing else on the host; nothing if there are none. */
  harmlessParams(message: Message, folder: string): JsonObject | undefined;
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

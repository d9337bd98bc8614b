// A fake AHP client: it keeps its own windows and numbers, reconnects, and approves only what the recording approved.
import { wireLength } from '../../../core/entry.js';
import {
  isResponse,
  notificationLine,
  requestLine,
  responseLine,
  type Message,
  type Response,
} from '../../../core/message.js';
import type { RecordedAnswer } from '../../../core/parts/client-model.js';
import type { Id, MessageStep, Step } from '../../../core/step.js';
import { differences, differenceText } from '../../../support/differences.js';
import { preview } from '../../../support/display.js';
import { withMember } from '../../../support/json-text.js';
import { arrayOf, objectOf, objectsOf, parseJson, stringOf, type JsonObject } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { UUID } from '../../../support/patterns.js';
import { runsOnly } from '../../jsonrpc/command.js';
import { PlainClient } from '../../jsonrpc/replay.js';
import { denialOf } from '../faults.js';
import { AhpFold } from '../fold.js';
import { countsAgainstWindow, limitsOf, ROOT, snapshotsIn } from '../frames.js';
import type { Subscription } from '../subscription.js';
import { turnStart } from './client-part.js';
import { MainChats } from './main-chats.js';
import { Recovery } from './recovery.js';
import { WindowReceiver } from './window.js';

/** The `clientSeq` of dispatches that we make up. It collides with neither a recorded client's nor a fault's. */
const FIRST_OWN_CLIENT_SEQ = 500_000_000;

/** An editor offers these only while their turn is running. */
const NEEDS_RUNNING_TURN = /^chat\/(toolCall\w+|turnCancelled|input\w+)$/;

interface ConnectionState {
  client?: string;
  hasHandshake: boolean;
  windows: Map<unknown, WindowReceiver>;
}

export class AhpFakeClient extends PlainClient {
  readonly #fold = new AhpFold();
  readonly #connections = new Map<number, ConnectionState>();
  readonly #recovery = new Recovery(this.#fold, (conn, text) => this.context.send(conn, text));
  /** What each tool call would do, by its id, as JSON text. */
  readonly #recordedTools = new Map<unknown, string>();
  readonly #liveTools = new Map<unknown, string>();
  readonly #mainChats = new MainChats(this.context);
  /** The chats in which a fault has acted in our name. */
  readonly #disturbed = new Set<unknown>();
  /** The recorded `createSession` requests that have been sent. */
  readonly #creations = new Set<Step>();
  #ownDispatches = 0;
  #protocolVersions: unknown;

  seeRecorded({ message }: MessageStep): void {
    noteTool(this.#recordedTools, message);
    this.#mainChats.seeRecorded(message);
    this.#protocolVersions ??= message.params.protocolVersions;
  }

  see(live: Step): void {
    const { entry, facts, piece, message } = live;
    const connection = obtain(this.#connections, entry.conn, (): ConnectionState => ({
      hasHandshake: false,
      windows: new Map(),
    }));
    connection.client = facts.client;
    this.#fold.apply(live);
    this.#recovery.see(live);
    if (entry.event === 'close') this.#connections.delete(entry.conn);
    if (entry.dir === 'c2s' && entry.injected) this.#disturbed.add(facts.channel);
    const frame = entry.dir === 's2c' ? (piece ?? message) : undefined;
    if (!frame) return;

    if (message) {
      noteTool(this.#liveTools, message);
      this.#mainChats.seeLive(message);
    }
    if (isResponse(frame)) return this.#hearResponse(connection, live, frame);
    const credit =
      countsAgainstWindow(frame.method) && connection.windows.get(facts.channel)?.receive(wireLength(entry));
    if (credit) this.context.send(entry.conn, credit);
  }

  override answer(live: MessageStep, recorded: RecordedAnswer | undefined): string {
    return live.message.method === 'ping' ? responseLine(live.message.id!, null) : super.answer(live, recorded);
  }

  isUnrelated({ facts: { kind, channel, method = '' } }: Step): boolean {
    return kind === 'notification' && (channel === ROOT || method.startsWith('root/'));
  }

  prompt(channel: string, text: string): string {
    return this.#dispatch(channel, turnStart(this.context.newUuid(), text));
  }

  /** A live host remembers the sessions and clients of earlier runs. A turn's id is new in a new chat. */
  freshId({ value = '', scope }: Id): string {
    if (UUID.test(value)) return value.replace(UUID, this.context.newUuid());
    return scope === undefined ? `${value}-${this.context.newUuid().slice(0, 8)}` : value;
  }

  adapt(step: MessageStep, text: string, conn: number): string | undefined {
    const { method, params } = step.message;
    if (method === 'channel/credit' || method === 'ping') return undefined;
    // The recorded host had forgotten the client, and this one has not.
    if (method === 'initialize' && this.#connections.get(conn)?.hasHandshake) return undefined;
    if (method === 'reconnect') {
      const client = this.#fold.clients.get(this.context.translate(step.facts.client ?? ''));
      return client ? withMember(text, ['params', 'lastSeenServerSeq'], client.highestSeq) : text;
    }
    if (method === 'createSession') return this.#createSession(step, text);
    const { type, approved, toolCallId } = objectOf(params.action);
    if (!NEEDS_RUNNING_TURN.test(stringOf(type) ?? '')) return text;
    const live = objectOf(objectOf(parseJson(text)).params);
    if (this.#disturbed.has(live.channel) && !this.#isRunning(live.channel, objectOf(live.action).turnId))
      return undefined;
    if (type !== 'chat/toolCallConfirmed' || !approved) return text;
    const liveTool = this.#liveTools.get(objectOf(live.action).toolCallId);
    if (liveTool !== undefined && liveTool === this.context.translate(this.#recordedTools.get(toolCallId) ?? ''))
      return text;
    return notificationLine('dispatchAction', { ...live, action: this.#denial(objectOf(live.action)) });
  }

  isIdle(channel: string): boolean {
    const chats = this.#subscriptions().filter((subscription) => subscription.channel === channel);
    return chats.some(({ status, confirmed, pending, activeTurn }) => {
      if (status !== 'live') return status === 'missing' || status === 'error';
      return (
        !pending.some(({ type }) => type === 'chat/turnStarted') &&
        activeTurn === undefined &&
        arrayOf(confirmed?.queuedMessages).length === 0
      );
    });
  }

  unblock(): void {
    for (const [conn, { client }] of this.#connections) {
      for (const { channel, optimistic } of this.#fold.clients.get(client ?? '')?.subscriptions.values() ?? []) {
        const { id: turnId, responseParts } = objectOf(optimistic?.activeTurn);
        for (const { status, toolCallId } of objectsOf(responseParts).map(({ toolCall }) => objectOf(toolCall))) {
          if (status !== 'pending-confirmation') continue;
          const { command } = this.context;
          const { input } = objectOf(parseJson(this.#liveTools.get(toolCallId) ?? ''));
          const action =
            command !== undefined && runsOnly(command, parseJson(stringOf(input) ?? '') ?? input)
              ? { type: 'chat/toolCallConfirmed', turnId, toolCallId, approved: true, confirmed: 'user-action' }
              : this.#denial({ turnId, toolCallId });
          this.context.send(conn, this.#dispatch(channel, action));
        }
      }
    }
  }

  canRecover(): boolean {
    return true;
  }

  recover(conn: number, _previous: number, client: string | undefined): void {
    if (client !== undefined) this.#recovery.begin(conn, client);
  }

  isRecovering(): boolean {
    return this.#recovery.isUnderWay;
  }

  awaitsSnapshot(wanted: string): boolean {
    const connected = [...this.#connections.values()].map(({ client }) => client);
    return this.#subscriptions().some(
      ({ client, channel, awaiting }) => channel === wanted && awaiting && connected.includes(client),
    );
  }

  audit(conn: number): (live: Step) => string[] | undefined {
    const chats = this.#subscriptions().filter(
      ({ kind, status, uncertain }) => kind === 'chat' && status === 'live' && !uncertain,
    );
    const initialSubscriptions = [...new Set(chats.map(({ channel }) => channel))];
    const params = {
      channel: ROOT,
      protocolVersions: this.#protocolVersions,
      clientId: this.context.newUuid(),
      initialSubscriptions,
    };
    this.context.send(conn, requestLine(1, 'initialize', params));
    return ({ entry, message }) => {
      if (entry.conn !== conn || !message || !isResponse(message)) return undefined;
      return snapshotsIn(message).flatMap(({ channel, state }) =>
        chats
          // A running turn moves on between the two views.
          .filter(
            (chat) =>
              chat.channel === channel && !objectOf(state).activeTurn && objectOf(state).turnsNextCursor === undefined,
          )
          .flatMap(({ confirmed }) => differences(conversation(confirmed), conversation(state)).slice(0, 1))
          .map((difference) => differenceText(difference)),
      );
    };
  }

  #createSession(step: MessageStep, translated: string): string {
    let text = translated;
    // A cut took the answer, so the host may have the session already, and would refuse it again.
    if (this.#creations.has(step)) {
      const recorded = stringOf(step.message.params.channel) ?? '';
      const channel = this.freshId({ kind: 'channel', value: recorded });
      this.context.renameChannel(recorded, channel);
      text = withMember(text, ['params', 'channel'], channel);
    }
    this.#creations.add(step);
    // A dialogue does not know the host's providers.
    if (this.context.command === undefined) return text;
    const [agent] = objectsOf(this.#subscriptions().find(({ channel }) => channel === ROOT)?.confirmed?.agents);
    return agent ? withMember(text, ['params', 'provider'], stringOf(agent.provider) ?? '') : text;
  }

  #hearResponse(connection: ConnectionState, { facts }: Step, { kind, result }: Response): void {
    if (kind === 'response' && (facts.method === 'initialize' || facts.method === 'reconnect'))
      connection.hasHandshake = true;
    for (const { channel = facts.channel, flowControl } of [result, ...objectsOf(objectOf(result.windows).items)]) {
      const limits = limitsOf(objectOf(flowControl).clientReceive);
      if (limits && !connection.windows.has(channel))
        connection.windows.set(channel, new WindowReceiver(String(channel), limits.windowBytes));
    }
  }

  #isRunning(chat: unknown, turnId: unknown): boolean {
    return this.#subscriptions().some(({ channel, optimistic }) => {
      const { id } = objectOf(optimistic?.activeTurn);
      return channel === chat && id !== undefined && id === (turnId ?? id);
    });
  }

  #dispatch(channel: string, action: JsonObject): string {
    return notificationLine('dispatchAction', {
      channel,
      clientSeq: FIRST_OWN_CLIENT_SEQ + ++this.#ownDispatches,
      action,
    });
  }

  #denial({ turnId, toolCallId }: JsonObject): JsonObject {
    const what = preview(parseJson(this.#liveTools.get(toolCallId) ?? ''), 200);
    this.context.diverge(
      `the host asked to confirm a tool call that the recording did not approve, and was refused: ${what}`,
    );
    return denialOf({ turnId, toolCallId });
  }

  #subscriptions(): Subscription[] {
    return [...this.#fold.clients.values()].flatMap(({ subscriptions }) => [...subscriptions.values()]);
  }
}

/** From an action, or from a snapshot in which the tool call is waiting already. */
function noteTool(tools: Map<unknown, string>, message: Message): void {
  const inSnapshots = snapshotsIn(message).flatMap(({ state }) =>
    objectsOf(objectOf(objectOf(state).activeTurn).responseParts),
  );
  const action = objectOf(message.params.action);
  const news = /^chat\/toolCall(Start|Ready)$/.test(stringOf(action.type) ?? '')
    ? [action]
    : inSnapshots.map(({ toolCall }) => objectOf(toolCall));
  for (const { toolCallId, toolName, toolInput, invocationMessage, edits } of news) {
    const known = objectOf(parseJson(tools.get(toolCallId) ?? ''));
    const input = toolInput ?? known.input ?? invocationMessage;
    tools.set(toolCallId, JSON.stringify({ toolName: toolName ?? known.toolName, input, edits: edits ?? known.edits }));
  }
}

function conversation(state: unknown): object {
  const { turns, activeTurn } = objectOf(state);
  const outline = ({ id, state: outcome, responseParts }: JsonObject): object => ({
    id,
    outcome,
    parts: objectsOf(responseParts).map(({ kind, content, toolCall }) => ({
      kind,
      content,
      status: objectOf(toolCall).status,
    })),
  });
  return { turns: objectsOf(turns).map(outline), activeTurn: objectOf(activeTurn).id };
}

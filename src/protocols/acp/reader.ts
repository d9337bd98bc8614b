// Follows one ACP connection: whose it is, and where its turns start and end.
import { errorText, isResponse, type Message, type Response } from '../../core/message.js';
import type { Reader } from '../../core/protocol.js';
import type { Step } from '../../core/step.js';
import { placeOf, type Outcome } from '../../core/turns.js';
import { objectOf, stringOf, type JsonObject } from '../../support/json.js';
import { copyMap } from '../../support/maps.js';
import { acceptsOnly, isUnheard, replaysHistory, updateOf } from './frames.js';
import { isUserMessage } from './parts.js';
import { isPartOfTurn } from './reducer.js';

/** These come whether or not the agent did anything with the prompt. */
const ROUTINE_UPDATES = new Set<unknown>([
  'usage_update',
  'available_commands_update',
  'session_info_update',
  'state_update',
]);

/** A history that is being replayed. */
interface History {
  /** How many turns the session had before, in case the load fails. */
  countBefore: number;
  /** The message id of the latest turn's prompt, for as long as more of that prompt may follow. */
  openPrompt: { messageId: unknown } | undefined;
}

export class AcpReader implements Reader {
  client: string | undefined;
  /** By session. */
  #histories = new Map<string, History>();

  read(step: Step, message: Message): void {
    const { facts } = step;
    const { method, params } = message;
    if (method === 'initialize') this.client = stringOf(objectOf(params.clientInfo ?? params.info).name);
    const sessionId = stringOf(isResponse(message) ? message.result.sessionId : params.sessionId) ?? facts.channel;
    if (step.connection.missing === 'client' && isResponse(message)) endUnpromptedTurn(step, message);
    if (sessionId === undefined) return;
    facts.channel = sessionId;
    facts.type = stringOf(updateOf(message).sessionUpdate);

    const history = this.#histories.size > 0 ? this.#histories.get(sessionId) : undefined;
    if (isResponse(message)) this.#readResponse(step, message, sessionId);
    else if (history && method === 'session/update') readHistory(step, history, updateOf(message), sessionId);
    else this.#readLive(step, message, sessionId);
    if (step.turn) facts.turn = step.turn.name;
  }

  fork(): AcpReader {
    const copy = new AcpReader();
    copy.client = this.client;
    copy.#histories = copyMap(this.#histories, (history) => ({ ...history }));
    return copy;
  }

  #readLive(step: Step, message: Message, sessionId: string): void {
    const { turns, conn } = step.connection;
    const { method } = message;
    if (method === 'session/prompt' || method === 'session/load' || method === 'session/resume') {
      // A process with no recorded end is gone once another takes up its session.
      for (const turn of turns.running(sessionId))
        if (turn.start.conn !== conn) turns.end(step, turn, { ending: 'interrupted' });
    }
    if (method === 'session/prompt') return void (step.turn = turns.start(step, sessionId));
    if (replaysHistory(message)) {
      const { countBefore = turns.countIn(sessionId) } = this.#histories.get(sessionId) ?? {};
      this.#histories.set(sessionId, { countBefore, openPrompt: undefined });
      return turns.setCount(sessionId, 0);
    }

    // In a log that lacks the prompts, a turn starts with its first output.
    if (step.connection.missing === 'client' && turns.running(sessionId).length === 0) {
      const update = updateOf(message);
      if (isPartOfTurn(update) || (isOutput(message, update) && message.kind === 'request'))
        turns.start(step, sessionId);
    }
    const running = turns.running(sessionId);
    // With two prompts open, nothing says whose an update is.
    if (running.length === 1) step.turn = running[0];
    if (isUnheard(step)) return;
    const update = updateOf(message);
    if (method === 'session/cancel') for (const turn of running) turn.cancel ??= placeOf(step);
    else if (update.sessionUpdate === 'state_update') readActivity(step, update, sessionId);
    else if (step.entry.dir === 's2c' && isOutput(message, update)) for (const turn of running) turn.hasOutput = true;
  }

  #readResponse(step: Step, response: Response, sessionId: string): void {
    const { request } = step;
    const { turns } = step.connection;
    const running = turns.running(sessionId).find(({ key }) => key === request?.turn?.key);
    step.turn = running ?? request?.turn;
    if (!request || isUnheard(step)) return;

    const { kind, result } = response;
    if (request.message.method === 'session/new') turns.setCount(sessionId, 0);
    if (replaysHistory(request.message)) {
      const history = this.#histories.get(sessionId);
      if (history && kind === 'error') turns.setCount(sessionId, history.countBefore);
      this.#histories.delete(sessionId);
    }
    if (request.message.method !== 'session/prompt' || !running) return;
    if (acceptsOnly(result)) running.accepted = placeOf(step);
    else turns.end(step, running, outcomeOf(response));
  }
}

/** With no request to tell whose it is, a stop reason or an error ends the turn that has run longest. */
function endUnpromptedTurn(step: Step, response: Response): void {
  const { turns, conn } = step.connection;
  const turn = turns.running().find(({ start }) => start.conn === conn);
  if (!turn || (response.kind !== 'error' && response.result.stopReason === undefined)) return;
  step.turn = turn;
  Object.assign(step.facts, { channel: turn.channel, turn: turn.name });
  turns.end(step, turn, outcomeOf(response));
}

/** Version 2 says when work starts and stops. An idle state ends the turns that the agent has taken up. */
function readActivity(step: Step, update: JsonObject, sessionId: string): void {
  const { turns } = step.connection;
  const running = turns.running(sessionId);
  if (update.state === 'running' && running.length === 0) step.turn = turns.start(step, sessionId);
  if (update.state !== 'idle') return;
  for (const turn of running) {
    const isTakenUp = turn.accepted || !turn.prompt || (turn.hasOutput && turn === running[0]);
    if (isTakenUp) turns.end(step, turn, outcomeOf(step.message!));
  }
}

/** A history's turns have numbers like any other, though they do not run. Each begins with a user message. */
function readHistory(step: Step, history: History, update: JsonObject, sessionId: string): void {
  if (!isPartOfTurn(update) || isUnheard(step)) return;
  const { turns } = step.connection;
  const prompt = isUserMessage(update) ? { messageId: update.messageId } : undefined;
  const isNew = prompt && (!history.openPrompt || history.openPrompt.messageId !== prompt.messageId);
  if (isNew || turns.countIn(sessionId) === 0) turns.setCount(sessionId, turns.countIn(sessionId) + 1);
  history.openPrompt = prompt;
  step.facts.turn = String(turns.countIn(sessionId));
}

function isOutput({ kind, method }: Message, update: JsonObject): boolean {
  if (method !== 'session/update') return kind === 'request';
  return !isUserMessage(update) && !ROUTINE_UPDATES.has(update.sessionUpdate);
}

/** Of a prompt's response, or of an idle state. */
export function outcomeOf(message: Message): Outcome {
  if (message.kind === 'error') return { ending: 'failed', error: errorText(message.error) };
  const { stopReason, error } = isResponse(message) ? message.result : updateOf(message);
  const reason = stringOf(stopReason);
  if (reason === 'error') return { ending: 'failed', reason, error: errorText(objectOf(error)) };
  return { ending: reason === 'cancelled' ? 'cancelled' : 'complete', reason };
}

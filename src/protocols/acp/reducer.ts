// Our reducer for an ACP session, versions 1 and 2. It is pure.
import { objectOf, objectsOf, stringOf, type JsonObject } from '../../support/json.js';
import { addUpdate, isTurnContent, isUserMessage, toolCallIndex } from './parts.js';
import type { Part, Session, Settings, TurnState } from './state.js';

/** `n` is the entry at which it happens, and `turn` is a turn's `n`. */
export type SessionAction = { n: number } & (
  | { type: 'settings'; settings: Settings }
  | { type: 'prompt'; name: string; prompt: readonly unknown[] }
  | { type: 'accepted'; turn: number; messageId: string | undefined }
  | { type: 'cancel'; turns: readonly number[] }
  | { type: 'end'; turn: number; outcome: Partial<TurnState> }
  /** In a history, `name` is that of its turn. */
  | { type: 'update'; update: JsonObject; name: string | undefined }
  | { type: 'permission'; toolCallId: string | undefined; title: string | undefined }
  | { type: 'permitted'; request: number; outcome: string }
  | { type: 'load' }
  | { type: 'loaded'; succeeded: boolean }
);

type SettingUpdate = (update: JsonObject, settings: Settings) => Settings;

const otherPlans = (settings: Settings, planId: unknown): JsonObject[] =>
  objectsOf(settings.plan).filter((plan) => plan.planId !== undefined && plan.planId !== planId);

const SETTING_UPDATES = new Map<unknown, SettingUpdate>([
  ['available_commands_update', (update) => ({ commands: update.availableCommands })],
  ['current_mode_update', (update) => ({ mode: stringOf(update.currentModeId) })],
  ['config_option_update', (update) => configSettings(update.configOptions)],
  ['session_info_update', (update) => ('title' in update ? { title: stringOf(update.title) } : {})],
  ['usage_update', ({ used, size, cost }) => ({ usage: { used, size, cost } })],
  ['plan', (update) => ({ plan: update.entries })],
  ['plan_update', ({ plan }, settings) => ({ plan: [...otherPlans(settings, objectOf(plan).planId), plan] })],
  ['plan_removed', ({ planId }, settings) => ({ plan: otherPlans(settings, planId) })],
]);

/** Shown in the turn as they came. */
const NOTES = new Set<unknown>([
  'notice',
  'compaction_update',
  'subagent_update',
  'session_message',
  'terminal_update',
]);
/** Known, and with no bearing on the state that we keep. */
const IGNORED = new Set<unknown>([
  'state_update',
  'replay_complete',
  'compaction_summary_chunk',
  'session_message_chunk',
  'terminal_output_chunk',
  'prompt_suggestions_update',
  'cursor_update',
]);

export function isKnownUpdate(update: JsonObject): boolean {
  const kind = update.sessionUpdate;
  return isTurnContent(update) || SETTING_UPDATES.has(kind) || NOTES.has(kind) || IGNORED.has(kind);
}

/** Whether an update shows in a turn, as against changing a setting or nothing. */
export function isPartOfTurn({ sessionUpdate }: JsonObject): boolean {
  return !SETTING_UPDATES.has(sessionUpdate) && !IGNORED.has(sessionUpdate);
}

/** An agent may report its mode as one of its config options. */
export function configSettings(configOptions: unknown): Settings {
  if (!Array.isArray(configOptions)) return {};
  const mode = stringOf(objectsOf(configOptions).find(({ category }) => category === 'mode')?.currentValue);
  return mode === undefined ? { configOptions } : { configOptions, mode };
}

export function reduceSession(session: Session, action: SessionAction): Session {
  const { running } = session;
  switch (action.type) {
    case 'settings':
      return { ...session, settings: { ...session.settings, ...action.settings } };
    case 'prompt': {
      const turn: TurnState = { n: action.n, name: action.name, prompt: action.prompt, status: 'running', parts: [] };
      if (running.length > 0) turn.overlaps = running.map(({ n }) => n);
      const earlier = running.map((other) => ({ ...other, overlaps: [...(other.overlaps ?? []), action.n] }));
      return { ...session, running: [...earlier, turn] };
    }
    case 'accepted':
      return changeRunning(session, [action.turn], (turn) => ({ ...turn, messageId: action.messageId }));
    case 'cancel':
      return changeRunning(session, action.turns, (turn) => ({ ...turn, cancelledAt: turn.cancelledAt ?? action.n }));
    case 'end': {
      const ending = running.filter(({ n }) => n === action.turn);
      if (ending.length === 0) return session;
      const ended = [...session.ended, ...ending.map((turn) => ({ ...turn, ...action.outcome }))];
      return { ...session, ended, running: running.filter((turn) => !ending.includes(turn)) };
    }
    case 'update':
      return applyUpdate(session, action.n, action.update, action.name);
    case 'permission': {
      const { n, toolCallId, title } = action;
      return addParts(session, n, toolCallId, (parts) => [...parts, { kind: 'permission', n, toolCallId, title }]);
    }
    case 'permitted':
      return answerPermission(session, action.request, action.outcome);
    case 'load': {
      const { ended: earlier, unowned: earlierUnowned } = session;
      return {
        ...session,
        ended: [],
        unowned: [],
        loading: { earlier, earlierUnowned, ...session.loading, n: action.n, current: undefined },
      };
    }
    case 'loaded': {
      const { loading, ...rest } = session;
      if (!loading) return session;
      if (!action.succeeded) return { ...rest, ended: loading.earlier, unowned: loading.earlierUnowned };
      return loading.current ? { ...rest, ended: [...rest.ended, loading.current] } : rest;
    }
  }
}

function changeRunning(session: Session, turns: readonly number[], change: (turn: TurnState) => TurnState): Session {
  return { ...session, running: session.running.map((turn) => (turns.includes(turn.n) ? change(turn) : turn)) };
}

function applyUpdate(session: Session, n: number, update: JsonObject, name: string | undefined): Session {
  const setting = SETTING_UPDATES.get(update.sessionUpdate);
  if (setting) return reduceSession(session, { type: 'settings', n, settings: setting(update, session.settings) });
  if (IGNORED.has(update.sessionUpdate)) return session;
  if (session.loading) return addHistory(session, session.loading, n, update, name);
  if (isUserMessage(update) && repeatsPrompt(session, update)) return session;
  return addParts(session, n, update.toolCallId, (parts) => addUpdate(parts, update));
}

function repeatsPrompt({ running }: Session, { messageId }: JsonObject): boolean {
  return running.some((turn) =>
    turn.messageId === undefined ? turn.parts.length === 0 && turn.prompt.length > 0 : turn.messageId === messageId,
  );
}

/** To the turn that holds the tool call, else to the only running turn. Anything more would be a guess. */
function addParts(
  session: Session,
  n: number,
  toolCallId: unknown,
  add: (parts: readonly Part[]) => readonly Part[],
): Session {
  const { settings, running, ended, unowned, loading } = session;
  // Nearly every frame of a recording comes this way, and a spread of the session was a tenth of `check`.
  if (toolCallId === undefined && running.length === 1) {
    return { settings, ended, running: [{ ...running[0]!, parts: add(running[0]!.parts) }], unowned, loading };
  }
  const holds = ({ parts }: { parts: readonly Part[] }): boolean =>
    toolCallId !== undefined && toolCallIndex(parts, toolCallId) !== -1;
  const withParts = <T extends { parts: readonly Part[] }>(list: readonly T[], index: number): T[] =>
    list.with(index, { ...list.at(index)!, parts: add(list.at(index)!.parts) });

  const holder = running.findIndex(holds);
  if (holder !== -1) return { ...session, running: withParts(running, holder) };
  const last = unowned.at(-1);
  if (last && holds(last) && running.every((turn) => turn.n < last.n))
    return { ...session, unowned: withParts(unowned, -1) };
  if (running.length === 1) return { ...session, running: withParts(running, 0) };
  if (running.length === 0 && ended.length > 0 && holds(ended.at(-1)!))
    return { ...session, ended: withParts(ended, -1) };

  const turns = running.map((turn) => turn.n);
  const continues =
    last && String(last.turns) === String(turns) && (turns.length > 0 || last.n > (ended.at(-1)?.n ?? 0));
  return { ...session, unowned: continues ? withParts(unowned, -1) : [...unowned, { n, turns, parts: add([]) }] };
}

function addHistory(
  session: Session,
  loading: NonNullable<Session['loading']>,
  n: number,
  update: JsonObject,
  name = loading.current?.name ?? '1',
): Session {
  const last = loading.current;
  const turn: TurnState = last?.name === name ? last : { n, name, prompt: [], status: 'loaded', parts: [] };
  const current = isUserMessage(update)
    ? { ...turn, prompt: [...turn.prompt, ...[update.content].flat()], messageId: stringOf(update.messageId) }
    : { ...turn, parts: addUpdate(turn.parts, update) };
  return {
    ...session,
    ended: last && last !== turn ? [...session.ended, last] : session.ended,
    loading: { ...loading, current },
  };
}

function answerPermission(session: Session, request: number, outcome: string): Session {
  const isAsked = (part: Part): boolean => part.kind === 'permission' && part.n === request;
  const answer = <T extends { parts: readonly Part[] }>(list: readonly T[]): readonly T[] | undefined => {
    const index = list.findLastIndex(({ parts }) => parts.some(isAsked));
    const holder = list[index];
    return (
      holder &&
      list.with(index, { ...holder, parts: holder.parts.map((part) => (isAsked(part) ? { ...part, outcome } : part)) })
    );
  };
  const running = answer(session.running);
  if (running) return { ...session, running };
  return {
    ...session,
    ended: answer(session.ended) ?? session.ended,
    unowned: answer(session.unowned) ?? session.unowned,
  };
}

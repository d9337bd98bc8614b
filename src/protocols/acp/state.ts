// An ACP session's state. ACP has no official one; docs/state.md describes ours.
import { List, type OrderedMap } from 'immutable';
import type { JsonObject } from '../../support/json.js';
import { obtain } from '../../support/maps.js';
import type { PartList } from './part-list.js';

export type Part =
  | { kind: 'message' | 'thought' | 'user'; messageId?: string; text: string }
  /** With every member that the agent has sent for it: title, status, content and so on. */
  | { kind: 'tool'; toolCall: JsonObject }
  /** `outcome` is the chosen option's id, `cancelled` or `error`, and absent while the request is open. */
  | { kind: 'permission'; n: number; toolCallId?: string; title?: string; outcome?: string }
  | { kind: 'other'; update: JsonObject };

export interface TurnState {
  /** The entry that began it. */
  n: number;
  /** Its number in the session, as every command gives it. */
  name: string;
  prompt: readonly unknown[];
  /** `loaded` came from a history. `interrupted` lost its agent process. */
  status: 'running' | 'ended' | 'failed' | 'interrupted' | 'loaded';
  parts: readonly Part[];
  /** The prompt's own message id, in version 2 and in histories. */
  messageId?: string;
  /** The entry of the first cancel. */
  cancelledAt?: number;
  /** The turns, by `n`, that were running at the same time. */
  overlaps?: readonly number[];
  stopReason?: string;
  error?: JsonObject;
  usage?: unknown;
}

/** Content that no single turn can claim: `turns` were all open when it came, or none was. */
export interface Unowned {
  n: number;
  turns: readonly number[];
  parts: readonly Part[];
}

/** A terminal that a version 2 agent runs, with every member sent for it. */
export interface TerminalState extends JsonObject {
  output: string;
  /** The bytes, in Latin-1, of a character that the next chunk completes. */
  unfinished?: string;
}

export interface Settings {
  cwd?: string;
  title?: string;
  mode?: string;
  modes?: unknown;
  configOptions?: unknown;
  commands?: unknown;
  plan?: unknown;
  usage?: unknown;
  /** For a subagent: the session that owns it. */
  parent?: string;
  /** The work that the agent last listed as going on outside any turn. */
  background?: readonly JsonObject[];
  /** By id. */
  terminals?: OrderedMap<unknown, TerminalState>;
}

/** A turn, or unowned content, as the reducer holds it. */
export type Held<T> = Omit<T, 'parts'> & { parts: PartList };

/** A history that a load is replaying. */
export interface Loading {
  n: number;
  /** What was there before, in case the load fails. */
  earlier: Session['ended'];
  earlierUnowned: Session['unowned'];
  /** The turn being read. */
  current?: Held<TurnState>;
  /** The history's last turn runs on, so what follows is live. */
  isOver?: boolean;
}

/** What can grow without bound is in persistent collections, so that no change copies it. */
export interface Session {
  settings: Settings;
  ended: List<Held<TurnState>>;
  running: readonly Held<TurnState>[];
  unowned: List<Held<Unowned>>;
  loading?: Loading;
}

/** What `state` shows. */
export interface SessionState extends Omit<Settings, 'terminals'> {
  sessionId: string;
  turns: TurnState[];
  unowned: readonly Unowned[];
  terminals?: TerminalState[];
  loading?: true;
}

export const NEW_SESSION: Session = { settings: {}, ended: List(), running: [], unowned: List() };

/** What has not changed stays the same object from one state to the next, which makes states quick to compare. */
const shownAs = new WeakMap<object, object>();

export function shown<T>(held: Held<T>): T {
  return obtain(shownAs, held, () => ({ ...held, parts: held.parts.toArray() })) as T;
}

export function stateOf(sessionId: string, { settings, ended, running, unowned, loading }: Session): SessionState {
  const turns = [...ended, ...(loading?.current ? [loading.current] : []), ...running].sort((a, b) => a.n - b.n);
  const { terminals, ...rest } = settings;
  return {
    sessionId,
    ...rest,
    ...(terminals && { terminals: [...terminals.values()] }),
    turns: turns.map(shown<TurnState>),
    unowned: Array.from(unowned, shown<Unowned>),
    ...(loading && { loading: true }),
  };
}

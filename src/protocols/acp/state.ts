// An ACP session's state. ACP has no official one; docs/state.md describes ours.
import type { JsonObject } from '../../support/json.js';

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

export interface Settings {
  cwd?: string;
  title?: string;
  mode?: string;
  modes?: unknown;
  configOptions?: unknown;
  commands?: unknown;
  plan?: unknown;
  usage?: unknown;
}

/** The running turns stand apart, so that a chunk does not copy a long history. */
export interface Session {
  settings: Settings;
  ended: readonly TurnState[];
  running: readonly TurnState[];
  unowned: readonly Unowned[];
  /** While a load replays history: what was there before, and the turn being read. */
  loading?: { n: number; earlier: readonly TurnState[]; earlierUnowned: readonly Unowned[]; current?: TurnState };
}

/** What `state` shows. */
export interface SessionState extends Settings {
  sessionId: string;
  turns: TurnState[];
  unowned: readonly Unowned[];
  loading?: true;
}

export const NEW_SESSION: Session = { settings: {}, ended: [], running: [], unowned: [] };

export function stateOf(sessionId: string, { settings, ended, running, unowned, loading }: Session): SessionState {
  const turns = [...ended, ...(loading?.current ? [loading.current] : []), ...running].sort((a, b) => a.n - b.n);
  return { sessionId, ...settings, turns, unowned, ...(loading && { loading: true }) };
}

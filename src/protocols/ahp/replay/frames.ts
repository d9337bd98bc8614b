import { arrayOf, objectOf, objectsOf, stringOf, type JsonObject } from '../../../support/json.js';
import { isResponse, type Message } from '../../../core/message.js';
import { snapshotOf, type Snapshot } from '../frames.js';

const UI_ACTION =
  /^(root\/configChanged|chat\/draftChanged|\w+\/isReadChanged|terminal\/resized|session\/(activeClient\w+|configChanged)|x-vscode-nap\/\w+)$/;

/** An editor sends these as its user types, looks and resizes, so no two runs have the same ones. */
export function isUiDispatch(params: JsonObject): boolean {
  return UI_ACTION.test(stringOf(objectOf(params.action).type) ?? '');
}

/** From any of the four places where snapshots arrive. */
export function snapshotsIn(message: Message): Snapshot[] {
  const holder = isResponse(message) ? message.result : message.params;
  return [holder.snapshot, ...arrayOf(holder.snapshots)].flatMap((value) =>
    value ? (snapshotOf(value, stringOf(holder.channel)) ?? []) : [],
  );
}

/** The chats that a session's snapshot lists, or that an action adds to it. */
export function chatsIn(message: Message): unknown[] {
  const added = objectOf(objectOf(message.params.action).summary).resource;
  return [
    added,
    ...snapshotsIn(message).flatMap(({ state }) => objectsOf(objectOf(state).chats).map(({ resource }) => resource)),
  ];
}

/** Text that the host appends to a part of a turn, or to a terminal. */
export interface Chunk {
  action: JsonObject;
  member: 'content' | 'data';
}

export function chunkIn({ method, params }: Message): Chunk | undefined {
  const action = objectOf(params.action);
  const member = action.type === 'chat/delta' ? 'content' : action.type === 'terminal/data' ? 'data' : undefined;
  const isPlain = method === 'action' && !params.origin && !params.rejectionReason;
  return isPlain && member && typeof action[member] === 'string' ? { action, member } : undefined;
}

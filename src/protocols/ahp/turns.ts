import { arrayOf, objectOf, type JsonObject } from '../../support/json.js';

/** Whether a chat's state shows the turn, running or ended. */
export function hasTurn(chat: JsonObject | undefined, id: unknown): boolean {
  const isIt = (turn: unknown): boolean => objectOf(turn).id === id;
  return id !== undefined && (isIt(chat?.activeTurn) || arrayOf(chat?.turns).findLastIndex(isIt) !== -1);
}

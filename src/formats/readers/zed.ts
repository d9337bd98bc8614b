// What "Copy All Messages" in Zed's ACP log view puts on the clipboard. It has no times.
import type { Draft, FrameBody } from '../../core/entry.js';
import { isObject, objectOf, type JsonObject } from '../../support/json.js';
import { frameText } from './rebuilt.js';
import { badLine, type FileRecord } from './records.js';

/** As Zed, the client, sees them. */
const DIRECTIONS = new Map<unknown, FrameBody['dir']>([
  ['outgoing', 'c2s'],
  ['incoming', 's2c'],
  ['stderr', 'stderr'],
]);

export function isZedMessage(value: unknown): boolean {
  return isObject(value) && '_direction' in value;
}

export function readZedMessage(record: FileRecord): Draft[] {
  const item = objectOf(record.value);
  const dir = DIRECTIONS.get(item._direction);
  if (!dir) throw badLine(record, '"_direction" must be one of incoming, outgoing, stderr');
  if (dir !== 'stderr') return [{ t: 0, conn: 1, dir, line: frameText(messageOf(item, record), record) }];
  if (typeof item.params !== 'string') throw badLine(record, 'a stderr line has its text in "params"');
  return [{ t: 0, conn: 1, dir, line: item.params }];
}

function messageOf({ _type: type, id = null, method, params = null }: JsonObject, record: FileRecord): object {
  if (type === 'response') return { jsonrpc: '2.0', id, [isError(params) ? 'error' : 'result']: params };
  if (type !== 'request' && type !== 'notification') {
    throw badLine(record, '"_type" must be one of request, response, notification');
  }
  if (typeof method !== 'string') throw badLine(record, '"method" must be a string');
  return { jsonrpc: '2.0', id: type === 'request' ? id : undefined, method, params: params ?? undefined };
}

/** Zed writes a result and an error alike, so only the shape tells. */
function isError(params: unknown): boolean {
  const { code, message, data: _data, ...others } = objectOf(params);
  return Number.isInteger(code) && typeof message === 'string' && Object.keys(others).length === 0;
}

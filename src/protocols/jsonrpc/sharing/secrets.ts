// Guesses the streams of a protocol that we do not know, and finds whole messages that travel as strings.
import type { PlacedPiece, SecretsReader } from '../../../core/parts/sharing.js';
import type { JsonPath } from '../../../support/json-text.js';
import { isObject, type JsonObject } from '../../../support/json.js';

const STREAMED_KEY = /(delta|chunk|text|data|content|output|stdout|stderr|partial_?json|thinking|base64)$/i;
/** An id that is new in each event, such as `eventId`, would give each piece a stream of its own. */
const STREAM_ID = /(session|thread|turn|item|call|message|part|process|terminal|connection)_?id$|^(channel|stream)$/i;
const BASE64 = /^[A-Za-z\d+/]+={0,2}$/;
const MESSAGE = /^\s*\{\s*"(jsonrpc|id|method)"/;
const DEEPEST = 4;
/** In the Language Server Protocol, `token` names a progress report. */
const PROGRESS = /^\$\/progress$|\/workDoneProgress\//;

export function secrets(): SecretsReader {
  return ({ kind, method, params }) => {
    if (method === undefined) return undefined;
    if (PROGRESS.test(method)) return { harmlessKeys: ['token'] };
    const pieces = guessedPieces(params, ['params'], method, '');
    return { pieces: kind === 'notification' ? pieces : pieces.filter(({ ofMessage }) => ofMessage) };
  };
}

export function guessedPieces(object: JsonObject, at: JsonPath, name: string, outerIds: string): PlacedPiece[] {
  const pieces: PlacedPiece[] = [];
  let ids = outerIds;
  for (const key in object) {
    if (typeof object[key] !== 'object' && STREAM_ID.test(key)) ids += ` ${object[key] as string}`;
  }
  for (const key in object) {
    const text = object[key];
    if (isObject(text) && at.length < DEEPEST) {
      for (const piece of guessedPieces(text, [...at, key], name, ids)) pieces.push(piece);
    }
    if (typeof text !== 'string') continue;
    const isMessage = MESSAGE.test(text);
    if (!isMessage && !STREAMED_KEY.test(key)) continue;
    const path = [...at, key];
    const stream = `${name} ${path.join()}${ids}`;
    if (isMessage) pieces.push({ path, stream, text, ofMessage: true, isLast: true, relayed: ids });
    else if (/base64$/i.test(key)) pieces.push({ path, stream, text, isBase64: true });
    else {
      pieces.push({ path, stream, text });
      const mayBeBase64 = /^(chunk|data)$/.test(key) && text.length % 4 === 0 && BASE64.test(text);
      if (mayBeBase64) pieces.push({ path, stream: `${stream} base64`, text, isBase64: true });
    }
  }
  return pieces;
}

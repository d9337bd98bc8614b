// Finds credentials by their place in a message that comes in pieces. Each piece is stored before the next is seen.
import { DEPTH_LIMIT } from '../../protocols/jsonrpc/message.js';
import { rewriteTokens, type JsonPath } from '../../support/json-text.js';
import { parseJson } from '../../support/json.js';
import { memberRedactor, REDACTED, type OnSecret } from './places.js';

/** Enough to reach back from a value to the name or the flag before it. */
const CONTEXT_TOKENS = 5;
const CONTEXT_TOKEN_CHARS = 4096;

interface Token {
  start: number;
  end: number;
  path: JsonPath;
  isKey: boolean;
}

export class SplitMessage {
  /** The end of the text so far, behind brackets and keys that put it in the same place. */
  #context = '';
  #endedInSecret = false;

  redact(piece: string, onSecret: OnSecret): string {
    const text = this.#context + piece;
    const offset = this.#context.length;
    const recent: Token[] = [];
    let output = '';
    let copied = offset;
    let end = 0;
    let isWhole = true;
    let endsInSecret = false;
    // The start of a value is no secret to look for: "https://" would take every URL with it.
    const visit = memberRedactor((value, certain) => isWhole && onSecret(value, certain));

    rewriteTokens(text, (token, path, isKey) => {
      const start = text.indexOf(token, end);
      end = start + token.length;
      isWhole = end < text.length || (token.startsWith('"') && parseJson(token) !== undefined);
      if (recent.push({ start, end, path: path.slice(-DEPTH_LIMIT), isKey }) > CONTEXT_TOKENS) recent.shift();

      const redacted = visit(token, path, isKey);
      if (redacted === undefined || end <= offset) return undefined;
      const isString = token.startsWith('"');
      // The quotes stay, and so does the start of a value that only has a secret further on.
      const from = start + (isString ? Math.min(commonLength(token, redacted), redacted.indexOf(REDACTED)) : 0);
      const mark = isString ? REDACTED : redacted;
      output += text.slice(copied, Math.max(from, offset)) + (from < offset && this.#endedInSecret ? '' : mark);
      copied = isWhole && isString ? end - 1 : end;
      endsInSecret = !isWhole;
      return undefined;
    });

    if (piece !== '') this.#endedInSecret = endsInSecret;
    this.#context = contextOf(text, recent);
    return output + text.slice(copied);
  }
}

function commonLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function contextOf(text: string, tokens: readonly Token[]): string {
  const [first] = tokens;
  if (!first) return text.slice(-CONTEXT_TOKEN_CHARS);
  const opening = first.path.map((place, level) => {
    if (typeof place === 'number') return '[';
    return first.isKey && level === first.path.length - 1 ? '{' : `{${JSON.stringify(place.slice(0, 100))}:`;
  });
  const rest = tokens.map(
    ({ start, end }, index) => shortened(text.slice(start, end)) + text.slice(end, tokens[index + 1]?.start),
  );
  return opening.join('') + rest.join('');
}

/** A long string keeps its end, from a point that is not inside an escape. */
function shortened(token: string): string {
  if (token.length <= CONTEXT_TOKEN_CHARS || !token.startsWith('"')) return token;
  const tail = token.slice(-CONTEXT_TOKEN_CHARS);
  const start = tail.search(/[^\\"]/);
  return start === -1 ? token : `"${tail.slice(start)}`;
}

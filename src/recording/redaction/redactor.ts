// Takes the credentials out of entries before they are stored.
import { isSignIn, streamPieceOf } from '../../protocols/index.js';
import { parseFrame, type Parsed } from '../../protocols/jsonrpc/message.js';
import type { StreamPiece } from '../../protocols/protocol.js';
import { rewriteTokens, tokenText } from '../../support/json-text.js';
import { obtain } from '../../support/maps.js';
import { bytesOf, contentOf, type Draft, type FrameBody, type OpenBody } from '../entry.js';
import { KnownSecrets } from './echoes.js';
import {
  isSecretName,
  MAY_HOLD_SECRETS,
  REDACTED,
  redactArgument,
  redactMembers,
  redactUrls,
  type OnSecret,
} from './places.js';

export interface ParsedDraft {
  draft: Draft;
  /** The frame, parsed here so that the decoder need not do it again. */
  parsed?: Parsed;
}

type FrameDraft = Draft & FrameBody;

/** How much of a message that comes in pieces is kept to find the credentials in it. */
const PIECES_LIMIT = 1024 * 1024;

export class Redactor {
  readonly #known = new KnownSecrets();
  readonly #learn: OnSecret = (value, certain) => this.#known.learn(value, certain);
  /** By connection, then by stream. */
  readonly #carries = new Map<number, Map<string, string>>();
  readonly #pieces = new Map<number, Map<string, string>>();

  /** The whole batch is searched before any of it is changed, since an echo can be recorded ahead of its source. */
  redact(drafts: readonly Draft[]): ParsedDraft[] {
    const found = drafts.map((draft) => (draft.dir ? this.#redactPlaces(draft) : this.#redactEvent(draft)));
    if (this.#known.isEmpty) return found;
    return found.map((item) =>
      item.draft.dir ? this.#redactEchoes(item.draft, item.parsed) : this.#redactEvent(item.draft),
    );
  }

  #redactEvent(draft: Draft): ParsedDraft {
    if (draft.event === 'close') for (const streams of [this.#carries, this.#pieces]) streams.delete(draft.conn);
    const event = draft.event === 'open' ? { ...draft, ...this.#redactOpen(draft) } : draft;
    const text = redactMembers(JSON.stringify({ ...event, headers: undefined }), false, this.#learn);
    const headers = 'headers' in event && this.#known.removeFromJson(JSON.stringify(event.headers));
    const redacted = JSON.parse(this.#known.removeFromJson(text)) as object;
    return { draft: { ...event, ...redacted, ...(headers && { headers: JSON.parse(headers) as object }) } as Draft };
  }

  #redactOpen({ headers, command }: OpenBody): Partial<OpenBody> {
    const header = ([name, value]: [string, string]): [string, string] => {
      if (!isSecretName(name)) return [name, redactUrls(String(value), this.#learn)];
      this.#learn(String(value), true);
      if (/cookie/i.test(name)) for (const [, part] of String(value).matchAll(/=([^;]+)/g)) this.#learn(part!, false);
      return [name, REDACTED];
    };
    const argument = (word: string, index: number): string =>
      redactArgument(String(word), command![index - 1], this.#learn);
    return {
      ...(headers && { headers: Object.fromEntries(Object.entries(headers).map(header)) }),
      ...(Array.isArray(command) && { command: command.map(argument) }),
    };
  }

  #redactPlaces(frame: FrameDraft): ParsedDraft {
    const parsed = frame.dir === 'stderr' ? undefined : parseFrame(frame.line);
    const signsIn = parsed?.kind === 'invalid' || !parsed ? /"method"\s*:\s*"auth/.test(frame.line) : isSignIn(parsed);
    const piece = parsed?.kind === 'notification' ? streamPieceOf(parsed) : undefined;
    if (piece?.ofMessage) this.#searchPieces(frame, piece);
    if (!signsIn && !MAY_HOLD_SECRETS.test(frame.line)) return { draft: frame, parsed };
    return edit(frame, parsed, (text) => {
      const redacted = redactMembers(text, signsIn, this.#learn);
      return !parsed || parsed.kind === 'invalid' ? redactUrls(redacted, this.#learn) : redacted;
    });
  }

  #searchPieces(frame: FrameDraft, piece: StreamPiece): void {
    const streams = obtain(this.#pieces, frame.conn, () => new Map<string, string>());
    const key = frame.dir + piece.stream;
    const text = (streams.get(key) ?? '') + piece.text;
    const isDue = piece.isLast || text.length > PIECES_LIMIT;
    if (isDue && MAY_HOLD_SECRETS.test(text)) redactMembers(text, false, this.#learn);
    if (isDue) streams.delete(key);
    else streams.set(key, text);
  }

  #redactEchoes(frame: FrameDraft, parsed: Parsed | undefined): ParsedDraft {
    const piece = parsed?.kind === 'notification' ? streamPieceOf(parsed) : undefined;
    return edit(frame, parsed, (text) => {
      if (!parsed || parsed.kind === 'invalid') return this.#known.removeFromText(this.#known.removeFromJson(text));
      return this.#known.removeFromJson(piece ? this.#redactPiece(frame, text, piece) : text);
    });
  }

  #redactPiece(frame: FrameDraft, text: string, piece: StreamPiece): string {
    const carries = obtain(this.#carries, frame.conn, () => new Map<string, string>());
    const key = frame.dir + piece.stream;
    const result = this.#known.removeFromStream(carries.get(key) ?? '', piece.text);
    carries.set(key, result.carry);
    if (result.piece === piece.text) return text;
    return rewriteTokens(text, (token, _path, isKey) =>
      !isKey && tokenText(token) === piece.text ? JSON.stringify(result.piece) : undefined,
    );
  }
}

/** Bytes that are not UTF-8 are edited one character to a byte, so that the rest of them stay exact. */
function edit(frame: FrameDraft, parsed: Parsed | undefined, change: (text: string) => string): ParsedDraft {
  const before = frame.base64 === undefined ? frame.line : bytesOf(frame).toString('latin1');
  const after = change(before);
  if (after === before) return { draft: frame, parsed };
  const { base64, ...rest } = frame;
  const content = base64 === undefined ? { line: after } : contentOf(Buffer.from(after, 'latin1'));
  const draft = { ...rest, ...content, chars: frame.chars ?? frame.line.length };
  return { draft, parsed: parsed && parseFrame(draft.line) };
}

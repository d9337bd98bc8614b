// Takes the credentials out of entries before they are stored.
import { isSignIn, PROTOCOLS, streamPieceOf } from '../../protocols/index.js';
import { parseFrame, type Parsed, type Request } from '../../protocols/jsonrpc/message.js';
import type { StreamPiece } from '../../protocols/protocol.js';
import { rewriteTokens, tokenText } from '../../support/json-text.js';
import { obtain } from '../../support/maps.js';
import { bytesOf, contentOf, type Draft, type FrameBody, type OpenBody } from '../entry.js';
import { KnownSecrets } from './echoes.js';
import {
  isSecretName,
  learnCookies,
  MAY_HOLD_SECRETS,
  REDACTED,
  redactArgument,
  redactMembers,
  redactSubprotocols,
  redactUrls,
  type OnSecret,
} from './places.js';
import { SplitMessage } from './split-message.js';

export interface ParsedDraft {
  draft: Draft;
  /** The frame, parsed here so that the decoder need not do it again. */
  parsed?: Parsed;
}

type FrameDraft = Draft & FrameBody;

export class Redactor {
  readonly #known = new KnownSecrets();
  readonly #learn: OnSecret = (value, certain) => this.#known.learn(value, certain);
  /** By connection, then by stream. */
  readonly #carries = new Map<number, Map<string, string>>();
  readonly #pieces = new Map<number, Map<string, SplitMessage>>();
  /** A batch that could not be stored comes again, and its pieces must not count twice. */
  readonly #piecesSeen = new WeakMap<Draft, string>();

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
    const reason = 'reason' in event && event.reason ? redactUrls(event.reason, this.#learn) : undefined;
    const text = redactMembers(
      JSON.stringify({ ...event, ...(reason && { reason }), headers: undefined }),
      this.#learn,
    );
    const headers = 'headers' in event && this.#known.removeFromJson(JSON.stringify(event.headers));
    const redacted = JSON.parse(this.#known.removeFromJson(text)) as object;
    return { draft: { ...event, ...redacted, ...(headers && { headers: JSON.parse(headers) as object }) } as Draft };
  }

  #redactOpen({ headers, command, subprotocol }: OpenBody): Partial<OpenBody> {
    const header = ([name, value]: [string, string]): [string, string] => {
      if (/^sec-websocket-protocol$/i.test(name)) return [name, redactSubprotocols(String(value), this.#learn)];
      if (!isSecretName(name)) return [name, redactUrls(String(value), this.#learn)];
      this.#learn(String(value), true);
      if (/cookie/i.test(name)) learnCookies(String(value), this.#learn);
      return [name, REDACTED];
    };
    const argument = (word: string, index: number): string =>
      redactArgument(String(word), command![index - 1], this.#learn);
    return {
      ...(headers && { headers: Object.fromEntries(Object.entries(headers).map(header)) }),
      ...(subprotocol && { subprotocol: redactSubprotocols(subprotocol, this.#learn) }),
      ...(Array.isArray(command) && { command: command.map(argument) }),
    };
  }

  #redactPlaces(frame: FrameDraft): ParsedDraft {
    const parsed = frame.dir === 'stderr' ? undefined : parseFrame(frame.line);
    if (!parsed || parsed.kind === 'invalid') return this.#redactNoise(frame, parsed);
    const piece = parsed.kind === 'notification' ? streamPieceOf(parsed) : undefined;
    if (piece?.ofMessage) return this.#redactSplit(frame, parsed, piece);
    const isSecretKey = parsed.kind === 'request' ? secretKeysOf(parsed) : undefined;
    if (!isSecretKey && !MAY_HOLD_SECRETS.test(frame.line)) return { draft: frame, parsed };
    return edit(frame, parsed, (text) => redactMembers(text, this.#learn, isSecretKey));
  }

  /** Stderr and broken frames, which can quote a message. */
  #redactNoise(frame: FrameDraft, parsed: Parsed | undefined): ParsedDraft {
    const isSecretKey = /"method"\s*:\s*"auth/.test(frame.line) ? isSecretName : undefined;
    if (!isSecretKey && !frame.line.includes('://') && !MAY_HOLD_SECRETS.test(frame.line))
      return { draft: frame, parsed };
    return edit(frame, parsed, (text) => redactUrls(redactMembers(text, this.#learn, isSecretKey), this.#learn));
  }

  #redactSplit(frame: FrameDraft, parsed: Parsed, piece: StreamPiece): ParsedDraft {
    const text = this.#piecesSeen.get(frame) ?? this.#nextPiece(frame, piece);
    this.#piecesSeen.set(frame, text);
    return edit(frame, parsed, (line) => withPiece(line, piece, text));
  }

  #nextPiece({ conn, dir }: FrameDraft, piece: StreamPiece): string {
    const messages = obtain(this.#pieces, conn, () => new Map<string, SplitMessage>());
    const message = obtain(messages, dir + piece.stream, () => new SplitMessage());
    if (piece.isLast) messages.delete(dir + piece.stream);
    return message.redact(piece.text, this.#learn);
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
    return withPiece(text, piece, result.piece);
  }
}

function secretKeysOf(request: Request): ((key: string) => boolean) | undefined {
  if (isSignIn(request)) return isSecretName;
  const secret = PROTOCOLS.map(({ sharing }) => sharing.secretParams?.get(request.method)).find(Boolean);
  return secret === undefined ? undefined : (key) => key === secret;
}

function withPiece(line: string, piece: StreamPiece, text: string): string {
  if (text === piece.text) return line;
  return rewriteTokens(line, (token, _path, isKey) =>
    !isKey && tokenText(token) === piece.text ? JSON.stringify(text) : undefined,
  );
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

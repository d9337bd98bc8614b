// Finds runs of chunks: frames that equal the one before them but for their streamed text and their `serverSeq`.
// A flood is nearly all such runs, and their frames need not be parsed one by one to be searched and stored.
import { isPlainFrame, type Draft } from '../../core/entry.js';
import type { PlacedPiece } from '../../core/parts/sharing.js';
import { JsonTemplate, type PlacedToken } from '../../support/json-template.js';
import { isSamePath, rewriteTokens } from '../../support/json-text.js';
import { parseJson } from '../../support/json.js';
import { mayHoldSecrets } from './places.js';

/** A template costs about as much as two frames do. */
const SHORTEST_RUN = 3;
/** After each try in vain, twice as many chunks go by untried, up to this many. */
const LONGEST_PAUSE = 256;

export interface ChunkRun {
  /** That of the frame before the run. Those of the run differ from it only in their text. */
  piece: PlacedPiece;
  /** What the frames share. No credential stands in it by its place. */
  shared: string;
  lines: string[];
  /** Each frame's text as it is written, and as it reads. None is empty. */
  tokens: string[];
  texts: string[];
  /** They rise. The list is empty if the frames have none. */
  serverSeqs: number[];
}

export class ChunkRunFinder {
  #pause = 0;
  #untried = 0;

  /** The run that follows `drafts[index]`, a frame whose only piece is `piece`. */
  after(drafts: readonly Draft[], index: number, piece: PlacedPiece): ChunkRun | undefined {
    if (!piece.chunk || index + SHORTEST_RUN >= drafts.length || this.#untried-- > 0) return undefined;
    const run = runAfter(drafts, index, piece);
    this.#untried = this.#pause = run ? 0 : Math.min(2 * this.#pause + 1, LONGEST_PAUSE);
    return run;
  }
}

function runAfter(drafts: readonly Draft[], index: number, piece: PlacedPiece): ChunkRun | undefined {
  const first = drafts[index]!;
  if (!isPlainFrame(first)) return undefined;
  const [text, ...otherTexts] = tokensAt(first.line, piece.path);
  const [counter, ...otherCounters] = piece.chunk?.serverSeq ? tokensAt(first.line, piece.chunk.serverSeq) : [];
  // Of a key that comes twice, only the last value counts.
  if (!text || otherTexts.length + otherCounters.length > 0) return undefined;
  const varying = counter ? [text, counter].sort((a, b) => a.at - b.at) : [text];
  const template = new JsonTemplate(first.line, varying);
  const shared = template.fixed.join('""');
  if (mayHoldSecrets(shared)) return undefined;

  const matched: string[] = [];
  const lines = linesLike(template, drafts, index, matched);
  const column = (token: PlacedToken): string[] => every(matched, varying.length, varying.indexOf(token), lines.length);
  const tokens = column(text);
  const texts = parseJson(`[${tokens.join()}]`) as string[] | undefined;
  const serverSeqs = counter ? (parseJson(`[${column(counter).join()}]`) as unknown[] | undefined) : [];
  if (lines.length < SHORTEST_RUN || !texts || texts.includes('')) return undefined;
  return serverSeqs && rise(serverSeqs, Number(counter?.token))
    ? { piece, shared, lines, tokens, texts, serverSeqs }
    : undefined;
}

// The loops below are functions of their own because V8 then compiles them in a fraction of the time, while the flood is on.

/** Those that follow `drafts[index]` on its connection and fit the template. It adds their varying tokens to `tokens`. */
function linesLike(template: JsonTemplate, drafts: readonly Draft[], index: number, tokens: string[]): string[] {
  const { conn, dir } = drafts[index]!;
  const lines: string[] = [];
  for (let at = index + 1; at < drafts.length; at++) {
    const draft = drafts[at]!;
    if (draft.conn !== conn || draft.dir !== dir || !isPlainFrame(draft) || !template.match(draft.line, tokens)) break;
    lines.push(draft.line);
  }
  return lines;
}

function every(items: readonly string[], step: number, first: number, count: number): string[] {
  const chosen: string[] = [];
  for (let index = 0; index < count; index++) chosen.push(items[first + index * step]!);
  return chosen;
}

function rise(values: readonly unknown[], before: number): values is number[] {
  return values.every((value, index) => typeof value === 'number' && value > ((values[index - 1] as number) ?? before));
}

function tokensAt(json: string, wanted: PlacedPiece['path']): PlacedToken[] {
  const found: PlacedToken[] = [];
  rewriteTokens(
    json,
    (token, path, isKey, at) => void (!isKey && isSamePath(path, wanted) && found.push({ token, at })),
  );
  return found;
}

// Finds runs of chunks: frames that equal the one before them but for their streamed text and their `serverSeq`.
// A flood is nearly all such runs, and their frames need not be parsed one by one to be searched and stored.
import { isPlainFrame, type Draft, type FrameBody } from '../../core/entry.js';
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
  const first = drafts[index] as Draft & FrameBody;
  const [texts, counters] = [piece.path, piece.chunk?.serverSeq].map((path) =>
    path ? tokensAt(first.line, path) : [],
  );
  // A key that comes twice would make one of its values a stranger to the stream.
  if (!isPlainFrame(first) || texts!.length !== 1 || counters!.length > 1) return undefined;
  const [text, counter] = [texts![0]!, counters![0]];
  const varying = [text, ...counters!].sort((a, b) => a.at - b.at);
  const template = new JsonTemplate(first.line, varying);
  const shared = template.fixed.join('""');
  if (mayHoldSecrets(shared)) return undefined;

  const run = { piece, shared, lines: [] as string[], tokens: [] as string[], serverSeqs: [] as number[] };
  const textIndex = varying.indexOf(text);
  let lastSeq = Number(counter?.token);
  for (let at = index + 1; at < drafts.length; at++) {
    const draft = drafts[at]!;
    if (draft.conn !== first.conn || draft.dir !== first.dir || !isPlainFrame(draft)) break;
    const tokens = template.match(draft.line);
    if (!tokens || tokens[textIndex] === '""') break;
    if (counter) {
      const written = tokens[1 - textIndex]!;
      const serverSeq = Number(written);
      if (!(serverSeq > lastSeq) || !/^[1-9]\d{0,14}$/.test(written)) break;
      run.serverSeqs.push((lastSeq = serverSeq));
    }
    run.lines.push(draft.line);
    run.tokens.push(tokens[textIndex]!);
  }
  const parsed = run.lines.length < SHORTEST_RUN ? undefined : parseJson(`[${run.tokens.join()}]`);
  return parsed === undefined ? undefined : { ...run, texts: parsed as string[] };
}

function tokensAt(json: string, wanted: PlacedPiece['path']): PlacedToken[] {
  const found: PlacedToken[] = [];
  rewriteTokens(
    json,
    (token, path, isKey, at) => void (!isKey && isSamePath(path, wanted) && found.push({ token, at })),
  );
  return found;
}

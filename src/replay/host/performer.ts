// Carries out one beat: sends it with the live run's ids, holds it back, or ends the connection.

import { isResponse, requestsNamedIn } from '../../core/message.js';
import type { HostModel } from '../../core/parts/replay.js';
import { bytesOf, type CloseBody, type FrameEntry } from '../../core/entry.js';
import { obtain } from '../../support/maps.js';
import type { Ending } from '../../wire/link.js';
import type { IdMap } from '../../core/ids.js';
import type { Commands } from '../player.js';
import type { Beat } from './beats.js';
import type { Caller } from './casting.js';
import type { Matcher } from './matcher.js';
import type { Cue, Script } from './script.js';
import type { Track } from './track.js';

export interface Props {
  script: Script;
  ids: IdMap;
  matcher: Matcher;
  model: HostModel;
  allowSideEffects: boolean;
  output: Pick<Commands, 'send' | 'tell'> & {
    stderr(conn: number, data: Buffer): void;
    hangUp(conn: number, ending: Ending): void;
  };
}

export class Performer {
  /** The answers that were played, and that may be asked for again. */
  readonly answers = new Map<Cue, string>();

  constructor(private readonly props: Props) {}

  /** False if it was held back. `caller` is absent while the track's client is away. */
  perform(track: Track, caller: Caller | undefined, beat: Beat): boolean {
    const { entry } = beat.step;
    if (entry.dir === 's2c' && this.#holdBack(track, beat, entry)) return false;
    if (beat.spoken) this.#sendMessage(track, caller, beat);
    else if (track.conn !== undefined && entry.dir) this.#sendBytes(track.conn, entry);
    else if (track.conn !== undefined && entry.event === 'close') this.#close(track.conn, caller, entry);
    return true;
  }

  #sendMessage(
    { conn, ledger, lane }: Track,
    caller: Caller | undefined,
    { step, spoken, answers, isLate = false }: Beat,
  ): void {
    const { ids, matcher, model, script } = this.props;
    const asked = step.request && answers;
    if (asked) {
      // What the host hands out is what the client must use.
      const handedOut = script.protocol.replay.particulars(spoken!.message, step.facts.method).ids;
      ids.learn({ ids: handedOut }, { ids: handedOut?.map((id) => id && ids.value(id)) });
    }
    const text = ids.text(spoken!.text);
    const { message } = spoken!;
    const channel = step.facts.channel && ids.value(step.facts.channel);
    const standing = asked && ledger.standingOf(asked);
    const liveRequest = standing?.is === 'given' && standing.conn === conn ? standing.request : undefined;
    if (asked && asked.weight !== 'ordered' && asked.weight !== 'chore') this.answers.set(asked, text);
    if (message.kind === 'request' && caller) obtain(caller.asked, message.id, () => []).push(step.entry.n);
    model.play({
      step,
      text,
      message,
      channel,
      lane: lane.number,
      conn,
      recordedRequest: asked && matcher.inLiveTerms(asked, ledger),
      liveRequest,
      isLate,
    });
  }

  #sendBytes(conn: number, entry: FrameEntry): void {
    const { ids, output } = this.props;
    if (entry.dir === 'stderr')
      return output.stderr(conn, Buffer.concat([bytesOf(entry), Buffer.from(entry.unterminated ? '' : '\n')]));
    const data = entry.base64 === undefined ? Buffer.from(ids.text(entry.line)) : bytesOf(entry);
    output.send(conn, { data, binary: entry.binary, shape: entry.unterminated && 'unterminated', n: entry.n });
  }

  #close(conn: number, caller: Caller | undefined, { by, code, reason, signal }: CloseBody): void {
    if (by !== 'client') this.props.output.hangUp(conn, { code, reason, signal });
    else if (caller?.hasEndedInput) this.props.output.hangUp(conn, { code: signal ? 0 : code, wasAsked: true });
  }

  /** Keeps from the editor whatever is not known to be harmless, and does without its answer. */
  #holdBack({ ledger }: Track, { spoken }: Beat, { n, line }: FrameEntry): boolean {
    const { allowSideEffects, script, output } = this.props;
    if (allowSideEffects) return false;
    const { isHarmless } = script.protocol.replay;
    const harmful = (spoken ? [spoken.message] : requestsNamedIn(line)).find(
      (message) => !isResponse(message) && !isHarmless(message),
    );
    if (!harmful) return false;
    const answer = script.byRequest.get(n);
    if (answer) ledger.settle(answer, { is: 'waived' });
    const then = answer ? ', and carried on with the recorded answer' : '';
    output.tell(`held back entry ${n}, ${harmful.method}${then}; --allow-side-effects sends it`);
    return true;
  }
}

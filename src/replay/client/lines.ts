// The fake client's connections: it opens them, speaks on them with live ids, and takes them up again after a cut.
import { Decoder } from '../../protocols/decoder.js';
import { isResponse, withId, type Message, type RpcId } from '../../core/message.js';
import type { Step } from '../../core/protocol.js';
import type { ClientModel, ReplayRules } from '../../core/parts/replay.js';
import { bytesOf } from '../../core/entry.js';
import { withMember } from '../../support/json-text.js';
import type { Ending, Frame } from '../../wire/link.js';
import type { IdMap } from '../../core/ids.js';
import type { Commands } from '../player.js';
import type { Move } from './part.js';
import type { Screen } from './screen.js';

export interface LineCommands extends Pick<Commands, 'send' | 'close'> {
  /** Answered by `opened`. */
  open(conn: number, subprotocol: string | undefined): void;
  endInput(conn: number): void;
}

/** A recorded connection, and the live one that stands for it. */
export interface Line {
  recorded: number;
  conn: number;
  status: 'opening' | 'open' | 'recovering' | 'gone';
  subprotocol?: string;
  client?: string;
  /** Our requests that are not answered yet, by live id. */
  asked: Map<RpcId, Move>;
  recoveries: number;
}

const ID_OFFSET = 1000;
const MOST_RECOVERIES = 20;

export class Lines {
  /** By recorded connection. */
  readonly all = new Map<number, Line>();
  readonly #decoder = new Decoder();
  #conns = 0;
  #entries = 0;

  constructor(
    private readonly rules: ReplayRules,
    private readonly ids: IdMap,
    private readonly model: ClientModel,
    private readonly screen: Screen,
    private readonly commands: LineCommands,
  ) {}

  get areSettled(): boolean {
    return [...this.all.values()].every(({ status }) => status === 'open' || status === 'gone');
  }

  isGone(recorded: number): boolean {
    return this.all.get(recorded)?.status === 'gone';
  }

  at(conn: number): Line | undefined {
    for (const line of this.all.values()) if (line.conn === conn) return line;
    return undefined;
  }

  /** Opens a connection that stands for no recorded one. */
  openAside(): number {
    this.commands.open(++this.#conns, undefined);
    return this.#conns;
  }

  /** Returns the frame as it was sent, if the move is one and it was. */
  make(move: Move): Step | undefined {
    const { entry } = move.step;
    if (entry.event === 'open') {
      const line: Line = {
        recorded: entry.conn,
        conn: 0,
        status: 'opening',
        subprotocol: entry.subprotocol,
        asked: new Map(),
        recoveries: 0,
      };
      this.all.set(entry.conn, line);
      return void this.#open(line);
    }
    const line = this.all.get(entry.conn)!;
    if (line.status === 'gone') return undefined;
    if (entry.event === 'eof') this.commands.endInput(line.conn);
    if (entry.event === 'close')
      this.close(line, {
        code: entry.code,
        signal: entry.by === 'network' || entry.injected ? 'SIGTERM' : entry.by === 'host' ? undefined : entry.signal,
      });
    if (!entry.dir) return undefined;
    if (move.spoken) return this.#say(line, move);
    if (this.screen.pass(entry.line, 'a bad frame') !== entry.line) return undefined;
    return this.send(line.conn, {
      data: bytesOf(entry),
      binary: entry.binary,
      shape: entry.unterminated && 'unterminated',
      n: entry.n,
    });
  }

  send(conn: number, frame: Frame): Step {
    const step = this.decode(conn, 'c2s', frame);
    this.commands.send(conn, frame);
    return step;
  }

  /** The model sees every frame of a line. */
  decode(conn: number, dir: 'c2s' | 's2c', { data }: Frame): Step {
    const step = this.#decoder.decode({ n: ++this.#entries, t: 0, conn, dir, line: data.toString() });
    if (this.at(conn)) for (const watcher of [this.model, this.screen]) watcher.see(step);
    return step;
  }

  /** The move that a message answers. */
  takeAnswered({ asked }: Line, message: Message): Move | undefined {
    if (!isResponse(message)) return undefined;
    const move = asked.get(message.id);
    asked.delete(message.id);
    return move;
  }

  opened(line: Line): void {
    line.status = line.recoveries > 0 ? 'recovering' : 'open';
    const hadHandshake = ![...line.asked.values()].some(
      ({ spoken }) => this.rules.weigh(spoken!.message) === 'opening',
    );
    if (line.recoveries > 0 && hadHandshake && line.client !== undefined) this.model.recover!(line.conn, line.client);
  }

  close(line: Line, ending: Ending): void {
    if (line.status === 'gone') return;
    this.ended(line, false);
    this.commands.close(line.conn, ending);
  }

  ended(line: Line, shouldRecover: boolean): void {
    this.model.see(this.#decoder.decode({ n: ++this.#entries, t: 0, conn: line.conn, event: 'close' }));
    if (shouldRecover && this.model.recover && ++line.recoveries <= MOST_RECOVERIES) this.#open(line);
    else line.status = 'gone';
  }

  /** Once the subscriptions are back, the requests that the cut swallowed are made again. */
  finishRecoveries(): void {
    if (this.model.isRecovering?.()) return;
    for (const line of [...this.all.values()].filter(({ status }) => status === 'recovering')) {
      line.status = 'open';
      for (const move of Array.from(line.asked.values())) this.#say(line, move);
    }
  }

  #open(line: Line): void {
    Object.assign(line, { conn: ++this.#conns, status: 'opening' });
    this.commands.open(line.conn, line.subprotocol);
  }

  #say(line: Line, move: Move): Step | undefined {
    const { message, step, text: recorded } = move.spoken!;
    const member = this.rules.requestIdMember?.(message);
    let text = this.ids.text(recorded);
    if (message.kind === 'request') text = withId(text, liveId(message.id));
    if (member) text = withMember(text, ['params', member], liveId(message.params[member] as RpcId));
    const fitted = this.model.adapt({ step, message, text }, line.conn);
    const adapted = fitted && this.screen.pass(fitted, step.facts.type ?? message.method!);
    if (adapted === undefined) return undefined;
    if (message.kind === 'request') line.asked.set(liveId(message.id), move);
    const live = this.send(line.conn, {
      data: Buffer.from(adapted),
      binary: step.entry.dir && step.entry.binary,
      n: step.entry.n,
    });
    line.client = live.facts.client;
    return live;
  }
}

/** Other ids than the recorded ones, of the same type. Equal ones stay equal. */
function liveId(recorded: RpcId): RpcId {
  if (typeof recorded === 'number') return recorded + ID_OFFSET;
  return typeof recorded === 'string' ? `${recorded}-live` : recorded;
}

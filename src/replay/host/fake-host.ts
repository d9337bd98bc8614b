// A recording as a host that clients can reach, with a pause button.
import { EventEmitter } from 'node:events';
import type { Row } from '../../core/protocol.js';
import type { ReconnectStyle } from '../../core/parts/replay.js';
import type { Recording } from '../../store/recording.js';
import type { Accepted, UpgradeRequest } from '../../wire/link.js';
import { RECORDED_PACE, type Divergence, type Pace } from '../player.js';
import { Stage } from '../runner.js';
import { HostPlayer } from './player.js';
import { loadScript, type Script } from './script.js';
import { promptsSent, unplayedIn, type Unplayed } from './unplayed.js';

export interface FakeHostOptions {
  pace?: Pace;
  /** How a reconnect that the recording does not have is answered. */
  reconnect?: ReconnectStyle;
  allowSideEffects?: boolean;
  /** Play only the client that has this recorded connection. */
  conn?: number;
  tell(text: string): void;
}

interface Events {
  divergence: [Divergence];
  /** It holds before this recorded entry. */
  paused: [Row];
  played: [Row];
  finished: [];
}

export class FakeHost extends EventEmitter<Events> {
  readonly divergences: Divergence[] = [];
  /** The recorded entry that it holds before. */
  pausedAt: Row | undefined;
  readonly #script: Script;
  readonly #stage: Stage;
  #player: HostPlayer;
  #breakpoint: ((row: Row) => boolean) | undefined;
  #steps = 0;
  #conns = 0;
  #hasFinished = false;

  constructor(
    recording: Recording,
    private readonly options: FakeHostOptions,
  ) {
    super();
    this.#script = loadScript(recording, options.conn);
    this.#player = this.#newPlayer();
    this.#stage = new Stage(
      () => this.#player,
      (text) => this.pausedAt || options.tell(text),
      () => this.#noteEnd(),
    );
  }

  get protocol(): Script['protocol'] {
    return this.#script.protocol;
  }

  get isFinished(): boolean {
    return this.#player.isFinished;
  }

  /** The recorded entry that the replay has got to. */
  get position(): number {
    return Math.max(0, ...this.#player.tracks.map(({ position }) => position.n));
  }

  /** Recorded JSON text, or one id, with the live run's ids. */
  translate(text: string): string {
    return text.startsWith('{') ? this.#player.ids.text(text) : this.#player.ids.value(text);
  }

  waitingFor(): string | undefined {
    return this.#player.waitingFor();
  }

  /** The host's end of a new connection. */
  connect(upgrade?: UpgradeRequest): Accepted {
    const conn = ++this.#conns;
    const link = this.#stage.link(conn);
    const send = link.send.bind(link);
    link.send = (frame) => {
      link.send = send;
      if (this.#player.isSpent && this.#player.isStranger(frame)) this.#rewind();
      return send(frame);
    };
    link.endInput = () => this.#stage.run(() => this.#player.endInput(conn));
    link.entryFor = (frame) => this.#player.cueFor(conn, frame)?.n;
    link.missed = (frame) => this.#stage.run(() => this.#player.missed(conn, frame));
    link.crash = () => this.#crash();
    const recorded = this.#script.lanes.find(
      ({ subprotocol }) => subprotocol !== undefined && upgrade?.subprotocols.includes(subprotocol),
    );
    return { link, subprotocol: recorded?.subprotocol ?? upgrade?.subprotocols[0] };
  }

  /** Holds before the next of the host's entries that matches. If it is holding, it plays on to there. */
  pauseAt(matches: (row: Row) => boolean): void {
    this.#breakpoint = matches;
    this.#release();
  }

  /** Plays the entry that it holds before, and holds before the next. */
  step(): void {
    this.pauseAt(() => true);
  }

  resume(): void {
    this.#breakpoint = undefined;
    this.#release();
  }

  /** `onlyBegun` leaves out the recorded clients that no live one stood for. */
  unplayed(onlyBegun = false): Unplayed {
    return unplayedIn(this.#script, this.#player.tracks, onlyBegun);
  }

  promptsSent(onlyBegun = false): { sent: number; of: number } {
    return promptsSent(this.#script, this.#player.tracks, onlyBegun);
  }

  stop(): void {
    this.#stage.stop();
  }

  #release(): void {
    if (this.pausedAt) this.#steps = 1;
    this.pausedAt = undefined;
    this.#stage.run();
  }

  #mayPlay(row: Row): boolean {
    if (this.#steps > 0) return true;
    if (!this.pausedAt && this.#breakpoint?.(row)) this.emit('paused', (this.pausedAt = row));
    return !this.pausedAt;
  }

  #crash(): void {
    this.#stage.run(() => this.#player.restart());
    // One host serves all of its clients, but each agent process is its own.
    if (!this.protocol.replay.sharesState) return;
    for (const link of Array.from(this.#stage.links.values())) link.close({ injected: true });
  }

  #rewind(): void {
    this.options.tell('a new client has come, so the recording starts again');
    this.#player = this.#newPlayer();
    this.#hasFinished = false;
  }

  #noteEnd(): void {
    if (this.#hasFinished || !this.#player.isFinished) return;
    this.#hasFinished = true;
    this.emit('finished');
  }

  #newPlayer(): HostPlayer {
    const { pace = RECORDED_PACE, reconnect = 'replay', allowSideEffects = false, tell } = this.options;
    const linkAt = (conn: number): ReturnType<Stage['link']> | undefined => this.#stage.links.get(conn);
    const played = (row: Row): void => {
      this.#steps = 0;
      this.emit('played', row);
    };
    return new HostPlayer(
      this.#script,
      { pace, reconnect, allowSideEffects, mayPlay: (row) => this.#mayPlay(row), played },
      {
        send: (conn, frame) => linkAt(conn)?.peer?.frame(frame),
        stderr: (conn, data) => linkAt(conn)?.peer?.stderr(data),
        close: (conn, ending) => linkAt(conn)?.hangUp(ending),
        isBehind: (conn) => this.#stage.hasNews || (linkAt(conn)?.isPaused ?? false),
        diverge: (divergence) => {
          this.divergences.push(divergence);
          this.emit('divergence', divergence);
        },
        tell,
      },
    );
  }
}

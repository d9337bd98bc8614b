// Runs the fake client against a live host or agent.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { OpenBody } from '../../core/entry.js';
import type { RelayGroup } from '../../proxy/relay-group.js';
import type { Relay } from '../../proxy/relay.js';
import { UserError } from '../../support/errors.js';
import { startAgent } from '../../wire/agent.js';
import { dial, mergedUrl, type Upstream } from '../../wire/dial.js';
import { NO_CODE, Refusal, type Link } from '../../wire/link.js';
import type { Divergence } from '../player.js';
import { PlayerRunner } from '../runner.js';
import { workFolder, type FolderOptions } from './folders.js';
import type { ClientPlan } from './plan.js';
import { ClientPlayer, type ClientOptions } from './player.js';

export type Target = { upstream: Upstream } | { command: readonly string[] };

export interface Failure {
  kind: 'hang' | 'crash' | 'state' | 'error';
  text: string;
}

export interface DriveResult {
  failures: Failure[];
  /** Why the run tested less than it was meant to. */
  untested: string[];
  /** Sentences that say what the host never got. They quote traffic. */
  leftOut: string[];
}

export interface DriveOptions extends Omit<ClientOptions, 'newUuid' | 'folder' | 'allowSideEffects'>, FolderOptions {
  relays: RelayGroup;
  signal?: AbortSignal;
  tell(text: string): void;
  diverge(divergence: Divergence): void;
}

const REDIAL_MS = 100;
/** How long an agent has to exit by itself once its input has ended. */
const EXIT_GRACE_MS = 1500;

/** Resolves once every connection is closed. Rejects if the host cannot be reached at all. */
export async function drive(plan: ClientPlan, target: Target, options: DriveOptions): Promise<DriveResult> {
  const { relays, signal, allowSideEffects = false } = options;
  const folder = workFolder(target, options);
  const failures: Failure[] = [];
  const endings: Promise<unknown>[] = [];
  let hasConnected = false;
  let isOver = false;
  let end: (error?: unknown) => void;
  const ended = new Promise<unknown>((resolve) => (end = resolve));

  async function connect(conn: number, subprotocol: string | undefined): Promise<Relay | undefined> {
    for (; !isOver; await sleep(REDIAL_MS)) {
      try {
        const { link, open } = await relays.reach(() => reach(target, subprotocol));
        const relay = relays.join(runner.link(conn), link, open, { entryFor: () => undefined });
        hasConnected = true;
        if (isOver) relay.cut({ by: 'client', code: NO_CODE });
        runner.run((now) => player.opened(conn, now));
        return relay;
      } catch (error) {
        // A host that is restarting comes back; the player's patience bounds the wait.
        if (!hasConnected || !(error instanceof Refusal))
          end(error instanceof Refusal ? new UserError(error.message) : error);
      }
    }
    return undefined;
  }

  const player: ClientPlayer = new ClientPlayer(
    plan,
    { ...options, allowSideEffects, folder: folder.path, newUuid: randomUUID },
    {
      open: (conn, subprotocol) => endings.push(connect(conn, subprotocol).then((relay) => relay?.ended)),
      send: (conn, frame) => runner.links.get(conn)?.peer?.frame(frame),
      endInput: (conn) => runner.links.get(conn)?.peer?.inputEnded(),
      close(conn, ending) {
        const link = runner.links.get(conn);
        if ('upstream' in target) link?.end({ code: ending.code ?? NO_CODE });
        else if (ending.signal) link?.end({ signal: ending.signal });
        else {
          link?.peer?.inputEnded();
          setTimeout(() => link?.end({ signal: 'SIGTERM' }), EXIT_GRACE_MS).unref();
        }
      },
      diverge: options.diverge,
      tell: options.tell,
      fail: (kind, text) => failures.push({ kind, text }),
      finish: () => end(),
    },
  );
  const runner: PlayerRunner = new PlayerRunner(player, options.tell);
  // A fault can fire within the send of a frame, before the player has noted that frame.
  relays.faults?.on('fired', ({ action }) => runner.run(() => player.verdict.faultFired(action.name)));
  const abort = (): void => (relays.closeAll(), end());
  signal?.addEventListener('abort', abort);
  runner.run();

  const error = await ended;
  isOver = true;
  runner.stop();
  if (error) relays.closeAll();
  await Promise.all(endings);
  signal?.removeEventListener('abort', abort);
  folder.remove();
  if (error) throw error;
  for (const text of player.verdict.failures()) failures.push({ kind: 'error', text });
  const untested = [player.verdict.untested() ?? [], relays.faults?.idle() ?? []].flat();
  return { failures, untested, leftOut: player.filter.report() };
}

async function reach(
  target: Target,
  subprotocol: string | undefined,
): Promise<{ link: Link; open: Omit<OpenBody, 'event'> }> {
  if ('command' in target)
    return {
      link: await startAgent(target.command, 'lines'),
      open: { transport: 'stdio', command: [...target.command] },
    };
  const answer = await dial(target.upstream, {
    target: '/',
    headers: {},
    subprotocols: subprotocol ? [subprotocol] : [],
  });
  return {
    link: answer.link,
    open: { transport: 'websocket', url: mergedUrl(target.upstream, '/'), subprotocol: answer.subprotocol },
  };
}

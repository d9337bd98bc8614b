// Runs the fake client against a live host or agent.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { compareOutcomes, outcomeText, type OutcomePair } from '../../analysis/outcome-changes.js';
import type { OpenBody } from '../../core/entry.js';
import type { Finding } from '../../core/parts/rule.js';
import { RecordersBelow } from '../../proxy/hops/below.js';
import type { RelayGroup } from '../../proxy/relay-group.js';
import type { PlayerEnd, Relay } from '../../proxy/relay.js';
import { dialAsClient } from '../../proxy/transports.js';
import { duration } from '../../support/duration.js';
import { UserError } from '../../support/errors.js';
import { AgentLink, startAgent } from '../../wire/agent.js';
import { NO_CODE, Refusal, type Accepted, type Framing } from '../../wire/link.js';
import type { Upstream } from '../../wire/upstream.js';
import type { Divergence } from '../player.js';
import { PlayerRunner } from '../runner.js';
import { workFolder, type FolderOptions } from './folders.js';
import type { ClientPlan } from './plan.js';
import { ClientPlayer, type ClientOptions } from './player.js';
import { unwantedTools, type UnwantedTool } from './unwanted-tools.js';

export type Target = { upstream: Upstream } | { command: readonly string[]; framing?: Framing };

export interface Failure {
  kind: 'hang' | 'crash' | 'backend' | 'state' | 'error' | 'outcome' | 'follow-up' | 'load' | UnwantedTool['kind'];
  text: string;
}

export interface DriveResult {
  failures: Failure[];
  /** Each recorded turn beside the live one. */
  outcomes: OutcomePair[];
  /** Why the run tested less than it was meant to. */
  untested: string[];
  isInterrupted?: true;
  /** Sentences that say what the host never got. They quote traffic. */
  leftOut: string[];
}

export interface DriveOptions extends Omit<ClientOptions, 'newUuid' | 'folder' | 'allowSideEffects'>, FolderOptions {
  relays: RelayGroup;
  signal?: AbortSignal;
  /** The hard end of the run, however busy the host is. */
  limitMs?: number;
  tell(text: string): void;
  diverge(divergence: Divergence): void;
}

const REDIAL_MS = 100;
/** How long an agent has to exit by itself once its input has ended. */
const EXIT_GRACE_MS = 1500;
/** How long connections have to close once the run is over. */
const CLOSE_GRACE_MS = 6000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Far more than a healthy run takes, even with a slower model. */
function defaultLimit({ actions }: ClientPlan, options: DriveOptions): number {
  const { patienceMs, startMs = 0, lingerMs, pace, relays } = options;
  const recordedMs = (actions.at(-1)?.step.entry.t ?? 0) - (actions[0]?.step.entry.t ?? 0);
  return 3 * (recordedMs / Math.min(1, pace.speed) + lingerMs + patienceMs + (relays.faults?.totalMs ?? 0)) + startMs;
}

/** Resolves once every connection is closed. Rejects if the host cannot be reached at all. */
export async function drive(plan: ClientPlan, target: Target, options: DriveOptions): Promise<DriveResult> {
  const { relays, signal, allowSideEffects = false } = options;
  const folder = workFolder(target, options);
  const failures: Failure[] = [];
  const endings = new Map<number | undefined, Promise<unknown>>();
  const belows: RecordersBelow[] = [];
  const isDisturbed = Boolean(relays.faults?.faults.length || options.followsUp || options.audits);
  const diverged = (lines: string[]): unknown =>
    isDisturbed || failures.push({ kind: 'backend', text: lines.map((line) => line.trim()).join('; ') });
  const parent = { relays, isDisturbed, diverged };
  let hasConnected = false;
  let isOver = false;
  let end: (error?: unknown) => void;
  const ended = new Promise<unknown>((resolve) => (end = resolve));

  async function connect(conn: number, subprotocol: string | undefined, after?: number): Promise<Relay | undefined> {
    const playerEnd: PlayerEnd = {
      entryFor: () => undefined,
      overheard: (dir, frame) => runner.run((now) => player.overheard(conn, dir, frame, now)),
      refused: (grant) => runner.run(() => player.refused(grant)),
      together: (work) => runner.together(work),
    };
    if (after !== undefined) await endings.get(after);
    for (; !isOver; await sleep(REDIAL_MS)) {
      try {
        const { link, open, refused } = await relays.reach(() => reach(target, plan, subprotocol));
        if (!hasConnected) void refused?.then(({ message }) => end(new UserError(message)));
        const relay = relays.join(runner.link(conn), link, open, playerEnd);
        if (link instanceof AgentLink)
          belows.push(new RecordersBelow(link.pid).admit({ ...parent, conn: () => relay.conn }));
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
      open: (conn, subprotocol, after) =>
        endings.set(
          conn,
          connect(conn, subprotocol, after).then((relay) => relay?.ended),
        ),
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
      awaitsFault: () => Boolean(relays.faults?.timers.size),
      finish: () => end(),
    },
  );
  const runner: PlayerRunner = new PlayerRunner(player, options.tell);
  // A fault can fire within the send of a frame, before the player has noted that frame.
  relays.faults?.on('fired', (fault) =>
    runner.run((now) => player.faultFired(fault.action.disturbsTurns?.(fault) ?? true, now)),
  );
  relays.faults?.on('timeUp', () => runner.run((now) => player.faultWaited(now)));
  // The player stops first, or it would take our own close for the host's crash.
  const abort = (): void => (runner.stop(), relays.closeAll(), end());
  const limitMs = Math.min(options.limitMs ?? defaultLimit(plan, options), LONGEST_TIMER_MS);
  const limit = setTimeout(() => {
    const text = `the run had not ended after ${duration(Math.round(limitMs))}; we waited for ${player.waitingFor() ?? 'the host to fall silent'}`;
    failures.push({ kind: 'hang', text });
    abort();
  }, limitMs);
  signal?.addEventListener('abort', abort);
  if (signal?.aborted) abort();
  runner.run();

  const error = await ended;
  isOver = true;
  runner.stop();
  clearTimeout(limit);
  if (error) relays.closeAll();
  await Promise.race([Promise.all(endings.values()), sleep(CLOSE_GRACE_MS, undefined, { ref: false })]);
  relays.closeAll();
  await Promise.all(belows.map((below) => below.close()));
  signal?.removeEventListener('abort', abort);
  folder.remove();
  if (error) throw error;

  const outcomes = compareOutcomes(plan.outcomes, player.outcomes);
  const leftOut = player.filter.report();
  // A Ctrl-C reaches the agent too, so nothing that it did at the end counts against it.
  if (signal?.aborted)
    return { failures: [], outcomes: [], untested: ['the run was interrupted'], isInterrupted: true, leftOut };
  const isCutShort = failures.some(({ kind }) => kind === 'hang' || kind === 'crash');
  const errors = player.verdict.failures();
  for (const text of errors) failures.push({ kind: 'error', text });
  for (const { before, after, change } of isCutShort ? [] : outcomes) {
    if (change !== 'worse' || (after!.error !== undefined && errors.length > 0)) continue;
    const text =
      options.command === undefined
        ? `the turn of entry ${before!.n} went worse: it was "${outcomeText(before)}", and now is "${outcomeText(after)}"`
        : `the turn did not work: ${outcomeText(after)}`;
    failures.push({ kind: 'outcome', text });
  }
  failures.push(...outcomes.flatMap(unwantedTools));
  const untested = [
    player.verdict.untested() ?? [],
    relays.faults?.idle() ?? [],
    relays.faults?.hasCancelledTooLate ? 'the turn had ended before the cancel was sent' : [],
    (!isCutShort && player.unchecked) || [],
  ].flat();
  return { failures, outcomes, untested, leftOut };
}

export function verdictOf(
  { failures, untested, isInterrupted }: DriveResult,
  findings: readonly Finding[],
  failOn: 'error' | 'warning',
): 'held' | 'failed' | 'not tested' {
  const isBad = findings.some(({ severity }) => severity === 'error' || severity === failOn);
  if (!isInterrupted && (failures.length > 0 || isBad)) return 'failed';
  return untested.length > 0 ? 'not tested' : 'held';
}

async function reach(
  target: Target,
  { messages }: ClientPlan,
  subprotocol: string | undefined,
): Promise<Accepted & { open: Omit<OpenBody, 'event'> }> {
  if ('upstream' in target) return dialAsClient(target.upstream, subprotocol);
  const isFramed = messages.some(({ entry }) => entry.dir && entry.framing);
  const link = await startAgent(target.command, 'lines', target.framing ?? (isFramed ? 'content-length' : 'lines'));
  return { link, open: { transport: 'stdio', command: [...target.command] } };
}

// Runs every rule over a stream of steps, in one pass.
import { PROTOCOLS } from '../protocols/index.js';
import { jsonrpc } from '../protocols/jsonrpc/index.js';
import type { Protocol } from '../core/protocol.js';
import type { Finding, Report, Rule, RuleContext, Tracker } from '../core/parts/rule.js';
import type { Entry } from '../core/entry.js';
import { UserError } from '../support/errors.js';
import { obtain } from '../support/maps.js';
import { anyOf } from '../support/patterns.js';
import { Disturbances } from './disturbances.js';
import { Findings } from './findings.js';
import { Moment, type Applied } from './moment.js';

export const RULES: readonly Rule[] = PROTOCOLS.flatMap(({ rules }) => rules);

/** Rules that wait for something look at the time no more often than this. */
const TICK_MS = 1000;

type Hook = (first: unknown, second?: unknown, third?: unknown) => void;
type Hooks = Map<string, Hook[]>;

export class Checker {
  readonly #findings: Findings;
  readonly #disturbances = new Disturbances();
  /** By name, so that a step costs only the rules that care about it. */
  readonly #hooks = new Map<Protocol, Hooks>(PROTOCOLS.map((protocol) => [protocol, new Map()]));
  readonly #clocks = new Map<number, { now: number; lastTick: number }>();
  #injectedFrame = 0;

  /** `onFinding` hears each cause once, when it is first seen. */
  constructor(onFinding?: (finding: Finding) => void) {
    this.#findings = new Findings(onFinding);
    for (const protocol of PROTOCOLS) {
      const trackers = new Map<unknown, Tracker>();
      const use = <T extends Tracker>(Kind: new () => T): T =>
        obtain(trackers, Kind, () => {
          const tracker = new Kind();
          this.#addHooks(protocol, tracker.watcher);
          return tracker;
        }) as T;
      const timeOn: RuleContext['timeOn'] = (conn) => this.#clocks.get(conn)?.now ?? 0;
      for (const rule of protocol.rules) {
        const watchers = rule.watch({ use, timeOn, report: (report) => this.#hear(protocol, rule, report) });
        for (const watcher of [watchers].flat()) this.#addHooks(protocol, watcher);
      }
    }
  }

  /** Those so far, by entry. */
  get findings(): Finding[] {
    return this.#findings.all;
  }

  see({ step, changes, fold }: Applied): void {
    const { entry, facts } = step;
    const hooks = this.#hooks.get(step.protocol)!;
    const isFrame = entry.dir === 'c2s' || entry.dir === 's2c';
    if (isFrame && entry.injected) this.#injectedFrame = entry.n;

    this.#disturbances.enter(step, changes.length > 0);
    if (this.#advanceClock(entry)) call(hooks.get('tick'), step, fold);
    for (const change of changes) call(hooks.get(change.kind), change, step, fold);
    if (isFrame) {
      call(hooks.get(facts.kind === 'error' ? 'response' : facts.kind), step, fold);
      call(hooks.get('frame'), step, fold);
    } else if (entry.event === 'open' || entry.event === 'eof' || entry.event === 'close' || entry.event === 'hole') {
      call(hooks.get(entry.event), step, fold);
    }
    this.#disturbances.leave(step);
  }

  /** Adds what only the end of the recording shows. Nothing may be seen after it. */
  finish(end: Moment): Finding[] {
    for (const [protocol, hooks] of this.#hooks) call(hooks.get('end'), end.foldOf(protocol));
    return this.findings;
  }

  /** The rules of JSON-RPC hold for every protocol, and a connection opens before its protocol is known. */
  #addHooks(owner: Protocol, watcher: object): void {
    for (const [name, hook] of Object.entries(watcher) as [string, Hook][]) {
      const isForAll = name === 'open' || name === 'hole' || (owner === jsonrpc && name !== 'end');
      for (const protocol of isForAll ? PROTOCOLS : [owner]) {
        obtain(this.#hooks.get(protocol)!, name, () => []).push(hook);
      }
    }
  }

  /** Whether a tick is due. */
  #advanceClock({ conn, t }: Entry): boolean {
    let clock = this.#clocks.get(conn);
    if (!clock) this.#clocks.set(conn, (clock = { now: t, lastTick: t }));
    clock.now = t;
    if (t - clock.lastTick < TICK_MS) return false;
    clock.lastTick = t;
    return true;
  }

  #hear(owner: Protocol, rule: Rule, report: Report): void {
    const { n, related = [], conn } = report;
    if (n === this.#injectedFrame) return;
    const since = report.since ?? related.reduce<number>((lowest, other) => Math.min(lowest, other || n), n);
    // A channel's hole has whole exchanges only, so the rules of JSON-RPC miss nothing.
    if (owner !== jsonrpc && rule.silencedBy.includes('hole') && this.#disturbances.hasChannelHole(report, since))
      return;
    if (!this.#disturbances.includes(rule.silencedBy, since, conn)) this.#findings.add(rule, report);
  }
}

function call(hooks: readonly Hook[] | undefined, first: unknown, second?: unknown, third?: unknown): void {
  if (hooks) for (const hook of hooks) hook(first, second, third);
}

/** The ids that a name or a glob such as `acp/*` stands for. Throws if there is none. */
export function rulesMatching(pattern: string): string[] {
  const literals = pattern.split('*').map((literal) => anyOf([literal]));
  const glob = new RegExp(`^${literals.join('.*')}$`);
  const ids = RULES.map(({ id }) => id);
  const matching = ids.filter((id) => glob.test(id));
  if (matching.length > 0) return matching;
  const words = pattern.split(/[^a-z]+/).filter((word) => word.length > 3);
  const near = ids.filter((id) => words.some((word) => id.includes(word)));
  throw new UserError(
    `no rule is called "${pattern}"; ${near.length > 0 ? 'the nearest are' : 'the rules are'} ${(near.length > 0 ? near : ids).join(', ')}`,
  );
}

export function checkEntries(entries: Iterable<Entry>): Finding[] {
  const moment = new Moment();
  const checker = new Checker();
  for (const entry of entries) checker.see(moment.apply(entry));
  return checker.finish(moment);
}

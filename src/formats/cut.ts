// Cuts a recording down to a session or a range of turns, in two passes.
import { isTurnChange, type Protocol } from '../core/protocol.js';
import type { Finding } from '../core/parts/rule.js';
import type { CutPlan, Stretch, CutSurvey } from '../core/parts/sharing.js';
import type { Draft } from '../core/entry.js';
import type { EntrySource } from '../store/recording.js';
import { count, shortChannel } from '../support/display.js';
import { UserError } from '../support/errors.js';
import { obtain } from '../support/maps.js';
import { Checker } from '../analysis/checker.js';
import { Moment } from '../analysis/moment.js';

export interface CutSelection {
  session?: string;
  /** Counted from 1 in the order in which they start: in the session, if one is named. */
  turns?: Stretch;
}

export interface Cut {
  entries: Iterable<Draft>;
  /** How many turns are there only because they overlap one that was asked for. */
  overlapping: number;
  /** Those of the whole recording. */
  findings: Finding[];
}

interface Turn extends Stretch {
  channel: string;
}

interface Surveyed {
  survey: CutSurvey;
  owners: ReadonlyMap<string, string>;
}

interface FirstPass {
  surveyed: Map<Protocol, Surveyed>;
  turns: Turn[];
  /** By connection. */
  protocols: Map<number, Protocol>;
  findings: Finding[];
}

const NAMES_SHOWN = 8;

export function cutRecording(source: EntrySource, selection: CutSelection): Cut {
  const end = source.length;
  const { surveyed, turns, protocols, findings } = survey(source, end);
  const owners = new Map([...surveyed.values()].flatMap((item) => [...item.owners]));
  const named = selection.session === undefined ? undefined : sessionNamed(selection.session, owners);
  const sessionOf = ({ channel }: Turn): string => owners.get(channel) ?? channel;

  let plan: CutPlan = { sessions: new Set(named === undefined ? owners.values() : [named]), from: 1, to: end };
  let overlapping = 0;
  if (selection.turns) {
    const asked = turnsAt(
      selection.turns,
      turns.filter((turn) => plan.sessions.has(sessionOf(turn))),
    );
    const sessions = new Set(asked.map(sessionOf));
    const own = turns.filter((turn) => sessions.has(sessionOf(turn)));
    const { from, to } = closure(asked, own);
    overlapping = own.filter((turn) => turn.from >= from && turn.from <= to).length - asked.length;
    // What comes between a turn's end and the next turn is often the bug.
    const stretch = { from, to: (own.find((turn) => turn.from > to)?.from ?? end + 1) - 1 };
    plan = { sessions, ...[...surveyed.values()].reduce((wide, item) => item.survey.widen(wide), stretch) };
  }
  return { entries: kept(source, plan, surveyed, protocols), overlapping, findings };
}

function survey(source: EntrySource, end: number): FirstPass {
  const [moment, checker] = [new Moment(), new Checker()];
  const surveys = new Map<Protocol, CutSurvey>();
  const protocols = new Map<number, Protocol>();
  const turns = new Map<string, Turn>();

  for (const entry of source.entries({ to: end })) {
    const { step, changes, fold } = moment.apply(entry);
    checker.see({ step, changes, fold });
    const { protocol } = step;
    if (!protocol.sharing.survey) continue;
    protocols.set(entry.conn, protocol);
    const own = obtain(surveys, protocol, protocol.sharing.survey);
    own.see(step, changes, fold);
    // Every client that watches a turn reports it, and the first report counts.
    for (const change of [...own.requestedTurns(changes), ...changes.filter(isTurnChange)]) {
      const { channel, turn } = change;
      const known = obtain(turns, `${channel} ${turn}`, (): Turn => ({ channel, from: entry.n, to: Infinity }));
      if ('outcome' in change) known.to = Math.min(known.to, entry.n);
    }
  }
  const surveyed = new Map<Protocol, Surveyed>();
  for (const [protocol, own] of surveys)
    surveyed.set(protocol, { survey: own, owners: own.owners(moment.foldOf(protocol)) });
  // A turn whose end nobody saw does not tie up all that follow it.
  const ordered = [...turns.values()].map((turn) => (turn.to === Infinity ? { ...turn, to: turn.from } : turn));
  return { surveyed, turns: ordered, protocols, findings: checker.finish(moment) };
}

/** By the name of any of its channels: the whole name, the short form that `log` prints, or a part. */
function sessionNamed(name: string, owners: ReadonlyMap<string, string>): string {
  const fitting = [...owners].filter(([channel]) => shortChannel(channel) === name || channel.includes(name));
  const found = owners.has(name) ? [owners.get(name)!] : [...new Set(fitting.map(([, session]) => session))];
  if (found.length === 1) return found[0]!;
  const names = found.length > 0 ? found : [...new Set(owners.values())];
  const list = names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ', …' : '');
  if (found.length > 0) throw new UserError(`"${name}" fits more than one session: ${list}`);
  throw new UserError(`no session "${name}"; there is ${list || 'none'}`);
}

function turnsAt({ from, to }: Stretch, turns: readonly Turn[]): Turn[] {
  const last = to === Infinity ? from : to;
  if (last > turns.length) throw new UserError(`there is no turn ${last}, only ${count(turns.length, 'turn')}`);
  return turns.slice(from - 1, to);
}

/** The stretch of the asked turns, grown until it splits no other. `all` is in order of start. */
function closure(asked: readonly Turn[], all: readonly Turn[]): Stretch {
  const runs: Stretch[] = [];
  for (const { from, to } of all) {
    const run = runs.at(-1);
    if (run && from <= run.to) run.to = Math.max(run.to, to);
    else runs.push({ from, to });
  }
  const runOf = (turn: Turn): Stretch => runs.findLast(({ from }) => from <= turn.from)!;
  return { from: runOf(asked[0]!).from, to: runOf(asked.at(-1)!).to };
}

function* kept(
  source: EntrySource,
  plan: CutPlan,
  surveyed: ReadonlyMap<Protocol, Surveyed>,
  protocols: ReadonlyMap<number, Protocol>,
): Generator<Draft> {
  const cutters = new Map(
    Array.from(surveyed, ([protocol, item]) => [protocol, item.survey.cutter(plan, item.owners)]),
  );
  const moment = new Moment();
  const openRequests = new Set<number>();
  // Outside the stretch, an entry that is left out takes its time with it.
  let skipped = 0;
  let before = 0;
  const moved = (draft: Draft): Draft => ({ ...draft, t: Math.round((draft.t - skipped) * 1000) / 1000 });

  for (const entry of source.entries()) {
    if (entry.n > plan.to && openRequests.size === 0) return;
    if (entry.n === plan.from) {
      if (entry.n > 1) skipped += entry.t - before;
      for (const [protocol, cutter] of cutters) yield* cutter.lead(moment.foldOf(protocol), entry.t).map(moved);
    }
    const { step, changes } = moment.apply(entry);
    // A connection's first entries come before its protocol shows.
    const protocol = protocols.get(entry.conn) ?? step.protocol;
    let drafts = entry.n > plan.to ? [] : (cutters.get(protocol)?.keep(step, changes, moment.foldOf(protocol)) ?? []);

    if (step.request && !openRequests.delete(step.request.entry.n)) drafts = [];
    else if (step.request && entry.n > plan.to) drafts = [entry];
    if (step.message?.kind === 'request' && drafts.length > 0) openRequests.add(entry.n);
    for (const request of step.abandoned ?? []) openRequests.delete(request.entry.n);

    if (drafts.length === 0 && (entry.n < plan.from || entry.n > plan.to)) skipped += entry.t - before;
    before = entry.t;
    yield* drafts.map(moved);
  }
}

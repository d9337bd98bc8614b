import { isBreak } from '../../analysis/overview/lanes.js';
import type { ChannelView } from '../../core/parts/state.js';
import { count } from '../../support/display.js';
import { indexAfter } from '../../support/sorted.js';
import type { PaneLine } from '../model/pane.js';
import { faint, span, strong } from '../text/line.js';
import { changeLines } from './changes.js';
import { line, prose, viewHeading, type Context, type Tab } from './tab.js';

const MOST_TURN_CHANGES = 6;

export const diffTab: Tab = {
  title: 'Diff',
  lines(context) {
    const { session, item, width } = context;
    const [first, second = item.to] = session.diffEnds;
    const [from, to] =
      first === undefined ? [item.from - 1, item.to] : [Math.min(first, second), Math.max(first, second)];
    if (to > session.overview.indexed) return undefined;
    const earlier = new Map(session.overview.viewsAt(from)!.map((view) => [view.key, view]));
    const lines = session.overview
      .viewsAt(to)!
      .filter(({ changedAt }) => changedAt > from)
      .flatMap((view) => viewChanges(context, earlier.get(view.key), view, from, to));
    const scope = first === undefined ? [] : [line(strong(`From entry ${from} to entry ${to}`, 'accent'))];
    if (lines.length > 0) return [...scope, ...lines];
    if (first !== undefined) return [...scope, ...prose('No state differs.', width, 'faint')];
    return prose(`${item.isFolded ? 'These entries' : 'This entry'} changed no state.`, width, 'faint');
  },
};

function viewChanges(
  context: Context,
  before: ChannelView | undefined,
  view: ChannelView,
  from: number,
  to: number,
): PaneLine[] {
  const lines = [
    ...(before?.status === view.status
      ? []
      : [line(span(`subscription: ${before?.status ?? 'none'} → ${view.status}`))]),
    ...turnLines(context, view, from, to),
    ...changeLines(context, view.channel, before?.state, view.state),
    ...pendingLines(before, view),
  ];
  return lines.length > 0 ? [...viewHeading(view, context.width), ...lines] : [];
}

function turnLines({ session }: Context, view: ChannelView, from: number, to: number): PaneLine[] {
  const { turnChanges } = session.overview;
  const [start, end] = [from, to].map((bound) => indexAfter(turnChanges, bound, ({ n }) => n));
  const changes = turnChanges
    .slice(start, end)
    .filter(
      ({ host, channel, client }) =>
        host === view.host && channel === view.channel && (client ?? view.client) === view.client,
    );
  if (changes.length === 0) return [];
  const spans = changes.slice(0, MOST_TURN_CHANGES).flatMap(({ name, outcome }, index) => {
    const what = !outcome
      ? 'started'
      : isBreak(outcome)
        ? outcome.ending
        : `ended (${outcome.reason ?? outcome.ending})`;
    return [faint(index === 0 ? '' : ', '), strong(`turn ${name} ${what}`, isBreak(outcome) ? 'error' : undefined)];
  });
  const rest = changes.length - MOST_TURN_CHANGES;
  return [line(...spans, faint(rest > 0 ? `, and ${count(rest, 'more start or end', 'more starts and ends')}` : ''))];
}

function pendingLines(before: ChannelView | undefined, view: ChannelView): PaneLine[] {
  const only = (side: ChannelView | undefined, other: ChannelView | undefined, label: string): PaneLine[] =>
    (side?.pending ?? [])
      .filter(({ n }) => !other?.pending.some((action) => action.n === n))
      .map(({ type, n }) => line(faint(`${label}: ${type} of entry ${n}`)));
  return [...only(view, before, 'now pending'), ...only(before, view, 'no longer pending')];
}

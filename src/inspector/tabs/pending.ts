import type { ChannelView } from '../../core/parts/state.js';
import { count } from '../../support/display.js';
import type { PaneLine } from '../model/pane.js';
import { faint, strong } from '../text/line.js';
import { changeLines } from './changes.js';
import { entryLink, line, prose, viewHeading, type Context, type Tab } from './tab.js';

const MOST_ACTIONS = 100;

export const pendingTab: Tab = {
  title: 'Pending',
  lines(context) {
    const views = context.session.overview.viewsAt(context.item.to)?.filter(({ pending }) => pending.length > 0);
    if (!views) return undefined;
    if (views.length > 0) return views.flatMap((view) => pendingLines(context, view));
    return prose('Nothing is pending: what the user sees is what the host has confirmed.', context.width, 'faint');
  },
};

function pendingLines(context: Context, view: ChannelView): PaneLine[] {
  const { pending, channel, state, optimistic } = view;
  const changes = changeLines(context, channel, state, optimistic);
  const shown = pending.length > MOST_ACTIONS ? `; these are the first ${MOST_ACTIONS}` : '';
  return [
    ...viewHeading(view, context.width),
    line(strong(`${count(pending.length, 'action')} not confirmed yet${shown}`, 'warning')),
    ...pending.slice(0, MOST_ACTIONS).map(({ n }) => entryLink(context, n)),
    line(strong('Confirmed → optimistic'), faint(changes.length > 0 ? ', which the user sees' : ': no difference')),
    ...changes,
  ];
}

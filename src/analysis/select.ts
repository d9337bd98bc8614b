// Finds the views that a user names.
import type { ChannelView } from '../core/parts/state.js';
import { shortChannel } from '../support/display.js';
import { UserError } from '../support/errors.js';

export interface ViewSelection {
  client?: string;
  channel?: string;
}

const NAMES_SHOWN = 8;

/** With a channel there is exactly one: that of the first client that has its state. */
export function selectViews(views: readonly ChannelView[], { client, channel }: ViewSelection): ChannelView[] {
  const ofClient = client === undefined ? [...views] : named(views, 'client', client);
  if (channel === undefined) return ofClient;
  const holders = named(ofClient, 'channel', channel);
  return [holders.find(({ state }) => state !== undefined) ?? holders[0]!];
}

/** By the whole name, else by the short form that `log` prints, the kind, or a part of the name. */
function named(views: readonly ChannelView[], key: 'client' | 'channel', name: string): ChannelView[] {
  const tests: ((view: ChannelView) => boolean)[] = [
    (view) => view[key] === name,
    (view) => key === 'channel' && (shortChannel(view.channel) === name || view.kind === name),
    (view) => view[key].includes(name),
  ];
  const found = tests.map((test) => views.filter(test)).find((matches) => matches.length > 0) ?? [];
  const names = [...new Set((found.length > 0 ? found : views).map((view) => view[key]))];
  if (found.length > 0 && names.length === 1) return found;
  const list = names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ', …' : '');
  if (found.length > 0) throw new UserError(`"${name}" fits more than one ${key}: ${list}`);
  throw new UserError(`no ${key} "${name}" at this entry; there is ${list || 'none'}`);
}

// What a tab of the detail is given, and the pieces that several tabs are made of.
import type { ChannelView } from '../../core/parts/state.js';
import { clip, shortChannel } from '../../support/display.js';
import type { Item } from '../model/frame-list.js';
import type { PaneLine } from '../model/pane.js';
import type { OpenRecording } from '../model/session.js';
import { faint, span, strong, type Span, type Tone } from '../text/line.js';
import { wrapWords } from '../text/wrap.js';

export interface Context {
  session: OpenRecording;
  item: Item;
  width: number;
  isRaw: boolean;
  /** What the user has opened, closed or paged to, by a key that the tab chooses. */
  choices: { get(key: string): number | undefined; set(key: string, value: number): void };
  goTo(n: number): void;
}

export interface Tab {
  title: string;
  /** `undefined` while the overview has not got far enough. */
  lines(context: Context): PaneLine[] | undefined;
  /** Where the window goes when the cursor moves to another entry. The default is the start. */
  opensAt?: 'end' | 'same line';
}

const PROSE_LIMIT = 8000;

export const BLANK: PaneLine = { spans: [] };

export function line(...spans: Span[]): PaneLine {
  return { spans };
}

export function prose(text: string, width: number, tone?: Tone): PaneLine[] {
  return wrapWords(clip(text, PROSE_LIMIT), width).map((part) => line(span(part, tone)));
}

/** A line that jumps to an entry. */
export function entryLink({ session, goTo }: Context, n: number): PaneLine {
  const { name, summary } = session.summaries.of(n);
  return { spans: [strong(`→ ${n}`, 'accent'), span(` ${name} `), faint(summary)], activate: () => goTo(n) };
}

/** The channel of the entry under the cursor, as that entry's client saw it. Two hops may have a channel of one name. */
export function ownView({ session, item }: Context, views: readonly ChannelView[]): ChannelView | undefined {
  const { conn, facts } = session.summaries.of(item.to);
  const { channel, client } = facts;
  const host = session.overview.lanes.connections.get(conn)?.host;
  const shown = item.isFolded && item.run?.chunks && !item.run.isMixed ? item.run.channel : channel;
  const likeness = (view: ChannelView): number => 2 * Number(view.host === host) + Number(view.client === client);
  return views.filter((view) => view.channel === shown).sort((a, b) => likeness(b) - likeness(a))[0];
}

export function viewHeading(view: ChannelView, width: number): PaneLine[] {
  const { kind, channel, status, client, uncertain } = view;
  const heading = line(
    strong(`${kind} ${shortChannel(channel)} `),
    span(status, status === 'live' ? 'good' : 'warning'),
    faint(`, client ${client}`),
  );
  const doubt = uncertain ? prose(`Uncertain from entry ${uncertain.n}: ${uncertain.reason}`, width, 'warning') : [];
  return [heading, ...doubt];
}

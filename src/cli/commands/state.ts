import { foldEntries, Moment } from '../../analysis/moment.js';
import { turnTimes, type TurnTime } from '../../analysis/turn-times.js';
import { changesBetween, selectViews, withParts, type StateChange, type StateOf } from '../../analysis/views.js';
import type { ChannelView } from '../../core/parts/state.js';
import { isChain } from '../../core/step.js';
import { stepsOf } from '../../protocols/index.js';
import type { Recording } from '../../store/recording.js';
import { differenceText } from '../../support/differences.js';
import { count, safeJson, safeLine } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { openForCommand } from '../open.js';
import { colors, printLines, tell } from '../output.js';
import { withProgress } from '../progress.js';
import { channelLines, overviewLines, turnTimeLines, uncertaintyText } from '../state-text.js';

interface Options {
  client?: string;
  channel?: string;
  at?: number;
  diff?: number;
  optimistic?: boolean;
  json?: boolean;
}

export async function run(path: string | undefined, options: Options): Promise<void> {
  const recording = await openForCommand(path);
  const { at = recording.length, diff, json } = options;
  const stateOf: StateOf = (view) => (options.optimistic ? view.optimistic : view.state);
  const [earlier, later] = viewsAt(recording, Math.min(at, diff ?? at), Math.max(at, diff ?? at));
  const times = isChain(recording) && diff === undefined ? turnTimes(stepsOf(recording.entries({ to: at }))) : [];
  recording.close();

  const views = selectViews(later, options);
  const timesOf = ({ host, channel }: ChannelView): TurnTime[] =>
    times.filter((time) => time.host === host && time.channel === channel);
  const [only] = options.channel === undefined ? [] : views;
  if (only && options.client === undefined && later.some((view) => view !== only && view.channel === only.channel)) {
    tell(`several clients hold this channel; this is ${only.client}'s (--client picks another)`);
  }
  if (json || diff !== undefined) {
    for (const view of views) if (view.uncertain) tell(`${view.channel} is ${uncertaintyText(view)}`);
  }

  if (diff !== undefined) await printChanges(changesBetween(earlier, views, stateOf), json);
  else if (only && json) await printLines([safeJson(stateOf(only), 2)]);
  else if (only)
    await printLines(
      withParts(only, later).flatMap((view) => [
        ...channelLines(view, stateOf(view)),
        ...turnTimeLines(view, timesOf(view)),
      ]),
    );
  else if (json)
    await printLines([
      safeJson(
        views.map((view) => ({
          ...view,
          state: stateOf(view),
          optimistic: undefined,
          key: undefined,
          hop: view.hop || undefined,
          turnTimes: times.length > 0 ? timesOf(view) : undefined,
        })),
        2,
      ),
    ]);
  else if (views.length > 0)
    await printLines([
      ...overviewLines(views, stateOf),
      ...views.flatMap((view) => turnTimeLines(view, timesOf(view))),
    ]);
  else tell(`no channel has a state at entry ${at}`);
}

function viewsAt(recording: Recording, first: number, second: number): [ChannelView[], ChannelView[]] {
  if (second > recording.length) {
    throw new UserError(
      `there is no entry ${second}: ${recording.name} has ${count(recording.length, 'entry', 'entries')}`,
    );
  }
  const moment = new Moment();
  const advance = (to: number): ChannelView[] =>
    foldEntries(withProgress('folding', to - moment.n, recording.entries({ from: moment.n + 1, to })), moment).views();
  return [advance(first), advance(second)];
}

async function printChanges(changed: readonly StateChange[], json = false): Promise<void> {
  if (json) return printLines([safeJson(changed, 2)]);
  if (changed.length === 0) tell('nothing changed');
  await printLines(
    changed.flatMap((change) => [
      colors.bold(safeLine(`${change.channel}, client ${change.client}`)),
      ...change.differences.map((difference) => `  ${safeLine(differenceText(difference, 200))}`),
    ]),
  );
}

import { DISTURBED_TIMING } from '../../core/parts/rule.js';
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';
import { duration } from '../../support/duration.js';
import { Waits } from '../../support/waits.js';
import { Progress, toolText, type OpenTool } from './progress.js';
import { toolSubject, turnText, type TurnRule } from './rule.js';

const LONG_MS = 300_000;

export const toolRunsLong: TurnRule = {
  id: 'turn/tool-runs-long',
  severity: 'info',
  firesWhen: `A tool call runs for ${duration(LONG_MS)}. It is a warning if the user then stops the turn or leaves.`,
  explanation:
    'A build may take that long. So does a command that waits for input, a server started in the foreground, or a call ' +
    'whose end was never passed on. The time that it waits for approval does not count.',
  silencedBy: DISTURBED_TIMING,
  watch({ report, use }) {
    const progress = use(Progress);
    const waits = new Waits<string, { turn: Turn; id: string; t: number; conn: number }>();

    function judge(turn: Turn, tool: OpenTool | undefined, { entry }: Step, hasGivenUp: boolean): void {
      if (!tool || entry.t - tool.t < LONG_MS) return;
      const cause = `long ${turn.key}`;
      const ran = `The ${tool.isClients ? "client's " : ''}tool call ${toolText(tool)} in ${turnText(turn)} had run for ${duration(entry.t - tool.t)}`;
      report({
        n: tool.n,
        channel: turn.channel,
        side: tool.isClients ? 'client' : 'host',
        severity: hasGivenUp ? 'warning' : undefined,
        related: [entry.n],
        cause,
        serial: 0,
        explains: hasGivenUp ? [cause, turn.key] : [],
        unlessExplained: [toolSubject(turn.channel, tool.id), hasGivenUp ? undefined : cause],
        message: hasGivenUp
          ? `${ran} when the user gave up on it. It never finished.`
          : `${ran} by entry ${entry.n}. The user sees it spin.`,
      });
    }

    return {
      tool({ turn, id }, { entry: { conn } }) {
        if (!turn) return;
        const [key, tool] = [`${conn} ${turn.key} ${id}`, progress.of(turn).running.get(id)];
        if (tool) waits.add(key, { turn, id, t: tool.t, conn });
        else waits.take(key);
      },
      tick(step) {
        const { n, t, conn } = step.entry;
        for (const { turn, id } of waits.takeFrom(conn, t - LONG_MS))
          if ((turn.end?.n ?? n) === n) judge(turn, progress.of(turn).running.get(id), step, false);
      },
      turnEnded(turn, step) {
        const [oldest] = progress.of(turn).running.values();
        if (turn.outcome.ending === 'cancelled' || turn.outcome.ending === 'interrupted')
          judge(turn, oldest, step, true);
      },
      close: ({ entry }) => void waits.takeFrom(entry.conn),
    };
  },
};

import { DISTURBED_TIMING } from '../../core/parts/rule.js';
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';
import { duration } from '../../support/duration.js';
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
    const noted = new Set<string>();

    function judge(turn: Turn, { entry }: Step, hasGivenUp: boolean): void {
      const tool: OpenTool | undefined = progress.of(turn).running.values().next().value;
      if (!tool || entry.t - tool.t < LONG_MS) return;
      const cause = `long ${turn.key} ${tool.id}`;
      if (!hasGivenUp && noted.has(cause)) return;
      noted.add(cause);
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
      tick(step) {
        const { protocol, connection, entry } = step;
        for (const turn of connection.turns.running())
          if (protocol.reconnects || turn.start.conn === entry.conn) judge(turn, step, false);
      },
      turnEnded(turn, step) {
        if (turn.outcome.ending === 'cancelled' || turn.outcome.ending === 'interrupted') judge(turn, step, true);
      },
    };
  },
};

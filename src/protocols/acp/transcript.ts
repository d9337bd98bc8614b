// An ACP session as a person reads it.
import { errorText } from '../../core/message.js';
import type { TranscriptLine } from '../../core/parts/state.js';
import { clip, count, preview, shortChannel } from '../../support/display.js';
import { objectOf, objectsOf, stringOf } from '../../support/json.js';
import { contentText } from './frames.js';
import type { Part, SessionState, TerminalState, TurnState, Unowned } from './state.js';

const TOOL_OUTPUT_LIMIT = 2000;
const TEXT_STYLES = { message: 'agent', thought: 'thought', user: 'user' } as const;

export function gist(_kind: string, state: unknown): string {
  const { title, mode, turns, loading, parent } = state as SessionState;
  const running = turns.filter(({ status }) => status === 'running').length;
  return [
    title && preview(title, 40),
    parent && `subagent of ${shortChannel(parent)}`,
    count(turns.length, 'turn'),
    running && `${running} running`,
    loading && 'loading',
    mode && `mode ${mode}`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function transcript(_kind: string, state: unknown): TranscriptLine[] {
  const { turns, unowned, plan, terminals = [], background = [] } = state as SessionState;
  const numbers = new Map(turns.map(({ n, name }) => [n, name]));
  const named = (ns: readonly number[]): string =>
    ns.map((n) => `turn ${numbers.get(n) ?? `at entry ${n}`}`).join(' and ');

  const turnLines = (turn: TurnState): TranscriptLine[] => {
    const remarks = [
      turn.stopReason ?? turn.status,
      turn.cancelledAt && `cancel sent at entry ${turn.cancelledAt}`,
      turn.overlaps && `overlaps ${named(turn.overlaps)}`,
    ];
    return [
      {
        style: 'heading',
        text: `Turn ${turn.name} (entry ${turn.n}): ${remarks.filter(Boolean).join(', ')}`,
      },
      ...(turn.prompt.length > 0 ? [{ style: 'user', text: contentText(turn.prompt) } as const] : []),
      ...turn.parts.map(partLine),
      ...(turn.error ? [{ style: 'problem', text: errorText(turn.error) } as const] : []),
    ];
  };
  const unownedLines = ({ n, turns: open, parts }: Unowned): TranscriptLine[] => [
    {
      style: 'heading',
      text: `From entry ${n}, ${open.length > 0 ? `with ${named(open)} open: owner unknown` : 'outside any turn'}`,
    },
    ...parts.map(partLine),
  ];

  const lines = [...turns, ...unowned]
    .sort((a, b) => a.n - b.n)
    .flatMap((item) => ('prompt' in item ? turnLines(item) : unownedLines(item)));
  if (lines.length === 0) lines.push({ style: 'note', text: 'No turns.' });
  for (const { status, content } of objectsOf(plan).flatMap((item) =>
    item.entries ? objectsOf(item.entries) : [item],
  )) {
    if (typeof content === 'string')
      lines.push({ style: 'note', text: `plan (${stringOf(status) ?? 'open'}): ${content}` });
  }
  lines.push(...terminals.flatMap(terminalLines));
  for (const { type, toolCallId, terminalId, sessionId } of background)
    lines.push({
      style: 'note',
      text: `in the background: ${stringOf(type) ?? 'work'} ${stringOf(toolCallId ?? terminalId ?? sessionId) ?? ''}`,
    });
  return lines;
}

function terminalLines({ terminalId, command, exitStatus, output }: TerminalState): TranscriptLine[] {
  const { exitCode, signal } = objectOf(exitStatus);
  const status = exitStatus ? `exited with ${preview(exitCode ?? signal ?? 'no status')}` : 'running';
  const tail = output.length > TOOL_OUTPUT_LIMIT ? `…${output.slice(-TOOL_OUTPUT_LIMIT)}` : output;
  return [
    { style: 'heading', text: `Terminal ${stringOf(command ?? terminalId) ?? ''}: ${status}` },
    { style: 'tool', text: tail.replaceAll('\r\n', '\n').trimEnd() },
  ];
}

function partLine(part: Part): TranscriptLine {
  switch (part.kind) {
    case 'tool': {
      const { title, toolCallId, status, content } = part.toolCall;
      const head = `${stringOf(title) ?? stringOf(toolCallId)} (${stringOf(status) ?? 'pending'})`;
      return { style: 'tool', text: `${head}\n${clip(contentText(content), TOOL_OUTPUT_LIMIT)}`.trim() };
    }
    case 'permission':
      return {
        style: 'note',
        text: `permission for ${part.title ?? part.toolCallId ?? 'a step'}: ${part.outcome ?? 'waiting for the user'}`,
      };
    case 'other':
      if (part.update.sessionUpdate === 'subagent_update') {
        const { title, sessionId, state } = part.update;
        return {
          style: 'note',
          text: `subagent ${stringOf(title ?? sessionId) ?? ''}: ${stringOf(objectOf(state).state) ?? 'announced'}`,
        };
      }
      return { style: 'note', text: preview(part.update, 200) };
    default:
      return { style: TEXT_STYLES[part.kind], text: part.text };
  }
}

// A Mermaid sequence diagram of a stretch of entries.
import type { Row } from '../../core/step.js';
import { count } from '../../support/display.js';
import { describeRow } from '../describe.js';
import { mermaidText } from './markdown.js';

/** `rows` are in order. The entries between them are counted, and `marked` is the one that the diagram is about. */
export function sequenceDiagram(rows: readonly Row[], marked?: { n: number; label: string }): string[] {
  const conns = [...new Set(rows.flatMap(({ entry }) => (entry.event === 'mark' ? [] : entry.conn)))];
  const lines = [...conns.map((conn) => `participant C${conn} as client, connection ${conn}`), 'participant H as host'];
  rows.forEach((row, index) => {
    const { n, conn } = row.entry;
    const between = n - (rows[index - 1]?.entry.n ?? n) - 1;
    if (between > 0) lines.push(`Note over H: ${count(between, 'other entry', 'other entries')}`);
    lines.push(lineOf(row));
    if (n === marked?.n) lines.push(`Note over C${conn},H: ${mermaidText(marked.label)}`);
  });
  return ['sequenceDiagram', ...lines.map((line) => `  ${line}`)];
}

function lineOf(row: Row): string {
  const { entry, facts } = row;
  const isAnswer = facts.kind === 'response' || facts.kind === 'error';
  const label = `${entry.n} ${mermaidText(describeRow(row).name)}${facts.kind === 'error' ? ', error' : ''}`;
  if (entry.event === 'mark') return `Note over H: ${label} ${mermaidText(entry.text ?? '')}`;
  const client = `C${entry.conn}`;
  if (!entry.dir || entry.dir === 'stderr') return `Note over ${client},H: ${label}`;
  const arrow = (isAnswer ? '--' : '-') + (entry.lost ? 'x' : '>>');
  return entry.dir === 'c2s' ? `${client}${arrow}H: ${label}` : `H${arrow}${client}: ${label}`;
}

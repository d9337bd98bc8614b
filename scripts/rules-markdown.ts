// The rule reference, docs/rules.md, from the rules' own definitions.
import type { Disturbance, Rule } from '../src/core/parts/rule.js';
import { RULES } from '../src/analysis/checker.js';
import { MOST_FINDINGS_PER_RULE, MOST_RELATED } from '../src/analysis/findings.js';

const DISTURBANCES: Record<Disturbance, string> = {
  hole: 'The recording lacks entries, or has only part of a frame.',
  tampering: "A fault lost a frame, copied one, or sent one in the host's name.",
  reordering: 'A `hold` fault let frames overtake. It counts until its connection ends.',
  delay: 'A `delay` or `stall` fault made frames late. It counts until its connection ends.',
  cut: 'A fault closed or refused the connection.',
  restart: 'A fault restarted the host.',
};

export function rulesMarkdown(): string {
  return `# Rules

<!-- Generated from the rule definitions. After changing one, run: npx vitest run test/analysis/checker.test.js -u -->

\`agent-tape check\` runs every rule over a recording in one pass.

\`\`\`sh
agent-tape check bug.tape
agent-tape check bug.tape --fail-on warning --ignore acp/schema --ignore 'rpc/*'
agent-tape check bug.tape --json
\`\`\`

It exits with 1 if there is a finding at the \`--fail-on\` level (\`error\` by default) or above, with 0 if there is none,
and with 2 if it could not run or the recording has no frames. What it could not judge is an \`rpc/not-judged\` warning.
\`--json\` prints an array of \`{rule, severity, n, message, related}\`, where \`n\` is the
entry that the finding is about and \`related\` lists up to ${MOST_RELATED} more.

An **error** is provable from the wire. A **warning** rests on a threshold, or on a point where the specification is
silent. **Info** explains. Repeats of one cause make one finding, whose message ends with their number. After
${MOST_FINDINGS_PER_RULE} findings of one rule, one more counts the rest. The \`rpc/\` rules hold for every protocol.

| Rule | Level | Fires when |
| --- | --- | --- |
${RULES.map(({ id, severity, firesWhen }) => `| [\`${id}\`](#${id.replace('/', '')}) | ${severity} | ${firesWhen} |`).join('\n')}

## Holes and faults

No rule reports a frame that a fault made. Each rule also stays quiet when one of the disturbances that it lists lies
between the first entry that its verdict rests on and the verdict. How a peer mishandles a fault is still reported: a
host that accepts an injected second turn trips \`ahp/turn-overwritten\`.

| Disturbance | Meaning |
| --- | --- |
${Object.entries(DISTURBANCES)
  .map(([name, meaning]) => `| ${name} | ${meaning} |`)
  .join('\n')}

${RULES.map(section).join('\n')}`;
}

function section({ id, severity, firesWhen, explanation, silencedBy }: Rule): string {
  return `## ${id}\n\n${firesWhen}\n\n${explanation}\n\nLevel: ${severity}. Silenced by: ${silencedBy.join(', ')}.\n`;
}

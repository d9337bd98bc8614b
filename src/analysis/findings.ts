// Gathers reports into findings: one for each cause, and a bounded number for each rule.
import type { Finding, Report, Rule } from '../core/parts/rule.js';
import { count } from '../support/display.js';
import { obtain } from '../support/maps.js';

export const MOST_RELATED = 20;
export const MOST_FINDINGS_PER_RULE = 200;

interface Group {
  finding: Finding;
  serial: number | undefined;
}

export class Findings {
  /** By rule and severity, then by cause. */
  readonly #groups = new Map<string, Map<string | undefined, Group>>();
  readonly #onFinding: ((finding: Finding) => void) | undefined;

  constructor(onFinding?: (finding: Finding) => void) {
    this.#onFinding = onFinding;
  }

  get all(): Finding[] {
    return [...this.#groups.values()]
      .flatMap((groups) => Array.from(groups.values(), ({ finding }) => finding))
      .sort((a, b) => a.n - b.n || a.rule.localeCompare(b.rule));
  }

  add(rule: Rule, report: Report): void {
    const { n, side, serial, severity = rule.severity, cause = `entry ${n}` } = report;
    const groups = obtain(this.#groups, `${rule.id} ${severity}`, () => new Map<string | undefined, Group>());
    const isOverflow = !groups.has(cause) && groups.size >= MOST_FINDINGS_PER_RULE;
    const key = isOverflow ? undefined : cause;
    const group = groups.get(key);
    if (group) {
      relate(group.finding, [n]);
      if (!isOverflow && serial !== undefined && serial <= (group.serial ?? -Infinity)) return;
      group.serial = serial;
      group.finding.count++;
      return;
    }

    const rest = ` After ${count(MOST_FINDINGS_PER_RULE, 'finding')} of this rule, the rest are counted here.`;
    const message = report.message + (isOverflow ? rest : '');
    const finding: Finding = { rule: rule.id, severity, n, message, related: [], side, count: 1 };
    relate(finding, report.related ?? []);
    groups.set(key, { finding, serial });
    this.#onFinding?.(finding);
  }
}

function relate({ n, related }: Finding, entries: readonly (number | undefined)[]): void {
  for (const entry of entries) {
    if (related.length === MOST_RELATED) return;
    if (!entry || entry === n || related.includes(entry)) continue;
    related.push(entry);
    related.sort((a, b) => a - b);
  }
}

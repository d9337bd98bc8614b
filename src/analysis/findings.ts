// Gathers reports into findings: one for each cause, and a bounded number for each rule.
import type { Finding, LoggedError, Report, Rule, Subject } from '../core/parts/rule.js';
import { count } from '../support/display.js';
import { obtain } from '../support/maps.js';

export const MOST_RELATED = 20;
export const MOST_FINDINGS_PER_RULE = 200;

export interface FindingListener {
  /** Hears each cause once, when it is first seen. */
  onFinding?(finding: Finding): void;
  /** A finding that was heard has turned out to be a symptom of another, or no fault at all. */
  onWithdrawn?(finding: Finding): void;
}

interface Group {
  finding: Finding;
  serial: number | undefined;
  /** What each of its reports may be a symptom of. Past a limit it is absent, and the finding stays whatever is explained. */
  subjects: Report['unlessExplained'][] | undefined;
  remove(): void;
}

export class Findings {
  /** By rule and severity, then by cause. */
  readonly #groups = new Map<string, Map<string | undefined, Group>>();
  readonly #explained = new Set<Subject | undefined>();
  readonly #bySubject = new Map<Subject | undefined, Group[]>();

  constructor(private readonly listener: FindingListener) {}

  get all(): Finding[] {
    return [...this.#groups.values()]
      .flatMap((groups) => Array.from(groups.values(), ({ finding }) => finding))
      .sort((a, b) => a.n - b.n || a.rule.localeCompare(b.rule));
  }

  /** Withdraws each finding of which every report is now explained. */
  explain(subjects: Report['explains'] = []): void {
    for (const subject of subjects) {
      if (subject === undefined) continue;
      this.#explained.add(subject);
      for (const group of this.#bySubject.get(subject) ?? []) {
        if (!group.subjects?.every((some) => this.isExplained(some))) continue;
        group.subjects = undefined;
        group.remove();
        this.listener.onWithdrawn?.(group.finding);
      }
      this.#bySubject.delete(subject);
    }
  }

  /** `logged` is asked only for a new finding. */
  add(rule: Rule, report: Report, logged: () => LoggedError[]): void {
    const { n, side, serial, unlessExplained, severity = rule.severity, cause = `entry ${n}` } = report;
    const groups = obtain(this.#groups, `${rule.id} ${severity}`, () => new Map<string | undefined, Group>());
    const isOverflow = !groups.has(cause) && groups.size >= MOST_FINDINGS_PER_RULE;
    const key = isOverflow ? undefined : cause;
    let group = groups.get(key);
    if (group) {
      relate(group.finding, [n]);
      this.#noteSubjects(group, unlessExplained);
      if (!isOverflow && serial !== undefined && serial <= (group.serial ?? -Infinity)) return;
      group.serial = serial;
      group.finding.count++;
      return;
    }

    const rest = ` After ${count(MOST_FINDINGS_PER_RULE, 'finding')} of this rule, the rest are counted here.`;
    const message = report.message + (isOverflow ? rest : '');
    const finding: Finding = { rule: rule.id, severity, n, message, related: [], side, count: 1 };
    relate(finding, report.related ?? []);
    const errors = logged();
    if (errors.length > 0) finding.logged = errors;
    groups.set(key, (group = { finding, serial, subjects: [], remove: () => groups.delete(key) }));
    this.#noteSubjects(group, unlessExplained);
    this.listener.onFinding?.(finding);
  }

  #noteSubjects(group: Group, subjects: Report['unlessExplained'] = []): void {
    if (!group.subjects) return;
    if (group.subjects.push(subjects) > MOST_RELATED) group.subjects = undefined;
    for (const subject of subjects) if (subject !== undefined) obtain(this.#bySubject, subject, () => []).push(group);
  }

  isExplained(subjects: Report['unlessExplained'] = []): boolean {
    return subjects.some((subject) => this.#explained.has(subject));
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

import type { Rule, Watcher } from '../../rule.js';
import type { AcpChange, AcpFold } from '../fold.js';

export type AcpRule = Rule<AcpFold, AcpChange>;
export type AcpWatcher = Watcher<AcpFold, AcpChange>;

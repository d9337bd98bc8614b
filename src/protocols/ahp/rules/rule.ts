import type { Rule, Watcher } from '../../../core/parts/rule.js';
import type { AhpChange } from '../changes.js';
import type { AhpFold } from '../fold.js';

export type AhpRule = Rule<AhpFold, AhpChange>;
export type AhpWatcher = Watcher<AhpFold, AhpChange>;

// The rules that compare a turn with the turn below that serves it. They see all hosts at once.
import type { Rule } from '../../core/parts/rule.js';
import { cancelNotPassed } from './cancel-not-passed.js';
import { historyReadEarly } from './history-read-early.js';
import { oldTurnShown } from './old-turn-shown.js';
import { promptNotPassed } from './prompt-not-passed.js';
import { promptSteered } from './prompt-steered.js';
import { stopIgnored } from './stop-ignored.js';
import { turnEndedEarly } from './turn-ended-early.js';
import { turnStaysOpen } from './turn-stays-open.js';

export const HOP_RULES: readonly Rule[] = [
  cancelNotPassed,
  promptNotPassed,
  stopIgnored,
  oldTurnShown,
  promptSteered,
  turnEndedEarly,
  turnStaysOpen,
  historyReadEarly,
];

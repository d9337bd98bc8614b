// The rules that rest on turns alone, and so serve every protocol that has them.
import type { Rule } from '../../core/parts/rule.js';
import { answerLeftOpen } from './answer-left-open.js';
import { empty } from './empty.js';
import { failed } from './failed.js';
import { repeatedOutput } from './repeated-output.js';
import { stopUnanswered } from './stop-unanswered.js';
import { toolInTwoSessions } from './tool-in-two-sessions.js';
import { toolLeftOpen } from './tool-left-open.js';
import { toolRunsLong } from './tool-runs-long.js';

export const TURN_RULES: readonly Rule[] = [
  failed,
  empty,
  toolLeftOpen,
  toolRunsLong,
  answerLeftOpen,
  stopUnanswered,
  repeatedOutput,
  toolInTwoSessions,
];

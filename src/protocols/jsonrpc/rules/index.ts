import type { Rule } from '../../../core/parts/rule.js';
import { disconnected } from './disconnected.js';
import { idReused } from './id-reused.js';
import { largeFrame } from './large-frame.js';
import { malformed } from './malformed.js';
import { notJson } from './not-json.js';
import { notJudged } from './not-judged.js';
import { refused } from './refused.js';
import { unanswered } from './unanswered.js';
import { unknownResponse } from './unknown-response.js';

export const rules: readonly Rule[] = [
  notJson,
  malformed,
  unknownResponse,
  idReused,
  refused,
  unanswered,
  largeFrame,
  disconnected,
  notJudged,
];

import type { Rule } from '../../../core/parts/rule.js';
import { idReused } from './id-reused.js';
import { largeFrame } from './large-frame.js';
import { notJson } from './not-json.js';
import { notJudged } from './not-judged.js';
import { unanswered } from './unanswered.js';
import { unknownResponse } from './unknown-response.js';

export const rules: readonly Rule[] = [notJson, unknownResponse, idReused, unanswered, largeFrame, notJudged];

import type { Rule } from '../../../core/parts/rule.js';
import { cancelIgnored } from './cancel-ignored.js';
import { cancelWrongResult } from './cancel-wrong-result.js';
import { cancelledUnasked } from './cancelled-unasked.js';
import { emptyTurnAfterCancel } from './empty-turn-after-cancel.js';
import { loadReplayDiffers } from './load-replay-differs.js';
import { loadReplayLate } from './load-replay-late.js';
import { permissionLeftOpen } from './permission-left-open.js';
import { promptOverlap } from './prompt-overlap.js';
import { schema } from './schema.js';
import { turnResidue } from './turn-residue.js';
import { turnStalled } from './turn-stalled.js';
import { updateAfterTurn } from './update-after-turn.js';
import { updateBeforeSession } from './update-before-session.js';

export const rules: readonly Rule[] = [
  turnStalled,
  cancelWrongResult,
  cancelIgnored,
  cancelledUnasked,
  promptOverlap,
  updateAfterTurn,
  turnResidue,
  emptyTurnAfterCancel,
  permissionLeftOpen,
  loadReplayLate,
  loadReplayDiffers,
  updateBeforeSession,
  schema,
];

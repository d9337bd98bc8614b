import type { Rule } from '../../../core/parts/rule.js';
import { announcedTwice } from './announced-twice.js';
import { cancelIgnored } from './cancel-ignored.js';
import { cancelWrongResult } from './cancel-wrong-result.js';
import { cancelledUnasked } from './cancelled-unasked.js';
import { contract } from './contract.js';
import { emptyTurnAfterCancel } from './empty-turn-after-cancel.js';
import { lifecycle } from './lifecycle.js';
import { loadReplayDiffers } from './load-replay-differs.js';
import { loadReplayLate } from './load-replay-late.js';
import { notOffered } from './not-offered.js';
import { permissionLeftOpen } from './permission-left-open.js';
import { promptOverlap } from './prompt-overlap.js';
import { resumeReplaysHistory } from './resume-replays-history.js';
import { schema } from './schema.js';
import { turnResidue } from './turn-residue.js';
import { turnStalled } from './turn-stalled.js';
import { unknownToolCall } from './unknown-tool-call.js';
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
  resumeReplaysHistory,
  announcedTwice,
  unknownToolCall,
  notOffered,
  contract,
  lifecycle,
  schema,
];

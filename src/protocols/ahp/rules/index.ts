import type { Rule } from '../../../core/parts/rule.js';
import { actionAfterTurnEnd } from './action-after-turn-end.js';
import { appliedTwice } from './applied-twice.js';
import { approvalUnseen } from './approval-unseen.js';
import { clientToolDropped } from './client-tool-dropped.js';
import { clientToolMishandled } from './client-tool-mishandled.js';
import { commandContract } from './command-contract.js';
import { deliveryContract } from './delivery-contract.js';
import { dispatchSkipped } from './dispatch-skipped.js';
import { dispatchStorm } from './dispatch-storm.js';
import { duplicateAction } from './duplicate-action.js';
import { echoMissing } from './echo-missing.js';
import { hostRestarted } from './host-restarted.js';
import { invalidAction } from './invalid-action.js';
import { invalidCredit } from './invalid-credit.js';
import { noTarget } from './no-target.js';
import { removedMessageRan } from './removed-message-ran.js';
import { replayGap } from './replay-gap.js';
import { seqRegressed } from './seq-regressed.js';
import { stateDrift } from './state-drift.js';
import { steeringStuck } from './steering-stuck.js';
import { subscriptionLost } from './subscription-lost.js';
import { toolOwnerGone } from './tool-owner-gone.js';
import { turnOverwritten } from './turn-overwritten.js';
import { turnStalled } from './turn-stalled.js';
import { windowExceeded } from './window-exceeded.js';

export const rules: readonly Rule[] = [
  turnOverwritten,
  actionAfterTurnEnd,
  duplicateAction,
  seqRegressed,
  replayGap,
  stateDrift,
  appliedTwice,
  echoMissing,
  hostRestarted,
  subscriptionLost,
  windowExceeded,
  commandContract,
  toolOwnerGone,
  steeringStuck,
  dispatchStorm,
  turnStalled,
  noTarget,
  invalidAction,
  deliveryContract,
  invalidCredit,
  dispatchSkipped,
  removedMessageRan,
  clientToolMishandled,
  clientToolDropped,
  approvalUnseen,
];

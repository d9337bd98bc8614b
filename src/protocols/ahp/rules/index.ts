import type { Rule } from '../../../core/parts/rule.js';
import { actionAfterTurnEnd } from './action-after-turn-end.js';
import { appliedTwice } from './applied-twice.js';
import { commandContract } from './command-contract.js';
import { dispatchStorm } from './dispatch-storm.js';
import { duplicateAction } from './duplicate-action.js';
import { echoMissing } from './echo-missing.js';
import { hostRestarted } from './host-restarted.js';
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
];

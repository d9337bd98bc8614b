import { answersInjectedRequest, type Meddler } from '../../core/parts/faults.js';

/** With no turns to meddle in, it only hides the answers to duplicated requests. */
export const meddler: Meddler = {
  see: () => {},
  cancel: () => undefined,
  preempt: () => undefined,
  answersUs: answersInjectedRequest,
};

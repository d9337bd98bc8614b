import type { Framing } from '../wire/link.js';

/** The options that `hunt` and `probe` share. */
export interface TrialFlags {
  upstream?: string;
  framing?: Framing;
  jobs: number;
  timeout: number;
  startTimeout: number;
  cwd?: string;
  allowSideEffects?: boolean;
  dryRun?: boolean;
  json?: boolean;
  output?: string;
}

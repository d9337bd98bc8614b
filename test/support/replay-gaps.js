const LOST = 'a frame that a cut swallowed is not sent again';
const SIGN_IN = 'a redacted sign-in is not sent';
const ONE_HOP = 'one hop of a chain is driven';

/** The recordings whose every frame the fake client does not repeat, and why. They drive all the same. */
export const REPLAY_GAPS = {
  'recordings/vscode-lost-prompt': LOST,
  'recordings/bridge-cancel': ONE_HOP,
  'streaming/cut-confirm': LOST,
  'streaming/version-0.5': 'version 0.5 is not known',
  'workbench/one-turn': SIGN_IN,
  'workbench/seven-turns': SIGN_IN,
  'workbench/starts-with-reconnect': SIGN_IN,
  'agents/codex-acpx-resume-three-processes': 'a process that is never prompted ends before its last update',
  'agents/codex-bridge-down-app-server': 'answers that crossed may come in the other order',
  'agents/opencode-acpx-with-mcp-both-sides': ONE_HOP,
};

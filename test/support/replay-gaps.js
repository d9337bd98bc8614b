const LOST = 'a frame that was lost in a cut is not played';
const WORKBENCH = "the whole editor's traffic is not all matched";

/** The recordings that the fake client and the fake host do not yet play in full to each other, and why. */
export const REPLAY_GAPS = {
  'recordings/vscode-lost-prompt': LOST,
  'streaming/cut-confirm': LOST,
  'streaming/version-0.5': 'a turn of version 0.5 is not matched',
  'workbench/one-turn': WORKBENCH,
  'workbench/seven-turns': WORKBENCH,
  'workbench/starts-with-reconnect': WORKBENCH,
  'agents/codex-acpx-resume-three-processes': 'a session resumed over three processes is not matched',
  'agents/codex-bridge-down-app-server': 'plain JSON-RPC is not all matched',
  'agents/opencode-acpx-with-mcp-both-sides': 'only part of a file with both ACP and MCP is played',
};

// A state folder with a few recordings in it.
import { onTestFinished, vi } from 'vitest';
import { scratch } from './cli.js';
import { acpHandshake, acpSession, acpTurn, c2s, chunk, notification, prompt, spaced, stderr } from './frames.js';
import { store } from './recordings.js';

export const DAY = 86_400_000;

export const talk = (words, ...chunks) =>
  spaced([...acpHandshake(), ...acpSession(1, 's'), ...acpTurn(2, 's', words, chunks)]);

const HUNG_CANCEL = spaced([
  ...acpHandshake(),
  ...acpSession(1, 's'),
  prompt('Refactor the parser'),
  c2s(notification('session/cancel', { sessionId: 's' })),
  { ...chunk('still going'), t: 60_000 },
  { ...stderr('bye'), t: 61_000 },
]);

/** It is the state folder of this process too, until the test ends. */
export function library() {
  const home = scratch();
  for (const name of ['AGENT_TAPE_HOME', 'HOME', 'XDG_CONFIG_HOME', 'APPDATA']) vi.stubEnv(name, home);
  onTestFinished(() => void vi.unstubAllEnvs());
  store(home, 'new.tape', talk('Order a drink', 'One ca', 'fé, please'));
  store(home, 'hung.tape', HUNG_CANCEL, DAY);
  store(home, 'old.tape', talk('Say hello', 'Hello'), 10 * DAY);
  return home;
}

import { DueAnswers } from '../../proxy/due-answers.js';
import { RelayGroup } from '../../proxy/relay-group.js';
import { dialAsClient } from '../../proxy/transports.js';
import { UserError } from '../../support/errors.js';
import { NO_CODE, NORMAL } from '../../wire/link.js';
import { OwnStdioLink } from '../../wire/stdio.js';
import { parseUpstream } from '../../wire/upstream.js';
import { tell } from '../output.js';
import { exitLike } from '../signals.js';

export async function run(url: string, { timeout }: { timeout: number }): Promise<number> {
  const { link, refused } = await dialAsClient(parseUpstream(url)).catch((error: Error) => {
    throw new UserError(error.message);
  });
  let wasRefused = false;
  void refused?.then(() => (wasRefused = true));
  const answers = new DueAnswers(link, timeout);
  const { code } = await new RelayGroup({ tell }).join(new OwnStdioLink('lines'), answers.link, {}).ended;
  if (wasRefused) return exitLike({ code: 2 });
  if (answers.areMissing) tell('stdin has ended, and the host has not sent all the answers that were due');
  return exitLike({ code: !answers.areMissing && (code === NORMAL || code === NO_CODE) ? 0 : 1 });
}

import { RelayGroup } from '../../proxy/relay-group.js';
import { UserError } from '../../support/errors.js';
import { dial, parseUpstream } from '../../wire/dial.js';
import { NO_CODE } from '../../wire/link.js';
import { OwnStdioLink } from '../../wire/stdio.js';
import { exitLike } from '../live.js';
import { tell } from '../output.js';

const NORMAL = 1000;

export async function run(url: string): Promise<number> {
  const { link } = await dial(parseUpstream(url), { target: '/', headers: {}, subprotocols: [] }).catch(
    (error: Error) => {
      throw new UserError(error.message);
    },
  );
  link.endInput = () => link.close({ code: NORMAL });
  const { code } = await new RelayGroup({ tell }).join(new OwnStdioLink('lines'), link, {}).ended;
  return exitLike({ code: code === NORMAL || code === NO_CODE ? 0 : 1 });
}

import { mark } from '../../proxy/control/orders.js';
import { splitOperands, withLive } from '../control.js';

export async function run(first: string | undefined, second: string | undefined): Promise<void> {
  const { path, text = '' } = splitOperands(first, second);
  await withLive(path, (proxies) => mark(proxies, text).then(() => 'marked'));
}

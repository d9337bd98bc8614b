// Listing and searching many recordings, against starting the command.
import { makeLibrary } from './library.js';
import { median, sideBySide, tape, timed } from './processes.js';
import { printTargetHead, row } from './tables.js';

export async function list() {
  printTargetHead('list');
  const home = await makeLibrary(2000);
  const listed = (...args) => timed(tape('list', ...args), home);
  await listed();
  const times = await sideBySide(
    15,
    () => timed(tape('--version')),
    () => listed('--since', '2d', '--rule', 'acp/cancel*'),
    () => listed('--grep', 'question 7 of 1234'),
    () => listed('--grep', 'question'),
  );
  const [version, byRule, byText, byAny] = times.map(median);
  row('`list --since --rule` of 2,000 recordings, against `--version`', byRule, version, 'ms', { most: 3 });
  row('`list --grep` of 2,000 recordings, against `--version`', byText, version, 'ms', { most: 3 });
  row('The same, where every recording matches', byAny, version, 'ms', { most: 3 });
}

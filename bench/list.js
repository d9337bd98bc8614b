// Listing and searching many recordings, against starting the command.
import { makeLibrary } from './library.js';
import { sideBySide, tape, timed } from './processes.js';
import { printComparison, printComparisonHead } from './tables.js';

export async function list() {
  printComparisonHead('Among 2,000 recordings, ms, against `--version`');
  const home = await makeLibrary(2000);
  const listed = (...args) => timed(tape('list', ...args), home);
  await listed();
  const [version, byRule, byText, byAny] = await sideBySide(
    15,
    () => timed(tape('--version')),
    () => listed('--since', '2d', '--rule', 'acp/cancel*'),
    () => listed('--grep', 'question 7 of 1234'),
    () => listed('--grep', 'question'),
  );
  printComparison('`list --since --rule`', byRule, version);
  printComparison('`list --grep`, where one recording matches', byText, version);
  printComparison('The same, where all match', byAny, version);
}

import { listRecordings } from '../../formats/listing.js';
import { recordingsFolder } from '../../store/location.js';
import { safeJson, safeLine } from '../../support/display.js';
import { duration } from '../../support/duration.js';
import { printLines, table, tell } from '../output.js';

export async function run(options: { json?: boolean }): Promise<void> {
  const listings = await listRecordings();
  if (options.json) return printLines([safeJson(listings, 2)]);
  if (listings.length === 0) return tell(`no recordings in ${recordingsFolder()}`);
  const rows = listings.map(({ path, started, protocols, connections, entries, milliseconds, problem }) =>
    [
      started ? new Date(started).toLocaleString('sv') : '',
      protocols?.join('+') ?? 'unreadable',
      String(connections ?? ''),
      String(entries ?? ''),
      milliseconds === undefined ? '' : duration(milliseconds),
      problem ?? path,
    ].map(safeLine),
  );
  await printLines(table([['STARTED', 'PROTOCOL', 'CONNECTIONS', 'ENTRIES', 'LENGTH', 'FILE'], ...rows]));
}

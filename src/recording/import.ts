import type { Database } from './database.js';
import { readText } from './formats/text.js';
import { RecordingWriter } from './writer.js';

/** Stores the files' entries, redacted, in an empty recording. */
export async function importInto(db: Database, paths: readonly string[]): Promise<void> {
  const writer = new RecordingWriter(db);
  let connBase = 0;
  let timeBase = 0;
  for (const path of paths) {
    let [conn, t] = [connBase, timeBase];
    for await (const drafts of readText(path)) {
      const moved = drafts.map((draft) => ({ ...draft, t: draft.t + timeBase, conn: draft.conn + connBase }));
      for (const draft of moved) [conn, t] = [Math.max(conn, draft.conn), Math.max(t, draft.t)];
      writer.append(moved);
    }
    [connBase, timeBase] = [conn, t];
  }
}

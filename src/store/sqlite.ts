// Loads SQLite's native module, which works only under the Node major that it was built for.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type BetterSqlite from 'better-sqlite3';
import { reasonOf, UserError } from '../support/errors.js';

/** The build puts every output file one folder below the package's root. */
const PACKAGE_ROOT = fileURLToPath(new URL('..', import.meta.url));

export class SqliteLoadError extends UserError {}

let loaded: typeof BetterSqlite | undefined;

/** Loaded on first use, so that an agent starts without it. */
export function loadSqlite(): typeof BetterSqlite {
  if (loaded) return loaded;
  try {
    const Sqlite = createRequire(import.meta.url)('better-sqlite3') as typeof BetterSqlite;
    // The library loads its native part with the first database.
    new Sqlite(':memory:').close();
    return (loaded = Sqlite);
  } catch (error) {
    const rebuild = `run "npm rebuild better-sqlite3" in ${PACKAGE_ROOT}`;
    throw new SqliteLoadError(
      /NODE_MODULE_VERSION|did not self-register/.test(reasonOf(error))
        ? `better-sqlite3 was built for another Node than ${process.version} (${process.execPath}); put the Node that installed agent-tape first on PATH, or ${rebuild} with this one`
        : `cannot load better-sqlite3 (${reasonOf(error)
            .split('\n')[0]!
            .replace(/\. Tried:$/, '')}); ${rebuild}, or install agent-tape again`,
    );
  }
}

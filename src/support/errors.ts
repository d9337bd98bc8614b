/** A problem that the user can mend. It is shown as one line, with no stack trace, and exit status 2. */
export class UserError extends Error {
  override name = 'UserError';
}

const REASONS: Record<string, string> = {
  EACCES: 'permission denied',
  EADDRINUSE: 'the port is in use',
  EADDRNOTAVAIL: 'that address is not on this machine',
  ECONNREFUSED: 'connection refused',
  EEXIST: 'it exists already',
  EISDIR: 'it is a folder',
  ENOENT: 'no such file or folder',
  ENOSPC: 'the disk is full',
  ENOTDIR: 'part of the path is not a folder',
  ENOTFOUND: 'no such host',
  EPERM: 'permission denied',
  EROFS: 'the file system is read-only',
  SQLITE_FULL: 'the disk is full',
};

export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

/** The cause of a failure in plain words, without the path that Node repeats. */
export function reasonOf(error: unknown): string {
  return REASONS[codeOf(error)] ?? (error instanceof Error ? error.message : String(error));
}

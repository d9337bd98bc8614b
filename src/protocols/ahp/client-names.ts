// A recording that starts midway does not say whose a connection is.
const UNNAMED = 'connection-';

export function unnamedClient(conn: number): string {
  return UNNAMED + conn;
}

/** Whether an envelope's origin is this client. One that has no name may be any. */
export function mayBeFrom(origin: { clientId: string }, client: string): boolean {
  return origin.clientId === client || client.startsWith(UNNAMED);
}

import prettyMilliseconds from 'pretty-ms';

export function duration(milliseconds: number): string {
  return milliseconds < 10 ? `${milliseconds.toFixed(1)}ms` : prettyMilliseconds(milliseconds);
}

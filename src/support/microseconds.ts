/** Milliseconds to three places, so that a sum of times does not show its rounding error. */
export function toMicrosecond(milliseconds: number): number {
  return Math.round(milliseconds * 1000) / 1000;
}

// Finds the time of a log's record.
import type { JsonObject } from '../../support/json.js';

export interface LogTime {
  ms: number;
  /** It counts from 1970, from midnight, or from the start of the log. */
  from: 'epoch' | 'midnight' | 'start';
}

const DATE =
  /(\d{4})[-/](\d\d)[-/](\d\d)[T\s](\d\d:\d\d:\d\d)(?:[.,](\d{1,30}))?(?![\d.,]*\s?[AP]M\b)(?: ?(Z\b|[+-]\d\d:?\d\d))?/;
const CLOCK = /(?<![\d:])(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?(?:\s?([AP])M\b)?/;
const SECONDS = /^\[?\s*\+?(\d{1,7}\.\d+)s?\]?\s/;
const TIME_KEY =
  /^[_@]?(t|ts|at|when|time|timestamp|date|datetime|asctime|elapsed|offset|rel|relative)_?(ms|millis|s|secs?|seconds|us|ns)?$/i;
const LIKELY_KEY = /time|[a-z]At$|_at(_ms)?$/;
const UNIT_MS: Record<string, number> = { s: 1000, sec: 1000, secs: 1000, seconds: 1000, us: 1e-3, ns: 1e-6 };

/** A date with no zone is in the reader's zone. */
export function timeInText(text: string): LogTime | undefined {
  const date = DATE.exec(text);
  if (date) {
    const [, year, month, day, clock, fraction = '0', zone = ''] = date;
    const ms = Date.parse(`${year}-${month}-${day}T${clock}${zone}`) + Number(`0.${fraction}`) * 1000;
    return Number.isNaN(ms) ? undefined : { ms, from: 'epoch' };
  }
  const [clock, hours, minutes, seconds, fraction = '0', half] = CLOCK.exec(text) ?? [];
  if (clock !== undefined) {
    const hour = half ? (Number(hours) % 12) + (half === 'P' ? 12 : 0) : Number(hours);
    return { ms: (hour * 3600 + Number(minutes) * 60 + Number(`${seconds}.${fraction}`)) * 1000, from: 'midnight' };
  }
  const elapsed = SECONDS.exec(text)?.[1];
  if (elapsed !== undefined) return { ms: Number(elapsed) * 1000, from: 'start' };
  return sinceEpoch(Number(/^\[?(1\d{9,18}(\.\d+)?)\b/.exec(text)?.[1]));
}

export function timeInMembers(record: JsonObject): LogTime | undefined {
  let likely: LogTime | undefined;
  for (const [key, value] of Object.entries(record)) {
    const named = TIME_KEY.exec(key);
    if (!named && !LIKELY_KEY.test(key)) continue;
    const time =
      typeof value === 'string' ? timeInText(value) : typeof value === 'number' ? sinceEpoch(value) : undefined;
    if (named && time) return time;
    if (named && typeof value === 'number' && Math.abs(value) < 1e15)
      likely = { ms: value * (UNIT_MS[named[2]?.toLowerCase() ?? ''] ?? 1), from: 'start' };
    likely ??= time;
  }
  return likely;
}

/** Only one of seconds, milliseconds, microseconds and nanoseconds puts a number between 2001 and 2100. */
function sinceEpoch(value: number): LogTime | undefined {
  const ms = [value * 1000, value, value / 1e3, value / 1e6].find((time) => time >= 1e12 && time < 4.1e12);
  return ms === undefined ? undefined : { ms, from: 'epoch' };
}

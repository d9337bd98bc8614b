// The host's own log, which it sends to subscribers as OpenTelemetry log records.
import type { Message } from '../../core/message.js';
import type { LogLine } from '../../core/parts/state.js';
import { preview } from '../../support/display.js';
import { numberOf, objectOf, objectsOf, stringOf } from '../../support/json.js';

/** OpenTelemetry gives each level four severity numbers, from 1. */
const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];
const NO_LINES: readonly LogLine[] = [];

export function logLines({ method, params }: Message): readonly LogLine[] {
  if (method !== 'otlp/exportLogs') return NO_LINES;
  return objectsOf(objectOf(params.payload).resourceLogs)
    .flatMap(({ scopeLogs }) => objectsOf(scopeLogs))
    .flatMap(({ logRecords }) => objectsOf(logRecords))
    .map(({ severityNumber, severityText, body }) => {
      const level = LEVELS[Math.ceil((numberOf(severityNumber) ?? 0) / 4) - 1] ?? stringOf(severityText) ?? 'log';
      const text = stringOf(objectOf(body).stringValue) ?? preview(body, 200);
      return { level, isError: /^(error|fatal)$/i.test(level), text };
    });
}

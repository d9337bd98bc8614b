import { expect, test } from 'vitest';
import { describeRow } from '../../src/analysis/describe.js';
import { stepsOf } from '../../src/protocols/index.js';
import { MINUTE, Script, turnStarted } from '../support/script.js';

function log(line, severityNumber, stringValue) {
  const resourceLogs = [{ scopeLogs: [{ logRecords: [{ severityNumber, body: { stringValue } }] }] }];
  return line.notify('s2c', 'otlp/exportLogs', { channel: 'ahp-otlp://logs/trace', payload: { resourceLogs } });
}

test("a finding lists the errors on its own agent's stderr just before it", () => {
  const script = new Script();
  const line = script.acp().newSession();
  line.raw('stderr', 'Error: long ago');
  script.wait(MINUTE);
  const prompt = line.prompt();
  script.acp().raw('stderr', 'Error: another process');
  line.raw('stderr', 'loading');
  const n = line.raw('stderr', 'Error handling request {');
  line.raw('stderr', '    at throwError (a.js:1)');
  line.raw('stderr', "  message: 'quota',");
  prompt.fail(-32603);
  line.raw('stderr', 'Error: afterwards');
  expect(script.findings().map(({ logged }) => logged)).toEqual([
    [{ n, text: "Error handling request { message: 'quota'," }],
  ]);
});

test("an AHP host's log shows as level and text, and its errors in the next finding", () => {
  const script = new Script();
  const line = script.ahp().subscribe();
  log(line, 9, 'all is well');
  const n = log(line, 17, 'the queue broke');
  line.actions(1, turnStarted('a'), turnStarted('b'));
  expect(describeRow([...stepsOf(script.entries)][n - 1]).summary).toBe('error the queue broke');
  expect(script.findings()).toMatchObject([{ logged: [{ n, text: 'the queue broke' }] }]);
});

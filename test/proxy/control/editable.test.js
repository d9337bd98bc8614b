import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EditableText } from '../../../src/proxy/control/editable.js';
import { Redactor } from '../../../src/store/redaction/redactor.js';
import { c2s, request, response, s2c } from '../../support/frames.js';
import { runs } from '../../support/slow.js';

const SECRET = 'Zq81hW0xLm42vB7t' + 'Jd93kP5s';
const editable = (line) => new EditableText(line, new Redactor().peek([c2s(line)])[0]);
const signIn = request(1, 'authenticate', { resource: 'a', token: SECRET, password: 918273645 });

test('an editor sees no credential, and the peer gets each of them back', () => {
  const frame = editable(signIn);
  expect(frame.text).toContain('"token": "[redacted:1]",\n');
  expect(frame.text).not.toMatch(new RegExp(`${SECRET}|918273645`));
  const { sent, recorded } = frame.editFrom(frame.text.replace('"a"', '"b"'));
  expect(sent).toBe(signIn.replace('"a"', '"b"'));
  expect(JSON.parse(recorded).params).toEqual({ resource: 'b', token: '[redacted]', password: '[redacted]' });
});

test('a credential that is moved to a harmless key is still not recorded', () => {
  const frame = editable(signIn);
  const { sent, recorded } = frame.editFrom('{"note": "see [redacted:1]"}');
  expect([sent, recorded]).toEqual([`{"note":"see ${SECRET}"}`, '{"note":"see [redacted]"}']);
});

test.each([
  ['{"token": "[redacted]"}', 'stands for no credential'],
  ['{"token": "[redacted:7]"}', 'stands for no credential'],
  ['{"token": "[redacted:1"}', 'stands for no credential'],
  ['{"token": ', 'not JSON'],
  ['', 'not JSON'],
])('%j is refused', (saved, reason) => expect(() => editable(signIn).editFrom(saved)).toThrow(reason));

test("a peer's own text that looks like a placeholder stays its own", () => {
  const line = request(1, 'authenticate', { note: '[redacted:1]', token: SECRET });
  const frame = editable(line);
  expect(frame.editFrom(frame.text.replace('"id": 1', '"id": 2')).sent).toBe(line.replace('"id":1', '"id":2'));
});

test('a line that is not JSON is edited as it is, and stays one line', () => {
  expect(editable('Loaded 3 plugins').editFrom('Loaded 4\n').sent).toBe('Loaded 4');
  expect(() => editable('Loaded').editFrom('a\nb\n')).toThrow('one line');
});

test('laying out any JSON and saving it changes nothing but what was edited', () => {
  const check = fc.property(fc.json(), (json) => {
    const line = `{"id":1.0,"params":${json}}`;
    const frame = editable(line);
    expect(frame.editFrom(frame.text)).toBeUndefined();
    expect(frame.editFrom(frame.text.replace('1.0', '2.0')).sent).toBe(line.replace('1.0', '2.0'));
  });
  fc.assert(check, { seed: 17, numRuns: runs(200) });
});

test('a look at a sign-in result leaves it as secret as it was', () => {
  const redactor = new Redactor();
  redactor.redact([c2s(request(1, 'getPassword', {}))]);
  const answer = s2c(response(1, 'abc'));
  expect(redactor.peek([answer])).toEqual(redactor.peek([answer]));
  expect(redactor.peek([answer])[0]).toHaveLength(1);
  expect(redactor.redact([answer])[0].draft.line).toBe(response(1, '[redacted]'));
});

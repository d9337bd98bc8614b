import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openTemporary } from '../../../src/store/database.js';
import { Recording } from '../../../src/store/recording.js';
import { Redactor } from '../../../src/store/redaction/redactor.js';
import { RecordingWriter } from '../../../src/store/writer.js';
import {
  acpHandshake,
  acpSession,
  c2s,
  notification,
  prompt,
  request,
  s2c,
  stop,
  update,
} from '../../support/frames.js';
import { runs } from '../../support/slow.js';

const SECRET = 'Zq81hW0xLm42vB7t';
const KEY = 'sk-ant-api03-Ab12Cd34Ef56Gh78Ij90';
const HOLE = '"<text>"';
const PLAIN = ['"some "', '"words, "', '"and more"', '"é\\n"', '"\\"quoted\\" \\\\"', '"function"'];
const ODD = [SECRET, KEY]
  .flatMap((whole) => [whole, whole.slice(0, 5), whole.slice(5)])
  .concat('', 'password=', 'hunter2abc ', btoa(`token=${SECRET}`), 'me:pw123456@db:5432', '{"token":"abcd1234efgh"}')
  .concat('session-9f3k2m1x')
  .map((text) => JSON.stringify(text));
const BROKEN = ['"\\u005aq81hW0xLm42vB7t"', '"\\u12"', '"34"', '"\t"', '"a","b":"c"', '"open', '7', 'null'];

const action = (method, type, more, envelope) => (serverSeq) =>
  notification(method, { channel: 'ahp-chat:/c', action: { type, turnId: 't1', ...more }, ...envelope?.(serverSeq) });
const acpChunk = (session, kind) => () => update(session, kind, { content: { type: 'text', text: '<text>' } });
const DELTA = { partId: 'p', content: '<text>' };
const SHAPES = {
  acp: [
    acpChunk('s', 'agent_message_chunk'),
    acpChunk('s', 'user_message_chunk'),
    acpChunk('session-9f3k2m1x', 'agent_thought_chunk'),
    () => acpChunk('s', 'agent_message_chunk')().replace('"type":"text"', '"text":"first"'),
  ],
  ahp: [
    action('action', 'chat/delta', DELTA, (serverSeq) => ({ serverSeq })),
    action('action', 'terminal/data', { data: '<text>' }, (serverSeq) => ({ serverSeq })),
    action('action', 'chat/delta', DELTA, (serverSeq) => ({ serverSeq, origin: { clientId: 'c', clientSeq: 1 } })),
    action('dispatchAction', 'terminal/input', { data: '<text>' }, () => ({ clientSeq: 2 })),
    (serverSeq) => action('action', 'chat/delta', DELTA)().replace('{"channel"', `{"serverSeq":${serverSeq},"channel"`),
  ],
};
const OPENINGS = {
  acp: [...acpHandshake(), ...acpSession(1, 's'), prompt('hello')],
  ahp: [c2s(request(1, 'initialize', { channel: 'ahp-root://', clientId: 'c', protocolVersions: ['1.0.0'] }))],
};
const BETWEEN = {
  acp: [stop(2), prompt('again'), c2s(request(3, 'session/load', { sessionId: 's' }))],
  ahp: ['chat/turnStarted', 'chat/turnComplete'].map((type) =>
    s2c(action('action', type, {}, () => ({ serverSeq: 9 }))()),
  ),
};

const token = fc.oneof(
  { weight: 30, arbitrary: fc.constantFrom(...PLAIN) },
  { weight: 10, arbitrary: fc.constantFrom(...ODD) },
  fc.constantFrom(...BROKEN),
);
const signIn = (secret) => c2s(request(9, 'authenticate', { token: secret }));
const batches = fc.constantFrom('acp', 'ahp').chain((protocol) => {
  const chunks = fc.tuple(
    fc.constantFrom(...SHAPES[protocol]),
    fc.array(fc.tuple(token, fc.constantFrom(1, 1, 1, 1, 1, 1, 1, 3, 0, -2)), { minLength: 4, maxLength: 14 }),
  );
  const other = fc.constantFrom(...BETWEEN[protocol], signIn(SECRET), signIn('session-9f3k2m1x'));
  return fc.array(fc.array(fc.oneof(chunks, chunks, other), { maxLength: 4 }), { maxLength: 3 }).map((groups) => {
    let serverSeq = 0;
    const framesOf = ([shape, tokens]) =>
      tokens.map(([text, by]) => s2c(shape((serverSeq += by)).replace(HOLE, () => text)));
    return [OPENINGS[protocol], ...groups.map((parts) => parts.flatMap((part) => (part.dir ? part : framesOf(part))))];
  });
});

function stored(all) {
  const db = openTemporary();
  const writer = new RecordingWriter(db);
  for (const drafts of all) writer.append(drafts);
  const rows = [...new Recording(db, '').rows()].map(({ entry, facts }) => ({ ...entry, binary: undefined, ...facts }));
  db.close();
  return rows;
}

test('chunks in a run are redacted and stored as they are one by one', () => {
  let repeats = 0;
  const property = fc.property(batches, (all) => {
    // A frame with any further key is in no run.
    const singly = all.map((drafts) => drafts.map((draft) => ({ ...draft, binary: true })));
    expect(stored(all)).toEqual(stored(singly));
    repeats += new Redactor().redact(all.flat()).filter(({ repeat }) => repeat).length;
  });
  fc.assert(property, { seed: 1, numRuns: runs(1500) });
  expect(repeats).toBeGreaterThan(100);
});

test('only the first and the last chunk of a run are left to be parsed', () => {
  const drafts = Array.from({ length: 100 }, (_, index) =>
    s2c(SHAPES.ahp[0](index + 1).replace(HOLE, `"word ${index} "`)),
  );
  const repeats = new Redactor().redact(drafts).map(({ repeat }) => repeat?.serverSeq);
  expect(repeats).toEqual(drafts.map((_, index) => (index % 99 === 0 ? undefined : index + 1)));
});

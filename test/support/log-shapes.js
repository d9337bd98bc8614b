// Writes a conversation as other tools log it. Each shape takes entries with `t`, `dir` and `line`, and gives a file's text.
import fc from 'fast-check';

const START = Date.UTC(2030, 0, 1, 23, 59, 59, 990);
const iso = (t) => new Date(START + t).toISOString();
const spaced = (t) => iso(t).slice(0, 23).replace('T', ' ').replace('.', ',');
const pretty = (line) => JSON.stringify(JSON.parse(line), undefined, 2);
const way = ({ dir }, toHost, toClient) => (dir === 'c2s' ? toHost : toClient);
const lines = (frames, write, header = []) => `${[...header, ...frames.map(write)].join('\n')}\n`;
const records = (frames, write, header) => lines(frames, (frame) => JSON.stringify(write(frame)), header);

export const SHAPES = {
  'a JetBrains log': (frames) =>
    lines(
      frames,
      (frame) => `${spaced(frame.t)} [     34]   FINE - AcpTransport - ${way(frame, 'OUT', 'IN')}: ${frame.line}`,
      [`${spaced(0)} [      1]   INFO - Main - IDE STARTED`],
    ),
  'Rust tracing, from the agent': (frames) =>
    lines(
      frames,
      (frame) =>
        `${iso(frame.t)} DEBUG agent: polling Task { id: 4 }\n` +
        `\x1b[2m${iso(frame.t)}\x1b[0m TRACE rpc: ${way(frame, 'Received', 'Sending')} JSON-RPC message ${frame.line}`,
    ),
  'Python logging': (frames) =>
    lines(
      frames,
      (frame) => `${spaced(frame.t)} - bridge - DEBUG - ${way(frame, 'WS → stdio', 'stdio → WS')}: ${frame.line}`,
    ),
  'logfmt, with the mark last': (frames) =>
    lines(
      frames,
      (frame) => `time=${iso(frame.t)} msg=${JSON.stringify(`rpc ${frame.line}`)} dir=${way(frame, 'tx', 'rx')}`,
    ),
  'a corpus of objects': (frames) =>
    records(frames, (frame) => ({ t_ms: frame.t, dir: way(frame, 'send', 'recv'), line: JSON.parse(frame.line) }), [
      '{"corpus":1,"agent":"mock"}',
    ]),
  'a corpus of strings': (frames) =>
    records(
      frames,
      (frame) => ({ ts: iso(frame.t), direction: way(frame, 'fromClient', 'fromAgent'), json: frame.line }),
      [`{"exported_at":"${iso(9e9)}"}`],
    ),
  'a structured log': (frames) =>
    records(frames, (frame) => ({
      level: 20,
      meta: { time: START + frame.t },
      msg: `${way(frame, 'Wrote', 'Read')} ${frame.line.length} bytes`,
      fields: { jsonrpc: JSON.parse(frame.line) },
    })),
  tuples: (frames) => records(frames, (frame) => [frame.t, way(frame, '>', '<'), `${frame.line}\n`]),
  'a document': (frames) =>
    JSON.stringify(
      {
        exportedAt: START + 9e9,
        messages: frames.map((frame) => ({
          timestamp: START + frame.t,
          direction: way(frame, 'editor-to-agent', 'agent-to-editor'),
          raw: frame.line,
          payload: JSON.parse(frame.line),
        })),
      },
      undefined,
      4,
    ),
  'pretty-printed under headings': (frames) =>
    lines(frames, (frame) => `[${iso(frame.t).slice(11, 23)}] ${way(frame, '-->', '<--')}\n${pretty(frame.line)}\n`),
  'a paste in Markdown': (frames) =>
    lines(
      frames,
      (frame) => `The ${way(frame, 'editor', 'agent')} sends:\n\n\`\`\`json\n${pretty(frame.line)}\n\`\`\`\n`,
      ['# It hangs', 'My settings are `{"agent": {"method": "stdio"}}`.'],
    ),
  'Content-Length framing': (frames) =>
    frames.map(({ line }) => `Content-Length: ${Buffer.byteLength(line)}\r\n\r\n${line}`).join(''),
};

const MARKS = [
  ['out', 'in'],
  ['send', 'recv'],
  ['>>>', '<<<'],
  ['→', '←'],
  ['client->agent', 'agent->client'],
  ['stdin', 'stdout'],
  ['C2S', 'S2C'],
];
const STAMPS = [iso, spaced, (t) => iso(t).slice(11, 23), (t) => START + t, (t) => (START + t) / 1000];
const NOISE = [
  '=== started ===',
  '{"level":"info","req":{"method":"GET"}}',
  'at main (file.js:1) {',
  '[warn] {"retry": 2}',
  '"quoted",',
];

/** A function like those of `SHAPES`, put together at random. */
export const anyShape = fc
  .record({
    layout: fc.constantFrom('record', 'prefix', 'heading', 'document'),
    marks: fc.constantFrom(...MARKS, ...MARKS.map((pair) => pair.toReversed())),
    stamp: fc.constantFrom(...STAMPS),
    key: fc.oneof(
      fc.constantFrom('params', 'result', 'jsonrpc', 'line', 'error'),
      fc.stringMatching(/^x[a-zA-Z_]{0,8}$/),
    ),
    isString: fc.boolean(),
    indent: fc.constantFrom(0, 2, '\t'),
    noise: fc.array(fc.tuple(fc.nat(), fc.constantFrom(...NOISE)), { maxLength: 3 }),
    isFenced: fc.boolean(),
    newline: fc.constantFrom('\n', '\r\n'),
  })
  .map(({ layout, marks, stamp, key, isString, indent, noise, isFenced, newline }) => (frames) => {
    const body = ({ line }) => (isString ? line : JSON.parse(line));
    const json = (value) => JSON.stringify(value, undefined, indent);
    const record = (frame) => ({ ts: stamp(frame.t), way: way(frame, ...marks), [key]: body(frame) });
    const prefixed = (frame) =>
      `[${stamp(frame.t)}] ${way(frame, ...marks)}${layout === 'prefix' ? ' ' : '\n'}${json(JSON.parse(frame.line))}`;
    const parts =
      layout === 'document'
        ? [json({ version: 1, log: { entries: frames.map(record) } })]
        : frames.map(layout === 'record' ? (frame) => json(record(frame)) : prefixed);
    for (const [place, text] of noise) parts.splice(place % (parts.length + 1), 0, text);
    return `${(isFenced ? ['```', ...parts, '```'] : parts).join('\n')}\n`.replaceAll('\n', newline);
  });

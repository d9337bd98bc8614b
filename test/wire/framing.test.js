import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { headerFor } from '../../src/wire/framing.js';
import { FrameWriter, readFrames } from '../../src/wire/stdio.js';
import { cli, scratch, start } from '../support/cli.js';
import { AGENT_FILE } from '../support/peers/transport-agent.js';
import { anyText, check } from '../support/properties.js';
import { entriesOf } from '../support/sockets.js';
import { converse, startRecording, TRANSPORTS } from '../support/transports.js';

const framed = (text) => `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;

function framesOf(text, cuts, reading) {
  const [stream, bytes, frames] = [new PassThrough(), Buffer.from(text), []];
  readFrames(stream, reading, { frame: (frame) => frames.push(frame), end() {} });
  const ends = [...new Set([...cuts.map((cut) => cut % (bytes.length + 1)), bytes.length])].sort((a, b) => a - b);
  ends.forEach((end, index) => stream.emit('data', bytes.subarray(ends[index - 1] ?? 0, end)));
  stream.emit('end');
  return frames;
}

const cuts = fc.array(fc.nat());
const reading = fc.constantFrom('chunks', 'lines');

test('however a framed stream is cut, its frames are its bodies', () => {
  check(fc.constantFrom('', 'Starting\n', '[info] c\n'), fc.array(anyText), cuts, reading, (banner, texts, at, how) => {
    const frames = framesOf(banner + texts.map(framed).join(''), at, how).filter(({ header }) => header);
    expect(frames.map(({ data }) => String(data))).toEqual(texts);
  });
});

test('whatever a stream holds, its frames are written as the same bytes', () => {
  const headers = [framed('{}'), 'content-length:  02\n\né', 'Content-Type: x\r\n', 'Content-Length: 7\r\n', 'X: y\n'];
  const piece = fc.constantFrom(...headers, 'Cont', '\r\n', '\n', '{"a":1}', 'text');
  check(fc.array(piece), cuts, reading, (pieces, at, how) => {
    const written = [];
    const writer = new FrameWriter({ writable: true, writableCorked: 1, write: (bytes) => written.push(bytes) });
    for (const frame of framesOf(pieces.join(''), at, how)) writer.write(frame);
    expect(String(Buffer.concat(written))).toBe(pieces.join(''));
  });
});

test('a header after the first line of JSON is only a line', () => {
  const lines = framesOf('{}\nContent-Length: 2\n\n{}\n', [], 'lines').map(({ data }) => String(data));
  expect(lines).toEqual(['{}', 'Content-Length: 2', '', '{}']);
});

test('a frame that was changed keeps its headers, with its new length', () => {
  const header = Buffer.from('Content-Type: a\r\ncontent-length: 2\r\n\r\n');
  expect(String(headerFor({ data: Buffer.from('three'), header }))).toBe(
    'Content-Type: a\r\ncontent-length: 5\r\n\r\n',
  );
});

test('a length over the limit is refused before its body comes', async () => {
  const { child, done } = start(['record', '--', 'cat']);
  child.stdin.write('Content-Length: 134217729\r\n\r\n');
  expect(await done).toMatchObject({ status: 2, stderr: expect.stringContaining('over the limit of 128 MiB') });
});

test('the framing is recorded, and outlasts export and scrubbing', async () => {
  const [file, input] = [join(scratch(), 'run.tape'), framed('{\n"jsonrpc":"2.0","method":"ping"}')];
  expect((await cli(['record', '-o', file, '--', 'cat'], { input })).stdout).toBe(input);
  expect((await entriesOf(file))[1]).toMatchObject({ line: input.split('\r\n')[2], framing: 'content-length' });
  expect((await cli(['export', file, '--scrub'])).stdout).toContain('"framing":"content-length"');
});

test('a recording of lines is played to peers that want headers', async () => {
  const script = async ({ newSession, prompt }) => prompt(await newSession(), 'hello');
  const proxy = await startRecording(TRANSPORTS.lines);
  const seen = await converse(proxy.stream(), script);
  await proxy.finish();
  expect(await converse(TRANSPORTS['content-length'].replay(proxy.file, '--speed', 'max').stream(), script)).toEqual(
    seen,
  );
  const agent = [process.execPath, AGENT_FILE, 'content-length'];
  expect((await cli(['drive', proxy.file, '--framing', 'content-length', '--', ...agent])).status).toBe(0);
});

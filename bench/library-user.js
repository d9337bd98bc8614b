// Uses the library as a test would. With `play`, the fake client plays the whole recording to the fake host.
import { fakeClient, fakeHost } from 'agent-tape/testing';

const [file, play] = process.argv.slice(2);
const host = await fakeHost(file);
if (play) await fakeClient(file, host.url, { allowSideEffects: true });
process.exit();

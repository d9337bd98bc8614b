import { expect, test } from 'vitest';
import { rules } from '../../../src/protocols/jsonrpc/rules/index.js';
import { apartFrom, saying, testRules } from '../../support/rule-cases.js';
import { CHAT, MINUTE, ROOT } from '../../support/script.js';

const LONG = 'x'.repeat(70_000);
const GOOD = '{"jsonrpc":"2.0","method":"note"}';

const cases = {
  'rpc/not-json': {
    trips: {
      'a log line comes on stdout, again and again'(s) {
        const line = s.acp();
        const [n, ...related] = [1, 2, 3].map((plugin) => line.raw('s2c', `loaded plugin ${plugin}`));
        return { n, related, count: 3, side: 'host', message: saying('noise') };
      },
      'an escape sequence is glued to a good frame': (s) => ({
        n: s.acp().raw('s2c', `\u001b]0;title\u0007${GOOD}`),
        message: saying('an escape sequence glued to a good message'),
      }),
      'JSON is not a message': (s) => ({ n: s.ahp().raw('c2s', '{"hello":1}'), side: 'client' }),
      'noise comes before any protocol is known': (s) => s.line().raw('s2c', 'Welcome!'),
      'a batch is sent in ACP': (s) => s.acp().raw('c2s', `[${GOOD}]`),
      'pieces do not make a message': (s) =>
        s.ahp().notify('s2c', 'channel/frame', { channel: CHAT, data: '{"a', final: true }),
    },
    spares: {
      'a line is blank, or on stderr'(s) {
        const line = s.acp();
        line.raw('s2c', ' ');
        line.raw('stderr', 'loaded');
      },
      'an exit cuts the last line short': (s) => s.acp().raw('s2c', '{"jsonrpc":"2', { unterminated: true }),
      'a log truncated the frame': (s) => s.acp().raw('s2c', '{"jsonrpc":"2', { damaged: 'truncated' }),
      'the noise is ours': (s) => s.acp().raw('s2c', 'noise', { injected: true }),
      'a batch is sent in plain JSON-RPC, and answered'(s) {
        const line = s.line();
        line.event('open');
        line.raw('c2s', '[{"jsonrpc":"2.0","id":90,"method":"session/list"}]');
        line.send('s2c', { id: 90, result: { sessions: [] } });
      },
    },
  },
  'rpc/unknown-response': {
    trips: {
      'no request has the id': (s) => s.acp().send('s2c', { id: 7, result: {} }),
      'the id changed its type'(s) {
        const line = s.acp();
        const { id, n } = line.ask('_x');
        return { n: line.send('s2c', { id: String(id), result: {} }), related: [n], message: saying('type differs') };
      },
      'a request is answered twice'(s) {
        const request = s.ahp().ask('ping');
        request.answer();
        return { n: request.answer(), message: saying('second time') };
      },
      'the sender answers its own request'(s) {
        const line = s.acp();
        return { n: line.send('c2s', { id: line.ask('_x').id, result: {} }), side: 'client' };
      },
    },
    spares: {
      'both directions use one id'(s) {
        const line = s.acp();
        for (const request of ['c2s', 's2c'].map((dir) => line.request(dir, '_x', {}, { id: 5 }))) request.answer();
      },
      'a bad frame gets an error with a null id'(s) {
        const line = s.acp();
        line.raw('c2s', 'oops');
        line.send('s2c', { id: null, error: { code: -32700, message: 'Parse error' } });
        return apartFrom('rpc/not-json');
      },
      'the recording starts after the request': (s) => s.line().send('s2c', { id: 7, result: {} }),
      'the request may be in a hole'(s) {
        const line = s.acp();
        line.event('hole');
        line.send('s2c', { id: 7, result: {} });
      },
      'the copy is ours'(s) {
        const request = s.acp().ask('_x');
        request.answer();
        request.answer({}, { injected: true });
      },
    },
  },
  'rpc/id-reused': {
    trips: {
      'the id is still open'(s) {
        const line = s.line();
        const first = line.ask('a', {}, { id: 0 });
        return { n: line.ask('b', {}, { id: 0 }).n, related: [first.n], side: 'client' };
      },
    },
    spares: {
      'the first was answered, or the type differs'(s) {
        const line = s.line();
        line.ask('a', {}, { id: 1 }).answer();
        for (const request of [1, '1'].map((id) => line.ask('b', {}, { id }))) request.answer();
      },
      'the copy is ours'(s) {
        const line = s.acp();
        line.fault('duplicate');
        const request = line.ask('_x');
        const copy = line.ask('_x', {}, { id: request.id, injected: true });
        request.answer();
        copy.answer({}, { lost: true });
      },
    },
  },
  'rpc/unanswered': {
    trips: {
      'the host exits'(s) {
        const line = s.acp().newSession();
        return { n: line.prompt().n, related: [line.close('host')], side: 'host' };
      },
      'the recording ends': (s) => s.line().ask('work').n,
      'the answer takes minutes'(s) {
        const request = s.ahp().ask('listSessions', { channel: ROOT });
        s.wait(5 * MINUTE);
        request.answer();
        return request.n;
      },
    },
    spares: {
      'the user takes minutes over a permission'(s) {
        const line = s.acp().newSession();
        const [prompt, permission] = [line.prompt(), line.permission()];
        s.wait(30 * MINUTE);
        permission.answer({ outcome: { outcome: 'selected', optionId: 'yes' } });
        prompt.end();
      },
      'a ping crosses with the close'(s) {
        const line = s.ahp();
        line.ask('ping');
        line.close('client');
      },
      'we cut the line'(s) {
        const line = s.acp().newSession();
        line.prompt();
        line.cut();
      },
      'we dropped the request': (s) => s.acp().ask('_x', {}, { lost: true }),
      'we stalled the line'(s) {
        const line = s.acp().newSession();
        line.prompt();
        line.fault('stall');
        s.wait(10 * MINUTE);
        line.close('client');
      },
    },
  },
  'rpc/large-frame': {
    trips: {
      'the agent exits on a long line'(s) {
        const line = s.acp().newSession();
        return { n: line.prompt(LONG).n, related: [line.close('host', { code: 1 })], message: saying('64 KiB') };
      },
      'the agent goes silent'(s) {
        const line = s.acp().newSession();
        const { n } = line.prompt(LONG);
        s.wait(MINUTE);
        line.close('client');
        return n;
      },
      'the frame was large before it was redacted'(s) {
        const line = s.ahp();
        const n = line.notify('s2c', 'big', {}, { chars: 20_000_000 });
        line.close('client', { code: 1009 });
        return { n, message: saying('16 MiB') };
      },
    },
    spares: {
      'the receiver carries on'(s) {
        s.acp().newSession().exchange(LONG, 'read it').close('host', { code: 1 });
      },
      'the client simply quits afterwards'(s) {
        s.acp().newSession().exchange('write', LONG).close('client', { signal: 'SIGTERM' });
      },
      'the frame is under every WebSocket limit'(s) {
        const line = s.ahp();
        line.notify('s2c', 'big', { LONG });
        line.close('client', { code: 1006 });
      },
    },
  },

  'rpc/not-judged': {
    trips: {
      'entries are missing': (s) => s.acp().event('hole', { dropped: 3 }),
      'a log cut a frame short': (s) => s.ahp().notify('s2c', 'note', {}, { damaged: 'shortened' }),
      'the host speaks a later AHP'(s) {
        s.ahp('editor', { protocolVersion: '2.0.0' });
        return { n: 2, message: saying('AHP 2.0.0') };
      },
      'the agent speaks a later ACP'(s) {
        s.acp(3);
        return 2;
      },
    },
    spares: {
      'the host speaks a later 1.x': (s) => void s.ahp('editor', { protocolVersion: '1.9.2' }),
      'the client only offers a later version': (s) =>
        void s.line().ask('initialize', { protocolVersion: 3 }).answer({ protocolVersion: 1 }),
    },
  },
};

testRules(cases);
test('every rule has cases', () => expect(Object.keys(cases)).toEqual(rules.map(({ id }) => id)));

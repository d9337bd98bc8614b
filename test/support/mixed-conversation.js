import { notification } from './frames.js';
import { CHAT, chatState, delta, envelope, part, ROOT, Script, turnComplete, turnStarted } from './script.js';

/** Both protocols at once, with everything that a checkpoint must copy: open requests, pieces, buffers, pending actions. */
export function conversation(turns) {
  const script = new Script();
  let editor = script.ahp().subscribe();
  const agent = script.acp().newSession();
  for (let turn = 0, seq = 0; turn < turns; turn++) {
    const id = `t${turn}`;
    const prompt = agent.prompt(id);
    editor.dispatch(turn + 1, turnStarted(id));
    agent.say('Hel');
    editor.echo(++seq, turn + 1, turnStarted(id));
    const whole = notification('action', envelope(++seq, part(id)));
    editor.notify('s2c', 'channel/frame', { channel: CHAT, data: whole.slice(0, 30) });
    agent.say('lo');
    editor.notify('s2c', 'channel/frame', { channel: CHAT, data: whole.slice(30), final: true });
    if (turn % 3 === 1) {
      const refresh = editor.ask('subscribe', { channel: CHAT });
      editor.action(++seq, turnStarted(id));
      refresh.answer({ snapshot: { resource: CHAT, state: chatState(), fromSeq: seq - 1 } });
    }
    editor.action(++seq, delta(id, 'Hi'));
    editor.close('network');
    editor = editor.reconnect(seq, [ROOT, CHAT]).replay([envelope(++seq, turnComplete(id))]);
    prompt.end();
  }
  return script.entries;
}

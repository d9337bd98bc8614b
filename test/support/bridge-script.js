// Writes the two sides of a bridge: ACP above, and zcode's or Codex's protocol below.
import { Line } from './script.js';

class BackendLine extends Line {
  /** Neither backend has a `jsonrpc` member. */
  send = (dir, message, flags) => this.raw(dir, JSON.stringify(message), flags);
}

export class ZcodeLine extends BackendLine {
  sessionId = 'sess_below';

  create() {
    this.ask('session/create', { mode: 'yolo' }).answer({ session: { sessionId: this.sessionId } });
  }

  about = (method, params, flags) => this.ask(method, { sessionId: this.sessionId, ...params }, flags);
  tell = (type, payload = {}) => this.notify('s2c', 'session/event', { sessionId: this.sessionId, type, payload });
  say = (delta) => this.tell('model.streaming', { kind: 'text_delta', delta });
  stop = (flags) => this.notify('c2s', 'session/stop', { sessionId: this.sessionId }, flags);
  end = (resultType = 'success') => this.tell('turn.completed', { resultType });
  history = (length) => this.about('session/messages').answer({ messages: Array(length).fill({}) });

  /** Only the request. `begin` adds the event that follows it. */
  start(content, flags) {
    const request = this.about('session/send', { content }, flags);
    if (!flags?.lost) request.answer({ accepted: true });
    return request.n;
  }

  begin(content) {
    const n = this.start(content);
    this.tell('turn.started');
    return n;
  }
}

export class CodexLine extends BackendLine {
  sessionId = 'one';
  #turns = 0;

  create() {
    this.ask('initialize', { clientInfo: { name: 'bridge' } }).answer();
    this.ask('thread/start', { cwd: '/project' }).answer({ thread: { id: this.sessionId } });
  }

  tell = (method, params) => this.notify('s2c', method, { threadId: this.sessionId, ...params });
  say = (delta) => this.tell('item/agentMessage/delta', { turnId: this.turnId, delta });
  end = (status = 'completed') => this.tell('turn/completed', { turn: { id: this.turnId, status } });

  stop(flags) {
    const request = this.ask('turn/interrupt', { threadId: this.sessionId, turnId: this.turnId }, flags);
    if (!flags?.lost) request.answer();
    return request.n;
  }

  begin(text) {
    const request = this.ask('turn/start', { threadId: this.sessionId, input: [{ type: 'text', text }] });
    const turn = { id: (this.turnId = `turn-${++this.#turns}`) };
    request.answer({ turn });
    this.tell('turn/started', { turn });
    return request.n;
  }
}

/** `say` streams a piece below and passes it up, and `exchange` is a whole healthy turn. */
export function bridge(script, Backend = ZcodeLine) {
  const above = script.acp().newSession();
  const below = script.line(Backend);
  below.event('open', { command: [Backend === ZcodeLine ? 'zcode' : 'codex', 'app-server'], parent: above.conn });
  below.create();
  const say = (words) => (below.say(words), above.say(words));
  function begin(words) {
    const turn = above.prompt(words);
    below.begin(words);
    return turn;
  }
  function exchange(words, reply) {
    const turn = begin(words);
    say(reply);
    below.end();
    turn.end();
  }
  return { above, below, say, begin, exchange };
}

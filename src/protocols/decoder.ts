// Turns entries into steps: parses frames, recognises the protocol, and pairs responses with requests.
import { opposite, type Direction, type Entry } from '../core/entry.js';
import { copyMap } from '../support/maps.js';
import { PROTOCOLS } from './index.js';
import { jsonrpc } from './jsonrpc/index.js';
import { parseFrame, type Message, type Parsed, type RpcId } from '../core/message.js';
import type { Facts, OpenRequest, Protocol, Reader, Step } from '../core/protocol.js';

interface Connection {
  protocol: Protocol;
  isRecognised: boolean;
  reader: Reader;
  /** A list per id, oldest first, because a faulty peer can reuse an id that is still open. */
  open: Record<Direction, Map<RpcId, OpenRequest[]>>;
}

export class Decoder {
  #connections = new Map<number, Connection>();

  /** `parsed` saves parsing a frame again. */
  decode(entry: Entry, parsed?: Parsed): Step {
    const connection = this.#connections.get(entry.conn) ?? this.#add(entry.conn);
    const facts = blankFacts(entry.event ?? entry.dir);
    const step: Step = {
      entry,
      facts,
      protocol: connection.protocol,
      message: undefined,
      invalid: undefined,
      request: undefined,
      whole: undefined,
      abandoned: undefined,
    };

    if (entry.dir === 'c2s' || entry.dir === 's2c') {
      const frame = parsed ?? parseFrame(entry.line);
      facts.kind = frame.kind;
      if (frame.kind === 'invalid') step.invalid = frame;
      else readMessage(connection, step, frame, entry.dir);
    } else if (entry.event === 'close' || entry.event === 'refused') {
      step.abandoned = this.openRequests(entry.conn);
      this.#connections.delete(entry.conn);
    }
    facts.client = connection.reader.client;
    facts.protocol = connection.isRecognised || step.message ? step.protocol.name : undefined;
    return step;
  }

  /** Of one connection, or of all, oldest first. */
  openRequests(conn?: number): OpenRequest[] {
    const connections = conn === undefined ? [...this.#connections.values()] : [this.#connections.get(conn)];
    return connections
      .flatMap((connection) => (connection ? [...connection.open.c2s.values(), ...connection.open.s2c.values()] : []))
      .flat()
      .sort((a, b) => a.entry.n - b.entry.n);
  }

  fork(): Decoder {
    const copy = new Decoder();
    copy.#connections = copyMap(this.#connections, ({ reader, open, ...rest }) => ({
      ...rest,
      reader: reader.fork(),
      open: { c2s: copyMap(open.c2s, (list) => [...list]), s2c: copyMap(open.s2c, (list) => [...list]) },
    }));
    return copy;
  }

  #add(conn: number): Connection {
    const open = { c2s: new Map(), s2c: new Map() };
    const connection = { protocol: jsonrpc, isRecognised: false, reader: jsonrpc.reader(), open };
    this.#connections.set(conn, connection);
    return connection;
  }
}

function readMessage(connection: Connection, step: Step, message: Message, dir: Direction): void {
  const { entry, facts } = step;
  const protocol = connection.isRecognised ? undefined : PROTOCOLS.find((known) => known.recognises(message));
  if (protocol) {
    Object.assign(connection, { protocol, isRecognised: true, reader: protocol.reader() });
    step.protocol = protocol;
  }

  step.message = message;
  facts.method = message.method;
  facts.id = message.id;
  if (message.kind === 'request') {
    const sameId = connection.open[dir].get(message.id);
    if (sameId) sameId.push({ entry, facts, message });
    else connection.open[dir].set(message.id, [{ entry, facts, message }]);
  } else if (message.kind !== 'notification') {
    const open = connection.open[opposite(dir)];
    const sameId = open.get(message.id);
    const request = sameId?.shift();
    if (sameId?.length === 0) open.delete(message.id);
    if (request) {
      step.request = request;
      facts.method = request.message.method;
      facts.channel = request.facts.channel;
      facts.turn = request.facts.turn;
      facts.request = request.entry.n;
      facts.latency = entry.t - request.entry.t;
    }
  }
  connection.reader.read(step, message);
}

/** Every key is there from the start, so that all facts share one shape and stay fast. */
function blankFacts(kind: string): Facts {
  return {
    kind,
    protocol: undefined,
    client: undefined,
    method: undefined,
    id: undefined,
    request: undefined,
    latency: undefined,
    channel: undefined,
    type: undefined,
    turn: undefined,
    serverSeq: undefined,
    clientSeq: undefined,
    inner: undefined,
  };
}

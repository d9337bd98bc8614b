// A recording as the fake host needs it. Only the client's frames are kept; the host's are read as they are played.
import { Decoder } from '../../protocols/decoder.js';
import { isResponse } from '../../core/message.js';
import type { Protocol, Step } from '../../core/protocol.js';
import { spokenIn, type Scopes, type Spoken, type Weight } from '../../core/parts/replay.js';
import type { Recording } from '../../store/recording.js';
import { obtain } from '../../support/maps.js';
import { castOf } from '../cast.js';

/** A frame that the recorded client sent, and that the live one is expected to send. */
export interface Cue {
  n: number;
  lane: Lane;
  step: Step;
  /** Absent for a frame that is not JSON-RPC. */
  spoken: Spoken | undefined;
  weight: Weight;
  scope: string | undefined;
  startsTurn: boolean;
  /** The recorded host answered it with an error. */
  failed: boolean;
  /** The request that it names by id. */
  refersTo?: Cue;
}

/** One recorded client: its connections one after another, or one agent process. */
export interface Lane {
  number: number;
  client: string | undefined;
  conns: Set<number>;
  from: number;
  to: number;
  subprotocol?: string;
  cues: Cue[];
  /** By `signatureOf`. */
  bySignature: Map<string, Cue[]>;
}

export interface Script {
  recording: Recording;
  protocol: Protocol;
  lanes: Lane[];
  scopes: Scopes;
  byEntry: Map<number, Cue>;
  /** By the entry of the host's request that each answers. */
  byRequest: Map<number, Cue>;
  byReplyKey: Map<string, Cue[]>;
}

/** Two frames can mean the same only if they have the same signature. */
export function signatureOf(step: Step, spoken: Spoken | undefined): string {
  return spoken ? `${spoken.message.kind} ${spoken.message.method} ${step.facts.type}` : 'invalid';
}

export function loadScript(recording: Recording, only?: number): Script {
  const { protocol, groups } = castOf(recording, only);
  const rules = protocol.replay;
  const lanes = groups.map(({ client, conns }, index): Lane => ({
    number: index + 1,
    client,
    conns: new Set(conns),
    from: Infinity,
    to: 0,
    cues: [],
    bySignature: new Map(),
  }));
  const laneOf = new Map(lanes.flatMap((lane) => [...lane.conns].map((conn) => [conn, lane] as const)));
  const script: Script = {
    recording,
    protocol,
    lanes,
    scopes: rules.scopes(),
    byEntry: new Map(),
    byRequest: new Map(),
    byReplyKey: new Map(),
  };
  const decoder = new Decoder();

  for (const entry of recording.entries()) {
    const lane = laneOf.get(entry.conn);
    if (!lane) continue;
    lane.from = Math.min(lane.from, entry.n);
    lane.to = entry.n;
    if (entry.event === 'open') lane.subprotocol ??= entry.subprotocol;
    const step = decoder.decode(entry);
    const spoken = spokenIn(step);
    if (spoken) script.scopes.see(spoken);
    // An answer may be the first to name the channel that its request is about.
    const asked = entry.dir === 's2c' && step.request ? script.byEntry.get(step.request.entry.n) : undefined;
    if (asked) Object.assign(asked, { scope: asked.scope ?? step.facts.channel, failed: step.facts.kind === 'error' });
    if (entry.dir !== 'c2s' || entry.injected || (!spoken && (step.message || step.invalid?.reason === 'blank')))
      continue;
    if (spoken?.message.kind === 'notification' && rules.isHousekeeping(spoken)) continue;

    // A complaint about noise answers no request, and not every client makes one.
    if (spoken && isResponse(spoken.message) && !step.request) continue;
    const weight = spoken ? rules.weigh(spoken.message) : 'call';
    const startsTurn = spoken !== undefined && protocol.roleOf(spoken.message, step.facts) === 'turn-start';
    const cue: Cue = { n: entry.n, lane, step, spoken, weight, scope: step.facts.channel, startsTurn, failed: false };
    const member = spoken && rules.requestIdMember?.(spoken.message);
    if (member) {
      const id = spoken.message.params[member];
      cue.refersTo = lane.cues.findLast(
        (other) => other.spoken?.message.kind === 'request' && other.spoken.message.id === id,
      );
      cue.scope = cue.refersTo?.scope;
    }
    lane.cues.push(cue);
    obtain(lane.bySignature, signatureOf(step, spoken), () => []).push(cue);
    script.byEntry.set(entry.n, cue);
    if (step.request) script.byRequest.set(step.request.entry.n, cue);
    const replyKey = spoken && rules.replyKey?.(spoken);
    if (replyKey) obtain(script.byReplyKey, replyKey, () => []).push(cue);
  }
  for (const cue of script.byEntry.values()) cue.scope = script.scopes.of(cue.scope);
  return script;
}

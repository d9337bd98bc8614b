// The handshake and the subscriptions that an AHP recording lacks when it starts midway, from the states that it has later.
import { notificationLine } from '../../../core/message.js';
import type { Opening } from '../../../core/parts/replay.js';
import { hasMessage, type MessageStep, type Step } from '../../../core/step.js';
import { objectOf, stringOf, type JsonObject } from '../../../support/json.js';
import { exchangeOf } from '../../jsonrpc/replay.js';
import { ROOT, windowsOf, type Envelope } from '../frames.js';
import { channelsAskedFor } from './answers.js';
import { envelopesIn, SessionSurvey } from './survey.js';

/**
 * The client gets an `initialize`, and a subscription to each session and chat that it goes on to use without asking for it.
 * They replace its first `reconnect`, and the snapshots that answer that. If that was refused, the client has its own.
 */
export function opening(steps: Iterable<Step>): Opening {
  const survey = new SessionSurvey();
  const replaces = new Set<number>();
  const asked = new Set<unknown>();
  const held = new Set<string>();
  /** The entries of the snapshot with which each windowed channel recovers, and whether more are to come. */
  const recoveries = new Map<unknown, { entries: number[]; isWhole: boolean }>();
  let first: MessageStep | undefined;
  let missed: Envelope[] = [];
  let clientId: string | undefined;
  for (const step of steps) {
    const { entry, facts, role, request } = step;
    const recovery =
      entry.dir === 's2c' && (step.piece || role === 'snapshot') ? recoveries.get(facts.channel) : undefined;
    if (recovery && !recovery.isWhole) Object.assign(recovery, { isWhole: role === 'snapshot' }).entries.push(entry.n);
    if (!hasMessage(step)) continue;
    const { message } = step;
    if (role === 'handshake' && held.size === 0) return { frames: [], replaces };
    survey.see(step);
    first ??= step;
    clientId ??= facts.client ?? stringOf(objectOf(message.params.origin).clientId);
    if (role === 'reconnect' && (step === first || request === first)) replaces.add(entry.n);
    if (role === 'reconnect' && request === first && message.kind === 'response') {
      missed = envelopesIn(message);
      for (const channel of channelsAskedFor(first.message).keys()) held.add(channel);
      for (const [channel, window] of windowsOf(message.result))
        if (window.recovery === 'snapshot') recoveries.set(channel, { entries: [], isWhole: false });
    }
    if (message.method === 'subscribe' || message.method === 'createSession') asked.add(facts.channel);
    else if (facts.type !== undefined && !asked.has(facts.channel)) held.add(facts.channel ?? '');
  }

  const { _meta, lastSeenServerSeq: fromSeq = 0 } =
    first?.role === 'reconnect' ? first.message.params : ({} as JsonObject);
  const snapshotOf = (resource: string): object => ({ resource, state: survey.firstState(resource), fromSeq });
  // A client and a host announce the extensions that they share under the same names.
  const shared = Object.fromEntries(Object.entries(objectOf(_meta)).filter(([, value]) => value === true));
  const hello = {
    channel: ROOT,
    clientId: clientId ?? 'agent-tape',
    protocolVersions: ['1.0.0'],
    initialSubscriptions: [ROOT],
    _meta,
  };
  const frames = exchangeOf('opening', 'initialize', hello, {
    protocolVersion: '1.0.0',
    serverSeq: fromSeq,
    _meta: shared,
    snapshots: [snapshotOf(ROOT)],
  });

  const sessions = [...survey.conversations()].filter(([session, chats]) =>
    [session, ...chats].some((channel) => held.has(channel)),
  );
  const offers = windowsOf(first?.message.params ?? {});
  for (const channel of new Set(
    sessions.flatMap(([session, chats]) => [session, ...chats.filter((chat) => held.has(chat))]),
  )) {
    const id = `opening-${frames.length}`;
    const { flowControl } = offers.get(channel) ?? {};
    const { receive } = objectOf(flowControl);
    const snapshot = snapshotOf(channel);
    const result = receive ? { flowControl: { clientReceive: receive, hostReceive: receive } } : { snapshot };
    frames.push(...exchangeOf(id, 'subscribe', { channel, flowControl }, result));
    if (receive) frames.push({ dir: 's2c', line: notificationLine('channel/snapshot', { channel, snapshot }) });
    for (const n of recoveries.get(channel)?.entries ?? []) replaces.add(n);
  }
  for (const { json } of missed) frames.push({ dir: 's2c', line: notificationLine('action', json) });
  return { frames, replaces };
}

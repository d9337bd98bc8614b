import { differences } from '../../../support/differences.js';
import { shortChannel } from '../../../support/display.js';
import { duration } from '../../../support/duration.js';
import { objectOf, objectsOf, type JsonObject } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { isInjected, isLost } from '../../frame-flags.js';
import { Recent } from '../../recent.js';
import { named } from '../../../core/wording.js';
import { mayBeFrom } from '../client-names.js';
import { clientOf } from '../fold.js';
import { isTurnEnd } from '../frames.js';
import { WRITE_AHEAD } from '../subscription.js';
import { hasTurn } from '../turns.js';
import { reduce } from '../vscode.js';
import { Lanes, type Lane } from './feeds.js';
import type { AhpRule } from './rule.js';

/** An echo may still be on its way for this long. */
const IN_FLIGHT_MS = 2000;
const PATIENCE_MS = 60_000;
/** Members that the host changes by itself. */
const DERIVED = new Set<unknown>(['status', 'modifiedAt']);

interface Unechoed {
  n: number;
  t: number;
  conn: number;
  type: string;
  action: JsonObject;
  /** A fault took it, so only the client's failure to send it again can be blamed. */
  isLost: boolean;
  /** The first entry at which the channel went on without it. */
  passedAt?: number;
  /** A later echo, its own turn's output or a snapshot shows that it is not merely late. */
  isSkipped?: boolean;
  isFromEarlierConnection?: boolean;
}

export const echoMissing: AhpRule = {
  id: 'ahp/echo-missing',
  severity: 'warning',
  firesWhen: 'A dispatch is never confirmed or rejected, although its channel carries on.',
  explanation:
    'The editor shows the action as done, and the host knows nothing of it. After a reconnect it means that the ' +
    'dispatch was lost with the connection and the client did not send it again. A snapshot that has its effect ' +
    'confirms it, and so does the end of the turn that it started.',
  silencedBy: ['hole', 'reordering', 'delay', 'restart'],
  watch({ report, use, timeOn }) {
    const lanes = use(Lanes);
    const waiting = new Map<Lane, Recent<number, Unechoed>>();

    function settle(lane: Lane, isSettled: (dispatch: Unechoed, clientSeq: number) => boolean): void {
      const dispatches = waiting.get(lane);
      if (!dispatches) return;
      for (const [clientSeq, dispatch] of dispatches) if (isSettled(dispatch, clientSeq)) dispatches.delete(clientSeq);
      if (dispatches.size === 0) waiting.delete(lane);
    }

    function judge(lane: Lane, patience: number, isFinal: boolean): void {
      settle(lane, (dispatch, clientSeq) => {
        const { n, type, passedAt, isFromEarlierConnection } = dispatch;
        const waited = timeOn(lane.conn) - dispatch.t;
        if (!passedAt || (dispatch.isLost && !isFromEarlierConnection)) return false;
        if (waited < patience && !(isFinal && dispatch.isSkipped)) return false;
        const what = `${named(type)} (clientSeq ${clientSeq}) on ${shortChannel(lane.channel)}`;
        report({
          n,
          channel: lane.channel,
          side: isFromEarlierConnection ? 'client' : 'host',
          related: [passedAt],
          cause: `${lane.client} ${lane.channel} ${type}`,
          message: isFromEarlierConnection
            ? `The client's ${what} had no echo when its connection ended, the channel came back without it, and the client did not send it again. What the user did is lost, with no error.`
            : `The host neither confirmed nor rejected ${what} in ${duration(waited)}, although the channel went on. The editor shows it as done, and the host does not have it.`,
        });
        return true;
      });
    }

    function pass(dispatch: Unechoed, { n, conn }: Lane): void {
      dispatch.passedAt ??= n;
      dispatch.isFromEarlierConnection = conn !== dispatch.conn;
    }

    return {
      dispatch({ client, channel, clientSeq, type, action }, { entry }, fold) {
        const status = fold.clients.get(client)?.subscriptions.get(channel)?.status;
        if (clientSeq <= 0 || !WRITE_AHEAD.has(type.split('/')[0]) || status !== 'live') return;
        const { n, t, conn } = entry;
        const dispatches = obtain(waiting, lanes.of(client, channel), () => new Recent<number, Unechoed>(100));
        dispatches.set(clientSeq, { n, t, conn, type, action, isLost: isLost(entry) });
      },
      envelope({ client, envelope: { type, action, origin } }, { entry }) {
        if (waiting.size === 0) return;
        const { lane } = lanes.latest;
        const echoed = origin && mayBeFrom(origin, client) ? origin.clientSeq : undefined;
        const echoedAt = (echoed !== undefined && waiting.get(lane)?.get(echoed)?.n) || 0;
        settle(lane, (dispatch, clientSeq) => {
          if (clientSeq === echoed) return true;
          const isOfItsTurn = dispatch.type === 'chat/turnStarted' && dispatch.action.turnId === action.turnId;
          if (isOfItsTurn && isTurnEnd(type)) return true;
          if (isInjected(entry)) return false;
          pass(dispatch, lane);
          dispatch.isSkipped ||= isOfItsTurn || dispatch.n < echoedAt;
          return false;
        });
      },
      snapshot({ client, snapshot, before, subscription }) {
        const lane = lanes.of(client, snapshot.channel);
        settle(lane, (dispatch) => {
          if (!lacksEffect(subscription.kind, dispatch, before.confirmed, subscription.confirmed)) return true;
          pass(dispatch, lane);
          dispatch.isSkipped ||= dispatch.isFromEarlierConnection;
          return false;
        });
      },
      'subscription-lost': ({ client, channel }) => void waiting.delete(lanes.of(client, channel)),
      notification(step) {
        if (waiting.size === 0) return;
        const { entry, facts } = step;
        const isRelease = facts.method === 'unsubscribe';
        if (facts.channel === undefined || !(isRelease || (entry.dir === 's2c' && entry.lost))) return;
        const lane = lanes.of(clientOf(step), facts.channel);
        if (isRelease) judge(lane, IN_FLIGHT_MS, true);
        // A piece that a fault took may have been part of any echo.
        const mayEchoAny = facts.method === 'channel/frame';
        settle(lane, (_, clientSeq) => isRelease || mayEchoAny || clientSeq === facts.clientSeq);
      },
      tick({ entry }) {
        for (const lane of waiting.keys()) if (lane.conn === entry.conn) judge(lane, PATIENCE_MS, false);
      },
      end() {
        for (const lane of waiting.keys()) judge(lane, IN_FLIGHT_MS, true);
      },
    };
  },
};

/** True only where the snapshot proves it: what the action would change is just as it was before. */
function lacksEffect(
  kind = '',
  { type, action }: Unechoed,
  before: JsonObject = {},
  snapshot: JsonObject = {},
): boolean {
  if (type === 'chat/turnStarted') return !hasTurn(snapshot, action.turnId);
  if (type === 'chat/pendingMessageSet') {
    const { text } = objectOf(action.message);
    const turns = objectsOf([...objectsOf(snapshot.turns), snapshot.activeTurn]);
    // It may have been taken from the queue again: as a turn of its own, or into the turn that it steered.
    if (action.kind === 'steering' || turns.some(({ message }) => objectOf(message).text === text)) return false;
  }
  try {
    const changed = new Set(differences(snapshot, reduce(kind, snapshot, action)).map(({ path }) => String(path[0])));
    const members = [...changed].filter((member) => !DERIVED.has(member));
    const isUntouched = (member: string): boolean => differences(before[member], snapshot[member]).length === 0;
    // A turn or a tool call that still waits for this action never got it, however much else has changed.
    return members.length > 0 && (action.turnId !== undefined || members.every(isUntouched));
  } catch {
    return false;
  }
}

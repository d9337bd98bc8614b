// Which turn a fault acts on.
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';

/** Those of `turns` that this step's client can act on. */
export function ownTurns({ connection, protocol }: Step, turns: readonly Turn[]): Turn[] {
  return turns.filter(({ start }) => protocol.reconnects || start.conn === connection.conn);
}

/** The turn that a fault at this step lands on: one in its channel, or else the latest that its client has running. */
export function turnAt(step: Step, isUndelivered: boolean): Turn | undefined {
  const { connection, protocol, facts, started, ended } = step;
  const now = connection.turns.running();
  const own = ownTurns(step, isUndelivered ? [...ended, ...now].filter((turn) => !started.includes(turn)) : now);
  const isAnywhere = protocol.reconnects || facts.channel === undefined;
  return own.findLast(({ channel }) => channel === facts.channel) ?? (isAnywhere ? own.at(-1) : undefined);
}

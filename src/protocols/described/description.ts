// The short description of a backend's protocol. docs/bridges.md is its reference.
import type { Ajv } from 'ajv';
import { UserError } from '../../support/errors.js';
import { objectOf, stringOf } from '../../support/json.js';
import { lazyModule } from '../../support/lazy-module.js';

/** A *name* is a method, or the value at `type`. A *path* is members with dots between them, from the top of a message. */
export interface Description {
  name: string;
  /** The paths that may hold a session's key, and a turn's id. */
  session: string[];
  turn?: string[];
  type?: string;
  /** Names: the request that starts a turn, the one that stops it, and what says that it has begun and ended. */
  start: string;
  stop: string;
  started?: string;
  end: string[];
  /** The path of the user's text in `start`. */
  prompt?: string;
  /** The path of the word for how a turn ended, and the word for a turn that was stopped. */
  status?: string;
  cancelled?: string;
  /** By name, the path of the text that it streams. */
  text: Record<string, string>;
  /** Names: a start that came during a turn was queued as a steer; the turn has read it. */
  steerQueued?: string;
  steerRead?: string;
  /** The request that restores a stored session, and by name the path of the list in the answer that has its history. */
  restore?: string;
  history?: Record<string, string>;
  /** Its other names, and more of its members and fixed words, which scrubbing keeps. Spaces go between them. */
  methods?: string;
  words?: string;
  /** Its messages have no `jsonrpc` member, which shows from the first one that it is this protocol. */
  omitsJsonrpc?: boolean;
}

const WORD = { type: 'string', pattern: '^\\S+$', maxLength: 200 };
const WORDS = { type: 'array', items: WORD, minItems: 1, maxItems: 100 };
const PATHS = { type: 'object', additionalProperties: WORD, maxProperties: 100 };
const LIST = { type: 'string', maxLength: 100_000 };
const SINGLE = 'type start stop started prompt status cancelled steerQueued steerRead restore'.split(' ');
const SCHEMA = {
  type: 'object',
  required: ['name', 'session', 'start', 'stop', 'end', 'text'],
  additionalProperties: false,
  properties: {
    ...Object.fromEntries(SINGLE.map((key) => [key, WORD])),
    name: { type: 'string', pattern: '^[a-z][a-z0-9-]{0,39}$' },
    session: WORDS,
    turn: WORDS,
    end: WORDS,
    text: PATHS,
    history: PATHS,
    methods: LIST,
    words: LIST,
    omitsJsonrpc: { type: 'boolean' },
  },
};

/** `source` names the file, for the error. */
export function checkDescription(value: unknown, source: string): Description {
  const ajv = new (lazyModule('ajv') as { Ajv: typeof Ajv }).Ajv();
  if (ajv.validate(SCHEMA, value)) return value as Description;
  const { instancePath, message, params } = ajv.errors![0]!;
  const problem = params.additionalProperty ? `has an unknown member "${String(params.additionalProperty)}"` : message;
  throw new UserError(`${source} is no description of a protocol: ${instancePath.slice(1) || 'it'} ${problem}`);
}

/** A list on the way stands for each of its items. */
export function valuesAt(json: unknown, path: string | undefined): unknown[] {
  const step = (values: unknown[], key: string): unknown[] =>
    (values.some(Array.isArray) ? values.flat() : values).map((value) => objectOf(value)[key]);
  return path === undefined ? [] : path.split('.').reduce(step, [json]);
}

export function stringAt(json: unknown, ...paths: readonly (string | undefined)[]): string | undefined {
  for (const path of paths) {
    const [value] = valuesAt(json, path);
    const text = typeof value === 'number' ? String(value) : stringOf(value);
    if (text !== undefined) return text;
  }
  return undefined;
}

/** The names that say something of a turn. */
export function turnNames({ start, stop, started, end, text, steerQueued, steerRead }: Description): string[] {
  return [start, stop, started, steerQueued, steerRead, ...end, ...Object.keys(text)].flatMap((name) => name ?? []);
}

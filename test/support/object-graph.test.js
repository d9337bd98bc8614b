import fc from 'fast-check';
import { List, Map as ImmutableMap, OrderedMap } from 'immutable';
import { expect, test } from 'vitest';
import { ObjectGraph, UnsavableError } from '../../src/support/object-graph.js';
import { finished } from '../../src/support/slices.js';
import { runs } from './slow.js';

class Open {
  value = 1;
}
class Closed {
  #value = 1;
  get value() {
    return this.#value;
  }
}
class Heir extends Closed {}
const constant = { act() {} };
const graph = () => new ObjectGraph({ classes: [Open, Closed, Heir], constants: new Map([['it', constant]]) });

function copyOf(root) {
  const part = structuredClone(finished(graph().write(root, 0)));
  return graph().read(0, () => part);
}

test('any data comes back as it was', () => {
  const data = fc.anything({ withMap: true, withSet: true, key: fc.constantFrom('a', '0', '__proto__', '') });
  fc.assert(
    fc.property(data, (value) => void expect(copyOf([value, -0, 0])).toStrictEqual([value, -0, 0])),
    { seed: 3, numRuns: runs(300) },
  );
});

test('classes, constants, cycles, long chains and immutable collections come back', () => {
  const open = new Open();
  let chain;
  for (let link = 0; link < 50_000; link++) chain = { chain };
  const root = { open, constant, chain, list: List([open]), map: ImmutableMap({ a: [open] }) };
  Object.assign(open, { root, ordered: OrderedMap([...'zyx'].map((key) => [key, 1])) });
  const copy = copyOf(root);
  expect(copy.open).toBeInstanceOf(Open);
  expect(copy.constant).toBe(constant);
  expect(copy.open.root === copy && copy.list.get(0) === copy.open && copy.map.get('a')[0] === copy.open).toBe(true);
  expect([...copy.open.ordered.set('a', 1).keys()].join('')).toBe('zyxa');
});

test('a later part holds only what is new, also after a read', () => {
  const first = finished(graph().write({ old: { text: 'old' } }, 0));
  const resumed = graph();
  const { old } = resumed.read(0, () => first);
  const second = finished(resumed.write({ old, text: 'new' }, 2));
  expect(second.primitives).toEqual(['new']);
  expect(graph().read(2, (number) => (number < 2 ? first : second))).toEqual({ old: { text: 'old' }, text: 'new' });
});

test.each([
  ['a function', () => {}],
  ['a symbol', Symbol()],
  ['a class that is not listed', new WeakMap()],
  ['private members', new Closed()],
  ['inherited private members', new Heir()],
])('it refuses %s', (_name, value) => {
  expect(() => copyOf({ value })).toThrow(UnsavableError);
});

// Turns a graph of objects into flat data and back, so that no class has to say how it is saved.
//
// Objects are numbered from 0, across all the parts that one `ObjectGraph` writes. An object that has a number already is not
// written again, so it must not have changed since. Whatever could not be brought back exactly is refused: a function, a
// symbol, an instance of a class that is not listed, and one of a class with `#private` members, which nothing can read.
import { List, Map as ImmutableMap, OrderedMap } from 'immutable';
import { obtain } from './maps.js';

export interface GraphTypes {
  /** Their constructors are not run when an instance is brought back. */
  classes: readonly { name: string; prototype: object }[];
  /** These are saved by name, and come back as themselves. */
  constants: ReadonlyMap<string, object>;
}

export interface GraphPart {
  /** The number of its first object. */
  first: number;
  /** The name of a type, and the keys that an object of this shape has. */
  shapes: [type: string, ...keys: string[]][];
  /** For each object, its shape and then its members. A member is an object's number, or `~index` of a primitive. */
  codes: Int32Array;
  /** Where each object starts in `codes`. */
  starts: Int32Array;
  /** A long string is given by where it starts and ends in `text`. */
  primitives: unknown[];
  /** The garbage collector never moves one large string, and moving many took most of the time to load them. */
  text: string;
}

export class UnsavableError extends Error {}

const OBJECTS_PER_SLICE = 2000;
/** V8 has about two million hashes for objects, and a map of more crawls. */
const MOST_OBJECTS = 1_500_000;
const LONGEST_SHARED_STRING = 100;
/** Well below the longest string that V8 can make. */
const MOST_CHARS = 250_000_000;

export class ObjectGraph {
  readonly #prototypes = new Map<string, object>([['Object', Object.prototype]]);
  readonly #types = new Map<unknown, string>();
  readonly #constants: ReadonlyMap<string, object>;
  readonly #constantNames = new Map<object, string>();
  readonly #numbers = new WeakMap<object, number>();
  readonly #objects = new Map<number, object>();
  /** Those that were read and are not in `#numbers` yet. Most readers never write. */
  #unnumbered: number[] = [];

  constructor({ classes, constants }: GraphTypes) {
    for (const Class of classes) if (!hasPrivateMembers(Class)) this.#prototypes.set(Class.name, Class.prototype);
    for (const [name, prototype] of this.#prototypes) this.#types.set(prototype, name);
    this.#constants = constants;
    for (const [name, constant] of constants) this.#constantNames.set(constant, name);
  }

  /** `root` is new, and gets the number `first`. It yields now and then. After an `UnsavableError` it must not write again. */
  *write(root: object, first: number): Generator<void, GraphPart> {
    for (const number of this.#unnumbered.splice(0)) this.#numbers.set(this.#objects.get(number)!, number);
    const queue: object[] = [];
    const shapes = new Shapes();
    const primitives: unknown[] = [];
    const shared = new Map<unknown, number>();
    const texts: string[] = [];
    let chars = 0;
    const codeOf = (value: unknown): number => {
      if (typeof value === 'function' || typeof value === 'symbol') throw new UnsavableError(`a ${typeof value}`);
      if (typeof value === 'string' && value.length > LONGEST_SHARED_STRING) {
        // Slicing also makes V8 flatten a string that was built from chunks, which halves its memory.
        texts.push(value[0]!, value.slice(1));
        return -primitives.push([chars, (chars += value.length)]);
      }
      const isObject = typeof value === 'object' && value !== null;
      let code = isObject ? this.#numbers.get(value) : shared.get(value);
      if (code !== undefined) return code;
      if (isObject) this.#numbers.set(value, (code = first + queue.push(value) - 1));
      else code = -primitives.push(value);
      // A map takes -0 for 0.
      if (!isObject && value !== 0) shared.set(value, code);
      return code;
    };

    const [codes, starts]: [number[], number[]] = [[], []];
    codeOf(root);
    for (const object of queue) {
      const [type, keys, members] = this.#takeApart(object);
      starts.push(codes.push(shapes.indexOf(type, keys)) - 1);
      for (const member of members) codes.push(codeOf(member));
      if (first + queue.length > MOST_OBJECTS || chars > MOST_CHARS) throw new UnsavableError('too much');
      if (starts.length % OBJECTS_PER_SLICE === 0) yield;
    }
    return {
      first,
      shapes: shapes.all,
      codes: Int32Array.from(codes),
      starts: Int32Array.from(starts),
      primitives,
      text: texts.join(''),
    };
  }

  /** What it returns may share objects with what it returned before. If `partOf` throws, it must not be used again. */
  read(root: number, partOf: (number: number) => GraphPart): object {
    const unfilled: [object, GraphPart, number][] = [];
    const membersAt = (part: GraphPart, index: number): unknown[] => {
      const { codes, starts } = part;
      const members: unknown[] = [];
      for (let at = starts[index]! + 1, end = starts[index + 1] ?? codes.length; at < end; at++)
        members.push(codes[at]! < 0 ? primitiveAt(part, ~codes[at]!) : objectAt(codes[at]!));
      return members;
    };
    // An object is made empty and filled later, so that neither a cycle nor a long chain needs recursion.
    const objectAt = (number: number): object => {
      let object = this.#objects.get(number);
      if (object) return object;
      const part = partOf(number);
      const index = number - part.first;
      const [type, name] = shapeAt(part, index);
      if (type === 'constant') object = this.#constants.get(name!)!;
      else if (type === 'List') object = List(membersAt(part, index));
      else if (type === 'ImmutableMap') object = ImmutableMap(pairsOf(membersAt(part, index)));
      else if (type === 'OrderedMap') object = OrderedMap(pairsOf(membersAt(part, index)));
      else unfilled.push([(object = this.#empty(type)), part, index]);
      this.#objects.set(number, object);
      this.#unnumbered.push(number);
      return object;
    };

    const result = objectAt(root);
    for (let next; (next = unfilled.pop());) fill(next[0], shapeAt(next[1], next[2]), membersAt(next[1], next[2]));
    return result;
  }

  #takeApart(object: object): [type: string, keys: string[], members: readonly unknown[]] {
    const prototype: unknown = Object.getPrototypeOf(object);
    const [name, type] = [this.#constantNames.get(object), this.#types.get(prototype)];
    if (name !== undefined) return ['constant', [name], []];
    if (type !== undefined) return [type, Object.keys(object), Object.values(object)];
    if (prototype === Array.prototype) return ['Array', [], object as unknown[]];
    if (prototype === Set.prototype) return ['Set', [], [...(object as Set<unknown>)]];
    if (prototype === Map.prototype) return ['Map', [], flattened(object as Map<unknown, unknown>)];
    if (List.isList(object)) return ['List', [], object.toArray()];
    if (!ImmutableMap.isMap(object)) throw new UnsavableError(`an instance of ${object.constructor?.name}`);
    return [OrderedMap.isOrderedMap(object) ? 'OrderedMap' : 'ImmutableMap', [], flattened(object)];
  }

  #empty(type: string): object {
    if (type === 'Object') return {};
    if (type === 'Array') return [];
    if (type === 'Map') return new Map();
    return type === 'Set' ? new Set() : (Object.create(this.#prototypes.get(type)!) as object);
  }
}

interface ShapeNode {
  next: Map<string, ShapeNode>;
  index?: number;
}

/** A tree by type and then by key, which is quicker than joining the keys of every object. */
class Shapes {
  readonly all: GraphPart['shapes'] = [];
  readonly #root: ShapeNode = { next: new Map() };

  indexOf(type: string, keys: readonly string[]): number {
    let node = obtain(this.#root.next, type, newShapeNode);
    for (const key of keys) node = obtain(node.next, key, newShapeNode);
    return (node.index ??= this.all.push([type, ...keys]) - 1);
  }
}

function newShapeNode(): ShapeNode {
  return { next: new Map() };
}

/** Reflection does not show them, so it goes by the source of the class and of those that it extends. */
function hasPrivateMembers(Class: unknown): boolean {
  return (
    typeof Class === 'function' && (/\.#\w/.test(String(Class)) || hasPrivateMembers(Object.getPrototypeOf(Class)))
  );
}

function shapeAt({ shapes, codes, starts }: GraphPart, index: number): GraphPart['shapes'][number] {
  return shapes[codes[starts[index]!]!]!;
}

function primitiveAt({ primitives, text }: GraphPart, index: number): unknown {
  const value = primitives[index];
  return Array.isArray(value) ? text.slice(value[0], value[1]) : value;
}

function flattened(pairs: Iterable<[unknown, unknown]>): unknown[] {
  const members: unknown[] = [];
  for (const [key, value] of pairs) members.push(key, value);
  return members;
}

function pairsOf(members: readonly unknown[]): [unknown, unknown][] {
  const pairs: [unknown, unknown][] = [];
  for (let at = 0; at < members.length; at += 2) pairs.push([members[at], members[at + 1]]);
  return pairs;
}

function fill(object: object, shape: readonly string[], members: readonly unknown[]): void {
  if (Array.isArray(object)) for (const member of members) object.push(member);
  else if (object instanceof Set) for (const member of members) object.add(member);
  else if (object instanceof Map) for (const [key, value] of pairsOf(members)) object.set(key, value);
  else {
    for (let at = 0; at < members.length; at++) {
      const [key, value] = [shape[at + 1]!, members[at]];
      // Peers' JSON can have this key, and assigning it would set the prototype.
      if (key !== '__proto__') (object as Record<string, unknown>)[key] = value;
      else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
    }
  }
}

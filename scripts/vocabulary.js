// Lists the names and fixed words of each protocol, from its own types. `export --scrub` keeps these and no others.
// Run it after updating either package: node scripts/vocabulary.js
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import ts from 'typescript';

const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const AHP = inRepository('node_modules/@codingame/monaco-vscode-api/vscode/src/vs/platform/agentHost/common/');
const ACP = inRepository('node_modules/@agentclientprotocol/sdk/schema/');

const filesUnder = (folder, extension) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(extension))
    .map((name) => folder + name);

function collector() {
  const [keys, numbers, words] = [new Set(), new Set(), new Map()];
  const text = (set) => [...set].sort().join(' ');
  return {
    key: (key) => /^\S+$/.test(key) && keys.add(key),
    number: (key) => numbers.add(key),
    word: (key, word) => /^\S+$/.test(word) && words.set(key, (words.get(key) ?? new Set()).add(word)),
    result: () => ({
      keys: text(keys),
      numbers: text(numbers),
      words: Object.fromEntries([...words.keys()].sort().map((key) => [key, text(words.get(key))])),
    }),
  };
}

export function ahpVocabulary() {
  const found = collector();
  const files = filesUnder(`${AHP}state/protocol/`, '.d.ts');
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, lib: ['lib.es5.d.ts'], types: [] });
  const checker = program.getTypeChecker();

  function addValues(key, type) {
    if (type.isUnion()) for (const member of type.types) addValues(key, member);
    else if (checker.isArrayType(type)) addValues(key, checker.getTypeArguments(type)[0]);
    else if (type.isStringLiteral()) found.word(key, type.value);
    else if (type.flags & ts.TypeFlags.NumberLike) found.number(key);
  }
  function visit(node) {
    if (ts.isPropertySignature(node) && node.type && node.name.text) {
      const isMethod = /(Command|Notification)Map$/.test(node.parent.name?.text ?? '');
      if (isMethod) found.word('method', node.name.text);
      else found.key(node.name.text);
      if (!isMethod) addValues(node.name.text, checker.getTypeFromTypeNode(node.type));
    }
    ts.forEachChild(node, visit);
  }
  for (const file of files) visit(program.getSourceFile(file));

  // VS Code's own extensions have no types. Its client behaves differently without their flags.
  for (const file of filesUnder(AHP, '.js')) {
    for (const [, name, mark] of readFileSync(file, 'utf8').matchAll(/["'](vscode([./])[\w./]+)["']/g)) {
      if (mark === '.') found.key(name);
      else found.word('method', name);
    }
  }
  return found.result();
}

export function acpVocabulary() {
  const found = collector();
  const senders = { agent: new Set(), client: new Set() };
  for (const file of filesUnder(ACP, '.json')) {
    const schema = JSON.parse(readFileSync(file, 'utf8'));
    const addValues = (key, node, seen) => {
      if (typeof node !== 'object' || node === null || seen.has(node)) return;
      seen.add(node);
      for (const word of [node.const, ...(node.enum ?? [])]) if (typeof word === 'string') found.word(key, word);
      if ([node.type].flat().some((type) => type === 'integer' || type === 'number')) found.number(key);
      const target = node.$ref && schema.$defs[node.$ref.split('/').at(-1)];
      for (const part of [target, node.items, node.anyOf, node.oneOf, node.allOf].flat()) addValues(key, part, seen);
    };
    const visit = (node) => {
      if (typeof node !== 'object' || node === null) return;
      if (Array.isArray(node)) return node.forEach(visit);
      const { properties = {}, ...rest } = node;
      for (const [key, value] of Object.entries(properties)) {
        found.key(key);
        addValues(key, value, new Set());
      }
      if (node['x-method']) found.word('method', node['x-method']);
      senders[node['x-side']]?.add(node['x-method']);
      [...Object.values(properties), ...Object.values(rest)].forEach(visit);
    };
    visit(schema);
  }
  // `x-side` is the side that handles the method.
  const only = (side, other) =>
    [...side]
      .filter((method) => !other.has(method))
      .sort()
      .join(' ');
  return { ...found.result(), c2s: only(senders.agent, senders.client), s2c: only(senders.client, senders.agent) };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, vocabulary] of Object.entries({ ahp: ahpVocabulary(), acp: acpVocabulary() })) {
    const filepath = inRepository(`src/protocols/${name}/sharing/vocabulary.json`);
    const options = { ...(await resolveConfig(filepath)), filepath };
    writeFileSync(filepath, await format(JSON.stringify(vocabulary, undefined, 2), options));
  }
}

import { readdirSync, readFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { expect, test } from 'vitest';
import manifest from '../package.json';

const LOAD = /(?:\bfrom|\bimport\(?|lazyModule\(|import\.meta\.url\)\()\s*"((?:@[\w-]+\/)?[\w-]+)[/"]/g;

test('every package that the build loads is installed with it', () => {
  const folder = new URL('../dist/', import.meta.url);
  const loaded = readdirSync(folder)
    .filter((name) => name.endsWith('.js'))
    .flatMap((name) => [...readFileSync(new URL(name, folder), 'utf8').matchAll(LOAD)])
    .map(([, name]) => name);
  expect(loaded).toEqual(expect.arrayContaining(['ws', 'better-sqlite3', 'cross-spawn']));
  const installed = { ...manifest.dependencies, ...manifest.peerDependencies };
  expect(loaded.filter((name) => !(name in installed) && !builtinModules.includes(name))).toEqual([]);
});

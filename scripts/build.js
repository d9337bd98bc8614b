// Bundles src/ into dist/. Dependencies stay outside; what we use of dev dependencies goes in, with its licence.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import ts from 'typescript';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    cli: 'src/cli/main.ts',
    'recorder-worker': 'src/proxy/recorder/worker.ts',
    testing: 'src/testing/index.ts',
    vitest: 'src/testing/vitest.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
  logLevel: 'warning',
});

mkdirSync('dist/types');
for (const name of ['index', 'types', 'vitest', 'client-types', 'fake-client']) {
  const { outputText } = ts.transpileDeclaration(readFileSync(`src/testing/${name}.ts`, 'utf8'), {});
  writeFileSync(`dist/types/${name}.d.ts`, outputText);
}

const mitTerms = readFileSync('LICENSE', 'utf8').replace(/^.*?(?=Permission)/s, '');
writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  [
    'This folder bundles the Agent Host Protocol reducers of Visual Studio Code, from @codingame/monaco-vscode-api.',
    'MIT License\n\nCopyright (c) 2015 - present Microsoft Corporation\nCopyright (c) 2022 CodinGame',
    mitTerms,
  ].join('\n\n'),
);

// Bundles src/ into dist/. Dependencies stay outside; what we use of dev dependencies goes in, with its licence.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { cli: 'src/cli/main.ts', 'recorder-worker': 'src/recording/live/worker.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
  logLevel: 'warning',
});

const mitTerms = readFileSync('LICENSE', 'utf8').replace(/^.*?(?=Permission)/s, '');
writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  [
    'This folder bundles the Agent Host Protocol reducers of Visual Studio Code, from @codingame/monaco-vscode-api.',
    'MIT License\n\nCopyright (c) 2015 - present Microsoft Corporation\nCopyright (c) 2022 CodinGame',
    mitTerms,
  ].join('\n\n'),
);

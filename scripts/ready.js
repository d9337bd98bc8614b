// Lets `npm test` and `npm run demo` be the first command after a clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// Installing builds too, through `prepare`.
execSync(existsSync('node_modules/esbuild') ? 'node scripts/build.js' : 'npm ci --include=dev', { stdio: 'inherit' });

// Every command and option. docs/commands.md is generated from this.
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { redactUrls } from '../store/redaction/places.js';
import { safeText } from '../support/display.js';
import { defineCheck } from './definitions/check.js';
import { defineExchange } from './definitions/exchange.js';
import { defineInspect } from './definitions/inspect.js';
import { defineDemo, definePlaying, defineRecord } from './definitions/live.js';
import { defineReading } from './definitions/reading.js';

export function createProgram(): Command {
  const program = new Command('agent-tape')
    .description(manifest.description)
    .version(manifest.version)
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(safeText(redactUrls(text, () => {}))) })
    .exitOverride();
  for (const define of [
    defineDemo,
    defineRecord,
    defineReading,
    defineCheck,
    defineInspect,
    definePlaying,
    defineExchange,
  ])
    define(program);
  return program;
}

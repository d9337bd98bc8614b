// Every command and option. docs/commands.md is generated from this.
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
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

// Redraws docs/inspector.svg from the built inspector's real screen. It needs python3, for the pseudo-terminal.
// Usage: node scripts/screenshot.js [RECORDING] [-o FILE] [--keys KEYS] [--until REGEX] [--size 110x28] [--light]
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { startInTerminal } from '../test/support/terminal.js';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    output: { type: 'string', short: 'o', default: 'docs/inspector.svg' },
    keys: { type: 'string', default: 'fd' },
    until: { type: 'string', default: 'erased' },
    size: { type: 'string', default: '110x28' },
    light: { type: 'boolean', default: false },
  },
});
const [recording = 'recordings/ahp-overlapping-turns.jsonl'] = positionals;
const [columns, rows] = options.size.split('x').map(Number);
const [INK, PAPER] = options.light ? ['#1f2328', '#ffffff'] : ['#e6e6e6', '#14161a'];
const CELL = { width: 8.4, height: 18, baseline: 13.5 };
const MARGIN = 12;
const PATIENCE_MS = 30_000;

/** xterm's colours from 16 up: a cube of six levels, then greys. */
function colourOf(index) {
  const cube = [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6).map((level) => level && 55 + 40 * level);
  const parts = index >= 232 ? Array(3).fill(8 + 10 * (index - 232)) : cube;
  return `#${parts.map((part) => part.toString(16).padStart(2, '0')).join('')}`;
}

/** Neighbouring cells that look alike. */
function runsOf(line) {
  const runs = [];
  for (let column = 0; column < columns; column++) {
    const cell = line.getCell(column);
    const colour = cell.isFgDefault() ? INK : colourOf(cell.getFgColor());
    const [ink, paper] = cell.isInverse() ? [PAPER, colour] : [colour, PAPER];
    const look = { ink, paper, isBold: Boolean(cell.isBold()), isUnderlined: Boolean(cell.isUnderline()) };
    if (JSON.stringify(runs.at(-1)?.look) !== JSON.stringify(look)) runs.push({ look, column, cells: [] });
    runs.at(-1).cells.push(cell.getChars() || ' ');
  }
  return runs;
}

function shapesOf({ look, column, cells }, row) {
  const xOf = (offset) => Number((MARGIN + (column + offset) * CELL.width).toFixed(1));
  const y = MARGIN + row * CELL.height;
  const bar = (top, height, fill) =>
    `<rect x="${xOf(0)}" y="${top}" width="${(cells.length * CELL.width).toFixed(1)}" height="${height}" fill="${fill}" shape-rendering="crispEdges"/>`;
  // Each character has its own place, so that the columns hold in whatever font the reader has.
  const inked = cells.map((char, offset) => ({ char, x: xOf(offset) })).filter(({ char }) => char !== ' ');
  const text = inked.map(({ char }) => char.replace(/[&<>]/, (special) => `&#${special.charCodeAt(0)};`)).join('');
  const attributes = `x="${inked.map(({ x }) => x).join(' ')}" y="${y + CELL.baseline}" fill="${look.ink}"`;
  return [
    look.paper !== PAPER && bar(y, CELL.height, look.paper),
    look.isUnderlined && bar(y + CELL.height - 2, 1, look.ink),
    text && `<text ${attributes}${look.isBold ? ' font-weight="bold"' : ''}>${text}</text>`,
  ].filter(Boolean);
}

function svgOf(buffer) {
  const [width, height] = [columns * CELL.width, rows * CELL.height].map((side) => Math.round(side + 2 * MARGIN));
  const font = `font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="14"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${font} style="font-variant-ligatures: none">`,
    '<title>agent-tape inspect</title>',
    `<rect width="${width}" height="${height}" rx="8" fill="${PAPER}"/>`,
    ...Array.from({ length: rows }, (_, row) =>
      runsOf(buffer.getLine(row))
        .flatMap((run) => shapesOf(run, row))
        .join(''),
    ),
    '</svg>\n',
  ].join('\n');
}

const terminal = startInTerminal(['inspect', recording], { columns, rows });
const patience = setTimeout(terminal.stop, PATIENCE_MS);
try {
  await terminal.shown(/q quit/);
  terminal.type(options.keys);
  await terminal.shown(new RegExp(options.until));
  // A screen can arrive in pieces, and all of it has come once the inspector starts to leave.
  let picture;
  terminal.emulator.parser.registerCsiHandler({ prefix: '?', final: 'l' }, () => {
    picture ??= svgOf(terminal.emulator.buffer.active);
    return false;
  });
  terminal.signal('SIGTERM');
  await terminal.done;
  writeFileSync(options.output, picture);
} catch (error) {
  console.error(error.message.trimEnd());
  process.exitCode = 1;
} finally {
  clearTimeout(patience);
  await terminal.stop();
}

// From what the terminal sends to the names in the key table.

export interface RawKey {
  name?: string;
  ctrl?: boolean;
  meta?: boolean;
  sequence?: string;
}

export type Mouse = { line: number } & ({ kind: 'click'; column: number } | { kind: 'wheel'; direction: 1 | -1 });

const NAMES = new Map([
  ['up', 'Up'],
  ['down', 'Down'],
  ['left', 'Left'],
  ['right', 'Right'],
  ['pageup', 'PgUp'],
  ['pagedown', 'PgDn'],
  ['home', 'Home'],
  ['end', 'End'],
  ['delete', 'Delete'],
  ['backspace', 'Backspace'],
  ['tab', 'Tab'],
  ['space', 'Space'],
  // blessed reports this key twice, and its `enter` is the copy.
  ['return', 'Enter'],
]);
const MOUSE_REPORT = /\x1b\[<(\d+);(\d+);(\d+)M/g;
const [LEFT_BUTTON, WHEEL_UP, WHEEL_DOWN] = [0, 64, 65];

export function keyNames(character: string | undefined, { name, ctrl, meta, sequence = '' }: RawKey): string[] {
  if (name === 'escape') return meta ? ['Esc', 'Esc'] : ['Esc'];
  // No key here uses Alt, so this is Esc with the next key hard on its heels.
  if (sequence.length === 2 && sequence.startsWith('\x1b')) return ['Esc', sequence[1]!];
  if (name === 'enter') return [];
  const known = NAMES.get(name ?? '');
  if (known) return [known];
  if (ctrl && name?.length === 1) return [`Ctrl-${name.toUpperCase()}`];
  return character ? [character] : [];
}

/** blessed reads only the first report of a burst, which makes a wheel stutter. */
export function mouseEvents(input: string): Mouse[] {
  return Array.from(input.matchAll(MOUSE_REPORT), (report) => report.slice(1).map(Number)).flatMap(
    ([button, x = 1, y = 1]): Mouse[] => {
      if (button === LEFT_BUTTON) return [{ kind: 'click', column: x - 1, line: y - 1 }];
      if (button !== WHEEL_UP && button !== WHEEL_DOWN) return [];
      return [{ kind: 'wheel', direction: button === WHEEL_UP ? -1 : 1, line: y - 1 }];
    },
  );
}

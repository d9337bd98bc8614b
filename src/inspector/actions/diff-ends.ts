import type { Inspector } from '../model/inspector.js';
import { diffTab } from '../tabs/diff.js';

export function toggleDiffEnd(inspector: Inspector): void {
  const { session, detail } = inspector;
  session.toggleDiffEnd();
  if (session.diffEnds.length > 0) detail.tab = diffTab;
  if (session.diffEnds.length === 1)
    inspector.tell(`Marked ${session.diffEnds[0]}. Move to compare states; mark again to hold the diff.`);
}

import type { Inspector } from '../model/inspector.js';
import { diffTab } from '../tabs/diff.js';

export function toggleMark(inspector: Inspector): void {
  const { session, detail } = inspector;
  session.toggleMark();
  if (session.marks.length > 0) detail.tab = diffTab;
  if (session.marks.length === 1)
    inspector.tell(`Marked ${session.marks[0]}. Move to compare states; mark again to hold the diff.`);
}

// How the screen's lines are shared out.
import { clamp } from '../../support/sorted.js';

export interface Size {
  width: number;
  height: number;
}

export type Focus = 'list' | 'detail';

/** Lines for each part. The list and the detail each have a heading line on top of these, if they show at all. */
export interface Layout {
  overview: number;
  list: number;
  detail: number;
}

export const SMALLEST: Size = { width: 40, height: 12 };
/** The title and the hints. */
export const BAR_LINES = 2;

export function layoutOf({ height }: Size, lanes: number, zoomed: Focus | undefined): Layout {
  const room = height - BAR_LINES;
  if (zoomed) return { overview: 0, list: 0, detail: 0, [zoomed]: room - 1 };
  // One line more than the lanes, for the findings.
  const overview = clamp(lanes, 1, Math.max(Math.floor(height / 6) - 1, 2)) + 1;
  const panes = room - overview - 2;
  return { overview, list: panes >> 1, detail: panes - (panes >> 1) };
}

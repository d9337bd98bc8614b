/** What the moving keys act on: the list of frames, the detail or a menu. */
export interface Scrollable {
  readonly height: number;
  move(lines: number): void;
  toStart(): void;
  toEnd(): void;
  /** Enter, on the line under the cursor. */
  activate(): void;
}

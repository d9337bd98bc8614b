/** The choice that shares the most letters and pairs of letters with `word`, for their lengths. */
export function nearest(word: string, choices: readonly string[]): string {
  const partsOf = (text: string): Set<string> =>
    new Set([...text.toLowerCase()].flatMap((letter, at, letters) => [letter, letter + (letters[at + 1] ?? '$')]));
  const wanted = partsOf(word);
  const likeness = (choice: string): number => {
    const parts = [...partsOf(choice)];
    return parts.filter((part) => wanted.has(part)).length / (parts.length + wanted.size);
  };
  return choices.reduce((best, choice) => (likeness(choice) > likeness(best) ? choice : best));
}

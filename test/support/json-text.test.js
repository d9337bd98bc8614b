import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rewriteTokens, tokenText } from '../../src/support/json-text.js';
import { check } from './properties.js';

test('the token scanner gives every scalar of any JSON its path', () => {
  check(fc.jsonValue(), fc.constantFrom(undefined, 2), (value, indent) => {
    const text = JSON.stringify(value, undefined, indent);
    const copy = rewriteTokens(text, (token, path, isKey) => {
      if (isKey) expect(tokenText(token)).toBe(path.at(-1));
      else expect(path.reduce((holder, place) => holder[place], JSON.parse(text))).toEqual(JSON.parse(token));
    });
    expect(copy).toBe(text);
  });
});

test('the token scanner ends on any text', () => {
  check(
    fc.string({ unit: fc.constantFrom(...'{}[]",:\\ a1') }),
    (text) => rewriteTokens(text, (token) => token) === text,
  );
});

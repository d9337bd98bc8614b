// What a value's own text says about whether it is a credential.

/** A placeholder stands for a credential, or describes one. */
const PLACEHOLDER = new RegExp(
  '^((Bearer |Basic )?(?:\\[(redacted|REDACTED)|\\$[{(]|\\$env:|\\$[A-Z_][A-Z\\d_]*$|\\$[a-z_][A-Za-z_]*$|\\$\\d?$|#?\\{\\{?[\\w .:-]*(\\}|$)|<[\\w -]*(>|$)|%[sdv](:%s)?$|%\\(\\w+\\)s|%\\w+%$|' +
    '([Ss]tring|str|number|boolean|object|true|false|null|None|nil|undefined|[*.…•:]+|x{3,}|X{3,})$|(your|YOUR)[-_ ]))',
);
const WORD = /^[A-Za-z][a-z]*$|^[A-Z]+$/;
const PATH = /^(~|\.{1,2}|[A-Za-z]:|file:\/\/)?[\\/]/;
const URL_START = /^[a-z][a-z\d+.-]{1,30}:\//i;
const VERSION = /^[~^<>=v ]{0,3}\d+\.[\dx*]+(\.|$)/;
const VARIABLE_NAME = /^[A-Z]+(_[A-Z]+)+$/;
const IDENTIFIER = /^[A-Za-z_$][\w$]*((\??\.|::|->)[A-Za-z_$][\w$]*){0,8}$/;
/** An expression, a pattern, a colour, a number, a hyphenated word, or the name of a setting. */
const CODE_OR_PROSE =
  /^([[({<#%:=`]|\d?\*)|[(){};]|^[^A-Za-z\d]{1,3}[A-Za-z_.]*$|^[\d.,_-]+$|^[A-Za-z][a-z]*([-/|][a-z]+){1,2}$|^[a-z][A-Za-z]*[./][A-Za-z./-]+$/;
const SPEAKS_OF_SECRET = /token|secret|pass|pwd|key|cred|auth|cookie/i;
const TYPE_WITH_DIGITS = /^(u?int|float|base|sha|utf|bytes|argon|ed)\d+[A-Za-z]*$/i;
/** One part of a name such as `my-project-2`, `us-east-1` or `gpt-4o`. */
const NAME_PART = /^([A-Z]?[a-z]{0,15}\d{0,2}|\d{1,8}[a-z]?)$/;

export function isPlaceholder(value: string): boolean {
  return value === '' || PLACEHOLDER.test(value);
}

export function isWord(value: string): boolean {
  return WORD.test(value);
}

/** A key in base64 can start with a slash too. */
export function isPath(value: string): boolean {
  return (
    PATH.test(value) && !(/^[A-Za-z\d+/=]+$/.test(value) && (/[+=]/.test(value) || value.split('/').some(isScrambled)))
  );
}

/** A path, an address or a name: a setting such as this shows up all over a conversation. */
export function isOrdinarySetting(value: string): boolean {
  if (isPath(value)) return true;
  if (URL_START.test(value)) return !value.split(/[^A-Za-z\d]+/).some(isScrambled);
  const parts = value.split(/[-_./:,@ ]/);
  return parts.length > 1 && parts.every((part) => NAME_PART.test(part));
}

/** Long and with no words in it, as a generated key is. */
export function looksGenerated(value: string): boolean {
  return value.length >= 12 && !/\s/.test(value) && !isPath(value) && !URL_START.test(value) && isScrambled(value);
}

/** Stricter than `looksGenerated`, for where an id is as likely: a hash, a UUID and a name with digits do not pass. */
export function looksLikeKey(value: string): boolean {
  if (!/^\w[\w.+/=-]{19,}$/.test(value) || !looksGenerated(value) || !/\d/.test(value)) return false;
  const letters = value.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{12,}/gi, '');
  return isScrambled(letters) && letters.replace(/[A-Z][a-z]{2,}|[a-z]{4,}/g, '').length * 2 > letters.length;
}

/** Judges a value in quotes after a secret name, in a text that may be source code, a manifest or a translation. */
export function mayBeQuotedSecret(value: string): boolean {
  if (value.length < 4 || isPlaceholder(value) || isPath(value) || URL_START.test(value)) return false;
  if (VERSION.test(value) || VARIABLE_NAME.test(value) || /\$\{|^\s|\s$/.test(value)) return false;
  // "Enter your password" and "access_token" only mention a secret.
  return !SPEAKS_OF_SECRET.test(value) || /[^A-Za-z _.:,!?'-]|[A-Z]{2}-/.test(value) || isScrambled(value);
}

/** Judges a value with no quotes, which may as well be a type, a variable or the next word of a sentence. */
export function mayBeBareSecret(value: string): boolean {
  if (value.length < 6 || !mayBeQuotedSecret(value) || !/^[!-~]+$/.test(value) || CODE_OR_PROSE.test(value))
    return false;
  if (!IDENTIFIER.test(value) || isScrambled(value)) return true;
  if (!/\d/.test(value) || /[.:>]/.test(value) || TYPE_WITH_DIGITS.test(value)) return false;
  return !SPEAKS_OF_SECRET.test(value) || /\d{3}$/.test(value);
}

/** Basic authentication sends `user:password` in base64. */
export function basicPassword(base64: string): string | undefined {
  return /^[ -9;-~]*:([ -~]+)$/.exec(Buffer.from(base64, 'base64').toString())?.[1];
}

/** Letters and digits alternate, or cases do, more often than in any name. */
function isScrambled(text: string): boolean {
  if (text.length < 12) return false;
  const start = text.slice(0, 64);
  const count = (pattern: RegExp): number => start.match(pattern)?.length ?? 0;
  return count(/\d[A-Za-z]/g) >= 2 || count(/[a-z][A-Z]/g) * 5 > start.length;
}

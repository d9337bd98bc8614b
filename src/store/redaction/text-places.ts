// Finds credentials in plain text: a prompt, a file, a command, a log line. docs/redaction.md lists the same places.
//
// Each search starts from a fixed word, and reads on either for a bounded length or to a point where the next search
// resumes. So the time is linear in the text, whatever it holds.
import { COMMAND_HINTS, findInCommands } from './commands.js';
import { isSecretSetting, mayBeVendorKey, secrecyOf, type Secrecy } from './names.js';
import type { Hide, OnSecret, SecretSpan } from './spans.js';
import {
  basicPassword,
  isOrdinarySetting,
  isPath,
  isPlaceholder,
  looksGenerated,
  looksLikeKey,
  mayBeBareSecret,
  mayBeQuotedSecret,
} from './values.js';

export interface TextSearch {
  learn: OnSecret;
  /** The text is one URL or one argument, and not prose or code, so a secret name is reason enough. */
  isSetting?: boolean;
  /** More of the text may follow, so whatever it ends in may be the start of a credential. */
  isUnfinished?: boolean;
}

/** How keys start, each with the fewest characters that follow. TEXT_HINTS repeats those that end in a letter or digit. */
const KEY_STARTS: [string, number][] = [
  ['sk-(?:ant|proj|svcacct|admin|or)-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-', 12],
  ['xox[abeprs]-|xapp-\\d-|whsec_|GOCSPX-|ya29\\.|pypi-Ag|do[opr]_v1_|shp(?:at|ss|ca)_|lin_api_|sb_secret_', 12],
  ['dckr_pat_|AGE-SECRET-KEY-|ATATT3|hv[sb]\\.|sntry[su]_', 16],
  ['sk-|AIza|gsk_|xai-|hf_|npm_|ntn_|sbp_|r8_|pplx-|nvapi-|tvly-|SG\\.', 20],
  ['A[KS]IA', 16],
  ['eyJ', 20],
];
const KEY_START = new RegExp(KEY_STARTS.map(([starts]) => `(${starts})`).join('|'), 'g');
/** The lists from this one on also start ordinary names, such as `npm_config_cache`. */
const FIRST_AMBIGUOUS = 3;
const NAME_PART = /^([a-z]{0,14}([A-Z][a-z]{2,14}){0,6}\d{0,2}|[A-Z]{1,14})$/;
/** An unfinished text that ends this far into a key is taken to be spelling one. */
const UNFINISHED_KEY_CHARS = 4;
const PRIVATE_KEY = /(-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----\s{0,4})((?:[^"'`-]|-(?!-)){1,16000})/g;

const NAME_ENDS =
  'token|secret|passw(?:or)?d|passphrase|passcode|credentials?|authorization|cookie|key(?:_base)?|jwt|tkn';
const SHORT_NAME_ENDS = 'pwd|pass|auth|pat|sig|signature';
/** Logs colour a name and its value, and Markdown makes a name bold. */
const STYLE = /(?:\u001b\[[\d;]{0,12}m|\*\*){0,3}/.source;
/** The words that lead from a name to its value in a message such as "Incorrect API key provided: X". */
const LINKING_WORDS =
  'is|was|has|been|not|now|set|to|you|provided|given|supplied|used|received|sent|passed|entered|specified|' +
  '(?:in)?valid|incorrect|wrong|expired|rejected|revoked';
const ASSIGNMENT = new RegExp(
  `(?:${NAME_ENDS}|${SHORT_NAME_ENDS})` +
    `(\\\\{0,7}["']?\\]?${STYLE}[ \\t]{0,20}(?::=|=>|[:=](?![:=]))${STYLE}[ \\t]{0,20}(?:Some\\()?|(?: (?:${LINKING_WORDS})){1,6}:? |[ \\t]{1,4}|>)`,
  'gi',
);
const STYLES = new RegExp(STYLE, 'g');
/** A value with no quotes ends where a connection string, a form or minified code goes on to its next assignment. */
const BARE_VALUE =
  /(?:[^\s"'`\\\u001b;&,]|;(?![\w ]{1,30}=|\s|["']|$)|&(?!&|\w{1,30}=)|,(?![\w.$]{1,30}[=:])){1,8192}/y;
const QUERY = /(?:[?#]|(?<!&)&|&amp;|%3F|%26)(?!this\.|\w\.)([\w.[\]-]{1,60})(?:=(?![=(])|%3D)/gi;
const QUERY_VALUE = /[^\s&#"'`<>\\\u001b]+/y;
/** A value in a URL that is itself encoded, as VS Code writes its URIs. */
const ENCODED_QUERY_VALUE = /(?:[\w.~+-]|%(?!26)){1,8192}/y;
const URL_AUTHORITY = /:\/\/([^\s/?#:"'`<>\\[]{0,256})(?::([^\s"`<>\\]{0,1024}))?/g;
const SCHEME_WORD = /^(bearer|basic|token|bot|negotiate|ntlm|digest|apikey|api-key)$/i;
const BEARER = /\b(?:Bearer|bearer|Basic) +([\w.~+/-]+=*)/g;
/** The words that follow a flag in a sentence about it. */
const PROSE_WORD =
  /^(a|an|and|are|arguments?|as|can|flags?|for|from|has|if|in|instead|is|may|must|not|on|options?|or|parameter|requires?d?|the|to|value|was|when|will|with|([A-Z_]+_)?(KEY|TOKEN|SECRET|PASSWORD|VALUE|STRING|TEXT)|[A-Z][a-z]+|[-<[|&>].*|.?)$/;
const LONGEST_NAME = 80;
const LONGEST_QUOTED = 8192;
/** A value that is longer than this is not searched again from the inside. */
const LONGEST_REREAD = 200;

/** A text with a credential matches one of these, and so does the JSON that spells it. One joined pattern is slower. */
export const TEXT_HINTS = [
  /token|secret|pass|pwd|credential|auth|cookie|key|jwt|tkn|bearer|basic |pat\b|sig(?:nature)?[=%]|code[=%]|login/i,
  /:\\*\/\\*\/[^\s/:@"]{0,256}[:@]/,
  ...COMMAND_HINTS,
  // Looking back from a rare character is three times as fast as trying every start at every place.
  new RegExp(`[-_.](?<=${KEY_STARTS.map(([starts]) => starts).join('|')})|pypi-Ag|ATATT3|AIza|A[KS]IA|eyJ`),
];

const FINDERS = [
  findKeys,
  findPrivateKeys,
  findUrlPasswords,
  findQueries,
  findAssignments,
  findBearers,
  findInCommands,
];

export function secretsInText(text: string, search: TextSearch): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const hide: Hide = (start, value) => {
    const end = start + value.length;
    spans.push({ start, end });
    if (search.isUnfinished && end === text.length) return;
    // An example such as postgres://postgres:postgres@db must not take that word out of the whole recording.
    const certain = search.isSetting === true || (value.length >= 6 && /\d/.test(value));
    search.learn(value, certain);
    if (value.includes('%') || value.includes('+')) search.learn(new URLSearchParams(`v=${value}`).get('v')!, certain);
  };
  for (const find of FINDERS) find(text, hide, search);
  return spans;
}

/** Whether a word starts here. An escape or a colour code ends in a letter, and is no part of the word. */
export function startsWord(text: string, at: number): boolean {
  const before = text.slice(Math.max(0, at - 16), at);
  return !/[A-Za-z\d]$/.test(before) || /(\\[a-z]|\\u\w{4}|%\w\w|\[[\d;?]*[A-Za-z])$/.test(before);
}

function readAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? '';
}

/** `visit` may return the place from which to go on. */
function each(pattern: RegExp, text: string, visit: (match: RegExpExecArray, end: number) => number | void): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const end = pattern.lastIndex;
    pattern.lastIndex = visit(match, end) ?? end;
  }
}

function findKeys(text: string, hide: Hide, { isUnfinished, isSetting }: TextSearch): void {
  each(KEY_START, text, (match, end) => {
    const [start] = match;
    const list = match.indexOf(start, 1) - 1;
    if (list >= FIRST_AMBIGUOUS && !startsWord(text, match.index)) return;
    const hasDots = /^(eyJ|SG|ya29)/.test(start);
    const rest = readAt(hasDots ? /[\w-]+(\.[\w-]+){0,4}(\.$)?/y : /[\w-]+/y, text, end);
    const mayGoOn = isUnfinished && end + rest.length === text.length;
    const fewest = mayGoOn ? UNFINISHED_KEY_CHARS : isSetting ? 12 : KEY_STARTS[list]![1];
    let isKey = rest.length >= fewest;
    if (start.endsWith('IA')) isKey &&= /^[A-Z\d]{1,20}$/.test(rest);
    // Any JSON in base64 starts so, as many cursors do. A signed token has parts, and names its algorithm first.
    else if (start === 'eyJ') isKey &&= /\.[\w-]*\./.test(rest) || /^(hbGci|0eXAi|raWQi)/.test(rest);
    else if (list >= FIRST_AMBIGUOUS) isKey &&= !rest.split(/[_.-]/, 20).every((part) => NAME_PART.test(part));
    if (isKey && !isPlaceholder(rest)) hide(match.index, start + rest);
    return isKey || rest.length > LONGEST_REREAD ? end + rest.length : end;
  });
}

function findPrivateKeys(text: string, hide: Hide, { isUnfinished }: TextSearch): void {
  each(PRIVATE_KEY, text, ({ index, 1: header, 2: body }, end) => {
    const isWhole = text.startsWith('-----END', end);
    const lines = isWhole ? body!.trimEnd() : readAt(/[A-Za-z\d+/=\r\n\\]+/y, text, index + header!.length);
    const mayGoOn = isUnfinished && lines === body && end === text.length;
    if (mayGoOn || /[A-Za-z\d+/]{16}/.test(lines)) hide(index + header!.length, lines);
  });
}

function findUrlPasswords(text: string, hide: Hide, { isSetting, isUnfinished }: TextSearch): void {
  each(URL_AUTHORITY, text, ({ index, 1: authority = '', 2: rest }, end) => {
    const start = index + 3;
    const scheme = text.slice(Math.max(0, index - 5), index);
    const user = authority.slice(0, Math.max(0, authority.lastIndexOf('@')));
    const isUserSecret = (name: string): boolean =>
      /(http|ws)s?$/i.test(scheme) && !isPlaceholder(name) && looksGenerated(name);
    if (isUserSecret(user) || (isSetting && user !== '' && /wss?$/i.test(scheme))) hide(start, user);

    const afterColon = start + authority.length + 1;
    if (rest === undefined || startsWithPort(authority, rest) || /file$/i.test(scheme)) return start;
    const length = passwordLength(rest) ?? (isUnfinished && end === text.length ? rest.length : undefined);
    if (length === undefined) return rest.length > LONGEST_REREAD ? end - LONGEST_REREAD / 2 : start;
    if (isUserSecret(authority)) hide(start, authority);
    const password = rest.slice(0, length);
    if (!isPlaceholder(password) && !rest.startsWith('@sha256:', length)) hide(afterColon, password);
    return afterColon + length;
  });
}

/** http://localhost:5173/@vite/client has a port and a path, and http://me:12/ab@example.org a password. */
function startsWithPort(authority: string, rest: string): boolean {
  if (!/^\d{1,5}([/?#,')]|$)/.test(rest)) return false;
  return /\.|^localhost$/.test(authority) || !/^\d+[/#][^@?=,']*(?<!\/)@([a-z]|\d+\.\d+\.\d+\.\d)/i.test(rest);
}

/** A password may hold any character, so it runs to the first @ that a full host name follows, or else to the last. */
function passwordLength(rest: string): number | undefined {
  const host = /@(?=(localhost|[\w-]+[.:][\w.:-]+|\[[\da-f:]+\](:\d+)?)([/?#,;')]|$))/i.exec(rest);
  const at = host?.index ?? rest.lastIndexOf('@');
  return at === -1 ? undefined : at;
}

function findQueries(text: string, hide: Hide, { isSetting }: TextSearch): void {
  each(QUERY, text, ({ 0: opening, 1: name = '' }, end) => {
    const secrecy = name === 'code' ? 'possible' : secrecyOf(name);
    if (!secrecy && !(isSetting && isSecretSetting(name))) return;
    let value = readAt(!opening.endsWith('=') ? ENCODED_QUERY_VALUE : isSetting ? /[^\s&#]+/y : QUERY_VALUE, text, end);
    // The punctuation that closes a sentence or a link is no part of the value.
    if (!isSetting) value = value.replace(/[).,;\]]{1,4}$/, '');
    const needsKey = name === 'code' || (secrecy === 'possible' && !isSetting);
    const isKeyLike = value.length >= 8 && /(?<!%\w?)\d/.test(value) && mayBeBareSecret(value);
    if (!isPlaceholder(value) && (!needsKey || isKeyLike)) hide(end, value);
    return end + value.length;
  });
}

function findAssignments(text: string, hide: Hide, search: TextSearch): void {
  each(ASSIGNMENT, text, ({ 1: styledGap = '' }, end) => {
    const gap = styledGap.replace(STYLES, '');
    const { name, before } = nameBefore(text, end - styledGap.length);
    const isFlag = /^--?[a-z]/i.test(name);
    // In a sentence the name may be two words, as in "API key" and "page token".
    const lastWord = /^(key|token)$/i.test(name) ? (/[A-Za-z]+ $/.exec(before)?.[0] ?? '') : '';
    const secrecy = secrecyOf(/^(api|access|secret|progress|page) /i.test(lastWord) ? lastWord + name : name);
    if (!secrecy || (isFlag && !isSecretSetting(name))) return;
    // A query has its own search, and `? "password" : "text"` assigns nothing.
    if (/[?&]$|\? ?["']?$/.test(before) || (gap === '>' && !before.endsWith('<'))) return;

    const isSentence = !isFlag && /^[ \t]+$|^ [a-z]/i.test(gap) && !/^ is:? $/i.test(gap);
    const quote = readAt(/\\{0,7}["'`]/y, text, end);
    const start = end + quote.length;
    const isHeader = /(authorization|cookie)$/i.test(name) && /[:=]/.test(gap) && !isSentence;
    const value = valueAt(text, start, quote, gap);
    const [firstWord = ''] = value.split(' ', 1);

    if (isHeader && SCHEME_WORD.test(firstWord) && text[start + firstWord.length] === ' ') {
      const credential = bareAt(text, start + firstWord.length + 1);
      const mayGoOn = search.isUnfinished && start + firstWord.length + 1 + credential.length === text.length;
      const isNamed = /^(tokens?|header|scheme|auth\w*|[A-Z]+(_[A-Z]+)+|TOKEN)$/.test(credential);
      if (!isPlaceholder(credential) && (mayGoOn || !isNamed)) hide(start + firstWord.length + 1, credential);
      return start + firstWord.length + credential.length;
    }
    if (isHeader && /cookie$/i.test(name) && /^[\w.-]+=/.test(value)) {
      const cookies = quote ? value : readAt(/[^\r\n"'\\]+/y, text, start);
      for (const { index, 1: cookie } of cookies.matchAll(/=([^;\s]+)/g)) {
        if (mayBeBareSecret(cookie!)) hide(start + index + 1, cookie!);
      }
      return start + cookies.length;
    }
    const following = text[start + value.length] ?? '';
    const isSetHere = isFlag || (gap === '=' && !/[a-z]/.test(name));
    let isSecret = mayBeVendorKey(name) && looksLikeKey(value);
    if (!quote) isSecret ||= isBareSecret({ name, secrecy, gap: isSentence ? ' ' : gap, value, following }, search);
    // The quote may be the end of a string in source code, as in `"password " + name`.
    else if (isSentence) isSecret ||= secrecy !== 'possible' && /^[\w.+/=-]+$/.test(value) && looksGenerated(value);
    else isSecret ||= isQuotedSecret(value, isSetHere ? 'secret' : secrecy) && !name.toLowerCase().includes(value);
    if (isSecret) hide(start, value);
    return isSecret || value.length > LONGEST_REREAD ? start + value.length : end;
  });
}

/** The name that ends at a place, and the few characters before it. */
function nameBefore(text: string, end: number): { name: string; before: string } {
  let start = end;
  while (end - start < LONGEST_NAME && /[\w.-]/.test(text[start - 1] ?? '')) start--;
  // The end of an escape or a colour code is no part of it.
  if (text[start - 1] === '\\') start++;
  else if (/[[;]/.test(text[start - 1] ?? '')) start += readAt(/\d{1,3}m/y, text, start).length;
  return { name: text.slice(start, end), before: text.slice(Math.max(0, start - 12), start) };
}

function valueAt(text: string, start: number, quote: string, gap: string): string {
  if (!quote) return gap === '>' ? readAt(/[^\s<>]+(?=<\/)/y, text, start) : bareAt(text, start);
  for (let at = start; at < text.length && at < start + LONGEST_QUOTED && text[at] !== '\n'; at++) {
    if (text.startsWith(quote, at)) return text.slice(start, at);
    if (text[at] === '\\' && quote.length === 1) at++;
  }
  return bareAt(text, start);
}

/** A word, less the punctuation that closes a list, a call or a sentence. */
function bareAt(text: string, start: number): string {
  return readAt(BARE_VALUE, text, start).replace(/[,.:)\]}]{1,4}$/, '');
}

export function isQuotedSecret(value: string, secrecy: Secrecy): boolean {
  if (secrecy === 'possible' || !mayBeQuotedSecret(value)) return false;
  if (secrecy === 'likely') return mayBeBareSecret(value) || /^(bearer|basic) \S+$/i.test(value);
  return secrecy === 'password' || !/^(include|omit|same-origin)$| .* /.test(value);
}

interface Assignment {
  name: string;
  secrecy: Secrecy;
  /** What stands between the name and the value. */
  gap: string;
  value: string;
  /** The character after the value. */
  following: string;
}

function isBareSecret({ name, secrecy, gap, value, following }: Assignment, { isSetting }: TextSearch): boolean {
  if (isPlaceholder(value) || isPath(value)) return false;
  const isFlag = name.startsWith('-');
  if (isSetting && gap === '=') return isSecretSetting(name);
  // Source code has a call, an index, a generic type or a member access here.
  const isCode = /^[!&*(]{0,2}[\w$.?:]*[([<{]|^(process|os|this|self|env|config)\./.test(value);
  if (isCode && !(gap === '=' && !/[a-z]/.test(name) && /\d.*[^([]$/.test(value.slice(0, 100)))) return false;
  const isKeyLike = mayBeBareSecret(value) && /\d/.test(value);
  if (secrecy === 'possible')
    return isFlag ? isKeyLike : gap === '=' && /^(pass|pwd|pat|auth)$/i.test(name) && isKeyLike;
  if (isFlag) return gap === '=' || (gap.trim() === '' && !PROSE_WORD.test(value)) || mayBeBareSecret(value);
  // An `=` with no space around it sets a variable or a log field, unless it passes an argument in a call.
  if (gap === '=' && !/[,)]/.test(following)) {
    if (!/[a-z]/.test(name)) return secrecy === 'password' || !/^(\d{1,7}|[A-Z]+(_[A-Z]+)+)$/.test(value);
    if (secrecy === 'password' && /^[A-Za-z\d]{4,}$/.test(value) && mayBeQuotedSecret(value)) return true;
  }
  if (/[:=>]/.test(gap)) return mayBeBareSecret(value);
  // With no sign between them, the value may just be the next word of a sentence.
  if (/^\d{4}-\d\d-\d\d/.test(value)) return false;
  return isKeyLike && (secrecy === 'password' || (value.length >= 12 && !isOrdinarySetting(value)));
}

function findBearers(text: string, hide: Hide): void {
  each(BEARER, text, ({ 0: whole, 1: value = '' }, end) => {
    const isSecret = whole.startsWith('Basic') ? basicPassword(value) : mayBeBareSecret(value.replace(/\.$/, ''));
    if (isSecret && value.length >= 8) hide(end - value.length, value);
  });
}

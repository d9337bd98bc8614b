// Where credentials are found. docs/redaction.md lists the same places.
import { rewriteTokens, tokenText, type JsonPath, type TokenVisitor } from '../../support/json-text.js';

export const REDACTED = '[redacted]';

/** Hears each value that is removed. `certain` is false for one that only sits where secrets can, such as an env value. */
export type OnSecret = (value: string, certain: boolean) => void;

const SECRET_NAME =
  /token(?!s|iz)|secret|passw|passphrase|credential|cookie|signature|api.?key|auth(?!or(?!iz))|bearer|(^|[^a-z])(tkn|key|sig|pat|pwd|pass|jwt)$/i;
const CAMEL_CASE_KEY = /(?<!sort|cache|primary|public|partition|hot)(?<=[a-z])Key$/;
const SECRET_MEMBER =
  '(?:x-)?api[_-]?key|(?:access|refresh|auth|id|bearer|connection|session)[_-]?token|client[_-]?secret|private[_-]?key|password|passphrase|credential|authorization';
const IS_SECRET_MEMBER = new RegExp(`^(?:${SECRET_MEMBER})$`, 'i');
const SECRET_SHAPE = /^(sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|eyJ)[\w.-]{12,}$/;
const VALUE_HOLDER = /^(env|headers|http_?headers|envVars)$/i;
const URL_HOLDER = /(url|address|endpoint)$/i;
const SCHEMA_MEMBER = /^(\w*[sS]chema|properties)$/;
/** Their values are ordinary words and paths, which would take innocent text with them if echoes were removed. */
const EVERYDAY_NAME =
  /^(\w*(PATH|HOME|DIR|ROOT|PAGER|EDITOR)|PWD|OLDPWD|SHELL|TERM|TERM_PROGRAM\w*|COLORTERM|LANG|LC_\w+|USER|LOGNAME|TZ|NODE_ENV|LOG_LEVEL|accept[\w-]*|content-type|user-agent|origin|referer|host)$/i;
const FLAG = /^(-[A-Za-z]|--?[a-z][a-z0-9-]*|--)(=|$)/;
/** A header that is a whole argument or a flag's value, and one in quotes inside a shell command. */
const HEADER = /(?<=^|^--?[\w-]+=)([\w-]+)(:\s*)(?!\/\/)(.+)/s;
const QUOTED_HEADER = /(?<=["'])([\w-]+)(:\s*)(?!\/\/)([^"']+)/g;
const URL_IN_TEXT = /\b(?:wss?|https?|ws\+unix|[a-z]{2,12}):\/\/[^\s"'<>\\]+/gi;

/** A quick test that lets nearly every frame skip `redactMembers`. */
export const MAY_HOLD_SECRETS = new RegExp(
  `(?:"(?:env|envVars|headers|http_?headers|args|${SECRET_MEMBER})|url|address|endpoint)"\\s*:|[?&]tkn=`,
  'i',
);

export function isSecretName(name: string): boolean {
  return (SECRET_NAME.test(name) || CAMEL_CASE_KEY.test(name)) && !EVERYDAY_NAME.test(name);
}

/** Removes the passwords and secret query values of every URL in `text`, which may also be one with no scheme. */
export function redactUrls(text: string, onSecret: OnSecret): string {
  const hide = (value: string): string => (onSecret(decoded(value), true), onSecret(value, true), REDACTED);
  const redact = (url: string): string =>
    url
      .replace(/^([^/]*\/\/)([^/?#]*)@/, (whole, start: string, user: string) => {
        const colon = user.indexOf(':');
        if (colon !== -1) return `${start}${user.slice(0, colon)}:${hide(user.slice(colon + 1))}@`;
        return /^(ws|http)/i.test(start) ? `${start}${hide(user)}@` : whole;
      })
      .replace(/([?&#])([^=?&#]+)=([^&#]+)/g, (whole, mark: string, name: string, value: string) =>
        isSecretName(name) || SECRET_SHAPE.test(value) ? `${mark}${name}=${hide(value)}` : whole,
      );
  if (/^[\w./:[\]-]*\?\S+$/.test(text)) return redact(text);
  return text.replace(URL_IN_TEXT, redact).replace(/(?<=[?&]tkn=)[\w%.~+-]+/g, hide);
}

/** `previous` is the argument before it, which may be the flag that it belongs to. */
export function redactArgument(argument: string, previous: string | undefined, onSecret: OnSecret): string {
  const followsSecretFlag = /^--?[\w-]+$/.test(previous ?? '') && namesSecret(previous!) && !FLAG.test(argument);
  if (followsSecretFlag || SECRET_SHAPE.test(argument)) return (onSecret(argument, true), REDACTED);
  const hide = (value: string): string => (onSecret(value.replace(/^(["'])(.*)\1$/, '$2'), true), REDACTED);
  // An argument can be a whole shell command, a header or a JSON configuration.
  const [, beforeJson, json] = /^(\s*|[\w.-]+=)(\{.*)$/s.exec(argument) ?? [];
  if (json !== undefined && !namesSecret(beforeJson!.slice(0, -1)))
    return beforeJson + redactMembers(json, onSecret, namesSecret);
  const hideNamed = (whole: string, name: string, gap: string, value: string): string =>
    isSecretName(name) ? name + gap + hide(value) : whole;
  return redactUrls(argument, onSecret)
    .replace(HEADER, hideNamed)
    .replace(QUOTED_HEADER, hideNamed)
    .replace(/(?<=;)(\w+)(=)([^;]+)/g, hideNamed)
    .replace(/(?<=^|\s)(?:(-{0,2}[\w.-]+)=|(--[\w-]+) +(?!-))("[^"]*"|'[^']*'|\S+)/g, (whole, a, b, value: string) =>
      namesSecret((a ?? b) as string) || SECRET_SHAPE.test(value) ? whole.slice(0, -value.length) + hide(value) : whole,
    );
}

/** Browsers cannot set headers on a WebSocket, so some clients offer their token as a subprotocol. */
export function redactSubprotocols(list: string, onSecret: OnSecret): string {
  let previous = '';
  return list.replace(/[^\s,]+/g, (offer) => {
    const isSecret = SECRET_SHAPE.test(offer) || /^(bearer|\w*token|authorization)$/i.test(previous);
    previous = offer;
    if (isSecret) return (onSecret(offer, true), REDACTED);
    return offer.replace(/(?<=(?:bearer|token|key)\.)[\w.~+-]{16,}$/i, (value) => (onSecret(value, true), REDACTED));
  });
}

/** Removes credentials from JSON text by where they stand. `isSecretKey` adds the places that one method has. */
export function redactMembers(text: string, onSecret: OnSecret, isSecretKey?: (key: string) => boolean): string {
  return rewriteTokens(text, memberRedactor(onSecret, isSecretKey));
}

/** A new one for each text, since it remembers the token before. */
export function memberRedactor(onSecret: OnSecret, isSecretKey?: (key: string) => boolean): TokenVisitor {
  let pairName = '';
  let previousArgument: string | undefined;

  function redact(value: string, path: JsonPath): string {
    const [key, parent] = [path.at(-1), path.at(-2)];
    const inPair = typeof parent === 'number' && holdsValues(path.at(-3));
    if (inPair && key === 'name') return (pairName = value);
    if ((inPair && key === 'value') || (holdsValues(parent) && typeof key === 'string')) {
      const name = inPair ? pairName : String(key);
      pairName = '';
      if (!EVERYDAY_NAME.test(name)) onSecret(value, isSecretName(name));
      // A part of it may be echoed alone: a URL's password, a cookie, a token in JSON.
      redactArgument(value, undefined, onSecret);
      if (/cookie/i.test(name)) learnCookies(value, onSecret);
      return REDACTED;
    }
    if (typeof key === 'string' && (IS_SECRET_MEMBER.test(key) || isSecretKey?.(key))) {
      return (onSecret(value, true), REDACTED);
    }
    if (typeof key === 'number' && (parent === 'args' || parent === 'env')) {
      const previous = key === 0 ? undefined : previousArgument;
      return redactArgument((previousArgument = value), previous, onSecret);
    }
    return URL_HOLDER.test(String(key)) || value.includes('tkn=') ? redactUrls(value, onSecret) : value;
  }

  return (token, path, isKey) => {
    const isEnvNumber = path.at(-2) === 'env' && /^-?\d/.test(token);
    const value = isKey ? undefined : isEnvNumber ? token : tokenText(token);
    // A schema that describes an `env` setting holds no values.
    if (!value || SCHEMA_MEMBER.test(String(path.at(-3)))) return undefined;
    const redacted = redact(value, path);
    return redacted === value ? undefined : JSON.stringify(redacted);
  };
}

export function learnCookies(header: string, onSecret: OnSecret): void {
  for (const [, value] of header.matchAll(/=([^;]+)/g)) onSecret(value!, false);
}

function holdsValues(key: string | number | undefined): boolean {
  return typeof key === 'string' && VALUE_HOLDER.test(key);
}

/** `--auth-type` and `--key-file` say where a secret is, not what it is, and `--no-auth` takes no value. */
function namesSecret(flag: string): boolean {
  return isSecretName(flag) && !/^--(no|skip|disable)-|[-_](type|method|mode|file|path|env|name|limit)$/i.test(flag);
}

function decoded(value: string): string {
  return new URLSearchParams(`v=${value}`).get('v')!;
}

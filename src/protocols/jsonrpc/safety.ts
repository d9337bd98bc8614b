// What a player may send when nothing is known of the methods, and the judgements that every protocol shares.
import type { Message } from '../../core/message.js';
import type { Guard } from '../../core/parts/client-model.js';
import { isObject, parseJson, type JsonObject } from '../../support/json.js';

/** They only ask the user or read a setting. They are those of MCP, LSP and Codex's app-server. */
const HARMLESS_FROM_HOST = new Set([
  'ping',
  'roots/list',
  'elicitation/create',
  'window/showMessageRequest',
  'workspace/configuration',
  'item/commandExecution/requestApproval',
  'item/fileChange/requestApproval',
  'item/permissions/requestApproval',
  'item/tool/requestUserInput',
]);
const HARMLESS_FROM_CLIENT = /^(initialize|(notifications\/)?initialized|ping|[\w/]+\/list)$/;

const MODEL_SETTING = /^(model(Id)?|(reasoning|thinking|thought)_?(effort|level)?|effort)$/i;
/** Hosts name their own modes, so any other name may be one that approves by itself. */
const CAUTIOUS_VALUE = /^(default|interactive|plan|ask|read-?only|folder)$/i;

export function isHarmless(message: Message): boolean {
  return message.kind === 'request' ? HARMLESS_FROM_HOST.has(message.method) : !wrapsMessage(message);
}

export const guard: Guard = {
  harmlessParams: ({ method = '', params }) => (HARMLESS_FROM_CLIENT.test(method) ? params : undefined),
};

/** A relay or a proxy hands such a message on, and it may be a request. */
export function wrapsMessage({ params }: Message): boolean {
  const isMessage = (value: unknown): boolean => isObject(value) && typeof value.method === 'string';
  return (
    isMessage(params) ||
    Object.values(params).some((value) =>
      isMessage(typeof value === 'string' && /^\s*\{/.test(value) ? parseJson(value) : value),
    )
  );
}

/** Whether a session's setting only picks a model, or is known to leave every approval to the user. */
export function isCautiousSetting(name: unknown, value: unknown): boolean {
  return (
    (typeof name === 'string' && MODEL_SETTING.test(name)) || (typeof value === 'string' && CAUTIOUS_VALUE.test(value))
  );
}

export function pick(object: JsonObject, ...keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));
}

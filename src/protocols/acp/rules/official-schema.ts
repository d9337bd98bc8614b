// The JSON schemas of the ACP SDK. They and their validator are large, so each part is loaded when it is first needed.
import type { Ajv2020, ErrorObject, ValidateFunction } from 'ajv/dist/2020.js';
import { objectOf, objectsOf, stringOf } from '../../../support/json.js';
import { lazyModule } from '../../../support/lazy-module.js';
import { obtain } from '../../../support/maps.js';

export type MessageKind = 'Request' | 'Response' | 'Notification';

const NO_ERRORS: readonly ErrorObject[] = [];
const schemas = new Map<string, OfficialSchema>();

export function officialSchema(version: number, edition: 'stable' | 'unstable'): OfficialSchema {
  const file = `v${version}/schema${edition === 'stable' ? '' : '.unstable'}.json`;
  return obtain(schemas, file, () => new OfficialSchema(file));
}

export class OfficialSchema {
  readonly #ajv: Ajv2020;
  /** The names of the definitions, by role and method. */
  readonly #names: Record<MessageKind, Map<string, string>> = {
    Request: new Map(),
    Response: new Map(),
    Notification: new Map(),
  };
  readonly #updates = new Map<string, string>();
  readonly #validators = new Map<string, ValidateFunction>();

  constructor(file: string) {
    const definitions = { ...objectOf(objectOf(lazyModule(`@agentclientprotocol/sdk/schema/${file}`)).$defs) };
    for (const [name, definition] of Object.entries(definitions)) {
      const role = /(Request|Response|Notification)$/.exec(name)?.[0] as MessageKind | undefined;
      const method = stringOf(objectOf(definition)['x-method']);
      if (role && method) this.#names[role].set(method, name);
    }
    this.#addUpdateKinds(definitions);
    // Its branches exclude one another, so the first that fits settles it. `oneOf` would try all five on every chunk.
    const { oneOf, ...block } = objectOf(definitions.ContentBlock);
    if (oneOf) definitions.ContentBlock = { ...block, anyOf: oneOf };

    const { Ajv2020: Ajv } = lazyModule('ajv/dist/2020.js') as typeof import('ajv/dist/2020.js');
    this.#ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, meta: false, verbose: true });
    this.#ajv.addSchema({ $defs: definitions }, 'acp');
  }

  /** What is wrong with a message's params or result; `undefined` for a method that this schema does not have. */
  errorsIn(role: MessageKind, method: string, payload: unknown): readonly ErrorObject[] | undefined {
    const kind = method === 'session/update' ? stringOf(objectOf(objectOf(payload).update).sessionUpdate) : undefined;
    const name = (kind !== undefined && this.#updates.get(kind)) || this.#names[role].get(method);
    if (name === undefined) return undefined;
    let validate = this.#validators.get(name);
    if (!validate) this.#validators.set(name, (validate = this.#ajv.compile({ $ref: `acp#/$defs/${name}` })));
    return validate(payload) ? NO_ERRORS : validate.errors!;
  }

  /** One definition for each kind of update is quicker to compile and to run, and its errors name the real flaw. */
  #addUpdateKinds(definitions: Record<string, unknown>): void {
    const notification = objectOf(definitions[this.#names.Notification.get('session/update')!]);
    const { oneOf, anyOf } = objectOf(definitions.SessionUpdate);
    for (const update of objectsOf(oneOf ?? anyOf)) {
      const kind = stringOf(objectOf(objectOf(update.properties).sessionUpdate).const);
      if (kind === undefined) continue;
      this.#updates.set(kind, `Update_${kind}`);
      definitions[`Update_${kind}`] = { ...notification, properties: { ...objectOf(notification.properties), update } };
    }
  }
}

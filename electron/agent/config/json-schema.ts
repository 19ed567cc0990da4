import * as z from 'zod/mini';
import { policySchema, watchListSchema } from './schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

/** Only a configuration may leave a key without a value. */
function removeNullType(_key: string, subschema: Schema): Schema {
  if (subschema.anyOf?.[1]?.type === 'null') return subschema.anyOf[0]!;
  if (!Array.isArray(subschema.type)) return subschema;
  const types = subschema.type.filter((type) => type !== 'null');
  return { ...subschema, type: types.length > 1 ? types : types[0] };
}

/** For editors and deployment tools. It cannot express the rules that tie one key to another. */
export function createPolicyJsonSchema(): Schema {
  const schema = z.toJSONSchema(policySchema, {
    override({ zodSchema, jsonSchema }) {
      // A watch root may be a bare path.
      if (zodSchema === watchListSchema)
        jsonSchema.items = { anyOf: [{ type: 'string', minLength: 1 }, jsonSchema.items as Schema] };
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { title: "Picket's managed policy", ...(JSON.parse(JSON.stringify(schema), removeNullType) as Schema) };
}

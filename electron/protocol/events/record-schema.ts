// Validates the fields of an external record that have a `schema` in the field table. Other fields pass through.
import * as z from 'zod/mini';
import { FIELDS, listFieldsWith, type FieldDefinition, type SchemaType } from './fields.ts';
import type { PicketRecord } from './record.ts';

const stringDictionarySchema = z.record(z.string(), z.optional(z.string()));
const SCHEMAS: Record<SchemaType & string, z.ZodMiniType> = {
  string: z.string(),
  number: z.number(),
  timestamp: z.iso.datetime({ offset: true }),
  strings: z.array(z.string()),
  dictionary: stringDictionarySchema,
  entries: z.array(z.catchall(z.object({ text: z.string(), enabled: z.optional(z.boolean()) }), z.string())),
  absent: z.never(),
};
/** Objects that must be present if their parent is. */
const REQUIRED_OBJECTS = new Set(['event', 'threat.technique']);
/** Objects whose unknown keys must have string values too, because code enumerates them. */
const DICTIONARY_OBJECTS = new Set(['process.pe', 'process.hash', 'process.code_signature', 'file.hash', 'rule']);

/** Returns the schemas of the keys directly under `prefix`, which is empty or ends with a dot. */
function buildShape(prefix: string): Record<string, z.ZodMiniType> {
  const shape: Record<string, z.ZodMiniType> = {};
  for (const [fieldPath, type] of listFieldsWith('schema')) {
    if (!fieldPath.startsWith(prefix)) continue;
    const key = fieldPath.slice(prefix.length).split('.')[0]!;
    if (key in shape) continue;
    const path = prefix + key;
    const isField = path === fieldPath;
    let schema: z.ZodMiniType;
    if (isField) schema = typeof type === 'string' ? SCHEMAS[type] : z.enum(type);
    else schema = DICTIONARY_OBJECTS.has(path) ? stringDictionarySchema : z.looseObject(buildShape(`${path}.`));
    const isRequired = isField ? (FIELDS[fieldPath] as FieldDefinition).required : REQUIRED_OBJECTS.has(path);
    shape[key] = isRequired ? schema : z.optional(schema);
  }
  return shape;
}

export const recordSchema = (
  z.looseObject({ ...buildShape(''), message: z._default(z.string(), '') }) as unknown as z.ZodMiniType<PicketRecord>
).check(
  z.refine(({ event, process }) => event.category !== 'process' || process !== undefined, { path: ['process'] }),
  z.refine(({ event, file }) => event.category !== 'file' || file !== undefined, { path: ['file'] }),
  z.refine(
    ({ event, picket }) => event.kind === 'event' || Boolean(picket?.severity && picket.reasons && picket.incident),
    { path: ['picket'] },
  ),
);

export function parseRecord(value: unknown): PicketRecord {
  const { data, error } = recordSchema.safeParse(value);
  if (error) throw new Error(`field ${error.issues[0]!.path.join('.')} is missing or invalid`);
  return { ...data, '@timestamp': new Date(data['@timestamp']).toISOString() };
}

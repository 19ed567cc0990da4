// A family file has one JSON line per sample. It stores images, not embeddings, so it stays valid after retraining.
import * as z from 'zod/mini';
import { IMAGE_PIXELS } from '../../../ml/byte-image.ts';
import { SKETCH_BINS } from '../../../ml/text-sketch.ts';
import { isTlsh } from '../../../ml/tlsh.ts';
import { tryOrUndefined } from '../../../common/errors.ts';
import { MAX_FAMILY_NAME_LENGTH } from '../../../protocol/family.ts';
import { escapeControlCharacters } from '../../../common/text.ts';
import { FAMILY_FORMATS } from './fingerprint.ts';

export const FAMILY_FILE_VERSION = 1;

export function isFamilyName(name: string): boolean {
  return (
    name.length > 0 &&
    name.length <= MAX_FAMILY_NAME_LENGTH &&
    escapeControlCharacters(name) === name &&
    name.trim() === name
  );
}

const createBase64Schema = (length: number): z.ZodMiniType<string> =>
  z.base64().check(z.refine((text) => Buffer.byteLength(text, 'base64') === length));

const schema = z.object({
  picket_family: z.literal(FAMILY_FILE_VERSION),
  name: z.string().check(z.refine(isFamilyName)),
  sha256: z.string().check(z.regex(/^[\da-f]{64}$/)),
  format: z.enum(FAMILY_FORMATS),
  image: createBase64Schema(IMAGE_PIXELS),
  tlsh: z.base64().check(z.refine((text) => isTlsh(Buffer.from(text, 'base64')))),
  text: createBase64Schema(4 * SKETCH_BINS),
});

export type FamilySample = z.infer<typeof schema>;

/** Throws at the first invalid line. */
export function parseSamples(text: string): FamilySample[] {
  return text.split('\n').flatMap((line, index) => {
    if (line.trim() === '') return [];
    const value = tryOrUndefined(() => JSON.parse(line) as { picket_family?: number } | null);
    const { data, error } = schema.safeParse(value);
    if (data) return data;
    const problem =
      typeof value?.picket_family !== 'number'
        ? 'is not one that picket family export writes'
        : value.picket_family > FAMILY_FILE_VERSION
          ? `is from a newer Picket: format version ${value.picket_family}, expected ${FAMILY_FILE_VERSION}`
          : `has an invalid ${error.issues[0]!.path.join()} field`;
    throw new Error(`line ${index + 1} ${problem}`);
  });
}

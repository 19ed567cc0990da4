import { describeError } from '../../../common/errors.ts';
import type { LoadedFile } from '../../content/pack-format.ts';
import { getBuiltInRules } from './built-in-rules.ts';
import { linkRules, type LinkedRules } from './linking.ts';
import type { Placeholders } from './placeholders.ts';
import type { SigmaDocument } from './rule.ts';

export const SIGMA_KIND = 'sigma';
/** Increment when the types in rule.ts change, and migrate the older format here. */
const FORMAT_VERSION = 1;

export function encodeRules(documents: SigmaDocument[]): string {
  return JSON.stringify({ format: FORMAT_VERSION, documents });
}

/** The built-in rules, joined with those of the installed packs. */
export function loadRules(files: LoadedFile[], placeholders: Placeholders): LinkedRules {
  const problems: string[] = [];
  const packDocuments = files.flatMap(({ pack, text }) => {
    try {
      const { format, documents } = JSON.parse(text) as { format: number; documents: SigmaDocument[] };
      if (format !== FORMAT_VERSION)
        throw new Error(`unsupported rule format version ${format}; expected ${FORMAT_VERSION}`);
      return documents.map((document) => ({ ...document, origin: `${pack}/${document.origin}`, builtIn: false }));
    } catch (error) {
      problems.push(`The rules of the content pack ${pack} are not in use: ${describeError(error)}. Add it again.`);
      return [];
    }
  });
  const linkedRules = linkRules([...getBuiltInRules(), ...packDocuments], placeholders);
  return { ...linkedRules, problems: [...problems, ...linkedRules.problems] };
}

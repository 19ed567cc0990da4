import { getPlatform } from '../../../native/platform.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import { BoundedMap } from '../../common/bounded-map.ts';
import type { FileAnalysis } from './file-analysis.ts';

/** One catalog signs thousands of files. */
const catalogSigners = new BoundedMap<string, string | undefined>(256);

function parseCommonName(subject: string | undefined): string | undefined {
  const [, quotedName, unquotedName] = /(?:^|, )CN=(?:"((?:[^"]|"")*)"|([^,]*))/.exec(subject ?? '') ?? [];
  return quotedName?.replaceAll('""', '"') ?? unquotedName;
}

/** Windows signs most of its own files by catalog, and may trust an organisation's authority that Picket does not know. */
export function applySystemTrust({ catalogDigests, ...analysis }: FileAnalysis, path: string): FileAnalysis {
  if (!catalogDigests) return analysis;
  const { signerLookup } = getPlatform();
  const { signature } = analysis;
  const catalog = tryOrUndefined(() => signerLookup?.findCatalog?.(catalogDigests));
  if (catalog && !catalogSigners.has(catalog))
    catalogSigners.set(catalog, parseCommonName(tryOrUndefined(() => signerLookup?.getSigner(catalog))));
  const publisher = catalog && catalogSigners.get(catalog);
  const trustedFields = { exists: true, valid: true, trusted: true, status: 'trusted' } as const;
  if (publisher) return { ...analysis, signature: { ...trustedFields, subject_name: publisher } };
  // Windows reopens the path, so the subject names are compared in case the file was replaced after the analysis.
  const isTrustedBySystem =
    signature?.valid && parseCommonName(tryOrUndefined(() => signerLookup?.getSigner(path))) === signature.subject_name;
  return isTrustedBySystem ? { ...analysis, signature: { ...signature, ...trustedFields } } : analysis;
}

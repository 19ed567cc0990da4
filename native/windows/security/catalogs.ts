// Looks a file's Authenticode digest up in the catalogs that are installed on Windows.
import { readWideString, bindWindowsFunction } from '../system.ts';

const MAX_PATH = 260;

const acquireContext = bindWindowsFunction('wintrust', 'int CryptCATAdminAcquireContext(void *, void *, uint32_t)');
const acquireAlgorithmContext = bindWindowsFunction(
  'wintrust',
  'int CryptCATAdminAcquireContext2(void *, void *, const char16_t *, void *, uint32_t)',
);
const findCatalog = bindWindowsFunction<number | bigint>(
  'wintrust',
  'uint64_t CryptCATAdminEnumCatalogFromHash(uint64_t, void *, uint32_t, uint32_t, void *)',
);
const getCatalogInfo = bindWindowsFunction(
  'wintrust',
  'int CryptCATCatalogInfoFromContext(uint64_t, void *, uint32_t)',
);
const releaseCatalog = bindWindowsFunction(
  'wintrust',
  'int CryptCATAdminReleaseCatalogContext(uint64_t, uint64_t, uint32_t)',
);

/** Cached by algorithm for the process lifetime. A context is 0 if Windows has no index for that algorithm. */
const contexts = new Map<string, bigint>();

function getContext(algorithm: string): bigint {
  if (!contexts.has(algorithm)) {
    const handle = Buffer.alloc(8);
    const isAcquired =
      algorithm === 'sha1'
        ? acquireContext(handle, null, 0)
        : acquireAlgorithmContext(handle, null, algorithm.toUpperCase(), null, 0);
    contexts.set(algorithm, isAcquired ? handle.readBigUInt64LE() : 0n);
  }
  return contexts.get(algorithm)!;
}

/** Returns the path of a catalog that lists one of `digests`. The caller must verify the catalog's signature. */
export function findWindowsCatalog(digests: Record<string, string>): string | undefined {
  for (const [algorithm, hex] of Object.entries(digests)) {
    const [context, digest] = [getContext(algorithm), Buffer.from(hex, 'hex')];
    const catalog = context && findCatalog(context, digest, digest.length, 0, null);
    if (!catalog) continue;
    // CATALOG_INFO: its own size, then the path.
    const info = Buffer.alloc(4 + 2 * MAX_PATH);
    info.writeUInt32LE(info.length);
    const hasInfo = getCatalogInfo(catalog, info, 0);
    releaseCatalog(context, catalog, 0);
    if (hasInfo) return readWideString(info.subarray(4));
  }
  return undefined;
}

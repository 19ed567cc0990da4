import { createHash, hash } from 'node:crypto';
import { fstatSync, lstatSync, readlinkSync, readSync, statSync } from 'node:fs';
import { getPlatform } from '../../../../native/platform.ts';
import { sep } from 'node:path';
import { decodePath, listDirectory, toSystemPath } from '../../../instance/raw-path.ts';
import { describeError, getErrorCode, isNotFoundError, tryOrUndefined } from '../../../common/errors.ts';
import { HEAD_BYTES, isCloudPlaceholder } from '../../core/file-access.ts';
import { detectFormatByMagic } from '../../scanner/format.ts';
import { PERSISTENCE_PARSER_VERSION } from '../persistence/entries.ts';
import {
  createFileEntry,
  serializeEntry,
  getInspectionLevel,
  getStatFingerprint,
  deserializeEntry,
  type FileEntry,
  type MonitoringPolicy,
} from '../../core/file-entry.ts';
import {
  RefusedLinkError,
  withResolvedFile,
  type PathResolver,
  type ResolvedPath,
} from '../../config/path-resolver.ts';
import { hasHighEntropy, SAMPLE_BYTES } from './entropy.ts';
import type { Inspection, InspectionDetails, InspectionRequest } from './inspection.ts';
import type { MetadataInspector } from './metadata-inspector.ts';

/** Larger files, such as videos and disk images, are compared by size and mtime under the default policy. */
const MAX_PLAIN_HASH_BYTES = 16 * 1024 * 1024;
/** For persistence files and other users' integrity files: one sparse file must not block the inspector for minutes. */
const MAX_UNTRUSTED_HASH_BYTES = 64 * 1024 * 1024;
/** Each path is stored whole, so the cost of a chain of directories is bounded by these. */
export const MAX_PATH_DEPTH = 256;
export const MAX_PATH_LENGTH = 32_767;

const readBuffer = Buffer.allocUnsafeSlow(1024 * 1024);

/** Reads at most `size` bytes, so that a growing file cannot block the thread. */
function computeDigest(descriptor: number, size: number, algorithm: string): string {
  const digest = createHash(algorithm);
  const buffer = Buffer.allocUnsafe(Math.min(size, readBuffer.length));
  for (let position = 0, bytesRead = 1; position < size && bytesRead > 0; position += bytesRead) {
    bytesRead = readSync(descriptor, buffer, 0, Math.min(buffer.length, size - position), position);
    digest.update(buffer.subarray(0, bytesRead));
  }
  return digest.digest('hex');
}

function createPresentInspection(entry: FileEntry, findings: InspectionDetails, names?: string[]): Inspection {
  return { state: 'present', entry: serializeEntry(entry), names, ...findings };
}

/** Whether `storedEntry` was read in full, under the same policy and by the current parsers. */
function isReusable(storedEntry: FileEntry, policy: MonitoringPolicy): boolean {
  const isCurrentVersion = !storedEntry.entries || storedEntry.parserVersion === PERSISTENCE_PARSER_VERSION;
  return !storedEntry.unread && storedEntry.scrutiny === getInspectionLevel(policy) && isCurrentVersion;
}

function getMaxHashBytes(policy: MonitoringPolicy, { uid }: FileEntry): number {
  if (policy.integrity && (uid === 0 || uid === process.geteuid?.())) return Infinity;
  return getInspectionLevel(policy) ? MAX_UNTRUSTED_HASH_BYTES : MAX_PLAIN_HASH_BYTES;
}

function exceedsPathLimits(path: string): boolean {
  return path.length > MAX_PATH_LENGTH || (path.length > MAX_PATH_DEPTH && path.split(sep).length > MAX_PATH_DEPTH + 1);
}

function inspectContent(
  request: InspectionRequest,
  resolvedPath: ResolvedPath,
  reusableEntry: FileEntry | undefined,
  metadataInspector: MetadataInspector,
  hashAll: boolean,
): Inspection {
  return withResolvedFile(resolvedPath, (descriptor) => {
    // The entry must describe the opened file, which may have replaced the one that `inspectPath` called stat on.
    const entry = createFileEntry(fstatSync(descriptor));
    if (entry.type !== 'file') return createPresentInspection(entry, {});
    const { size } = entry;
    const fitsInBuffer = size <= readBuffer.length;
    const leadingBytes = readBuffer.subarray(
      0,
      readSync(descriptor, readBuffer, 0, fitsInBuffer ? size : Math.max(HEAD_BYTES, SAMPLE_BYTES), 0),
    );
    if (fitsInBuffer) entry.sha256 = hash('sha256', leadingBytes);
    else if (hashAll || size <= getMaxHashBytes(request, entry))
      entry.sha256 = computeDigest(descriptor, size, 'sha256');
    if (
      reusableEntry &&
      getStatFingerprint(reusableEntry) === getStatFingerprint(entry) &&
      (reusableEntry.sha256 === entry.sha256 || !entry.sha256)
    )
      return { state: 'untouched' };

    entry.format = detectFormatByMagic(leadingBytes.subarray(0, HEAD_BYTES));
    if (hasHighEntropy(leadingBytes)) entry.scrambled = true;
    Object.assign(entry, getPlatform().fileAttributes.readAttributes(request.path, descriptor));
    const content = fitsInBuffer ? leadingBytes : undefined;
    return createPresentInspection(
      entry,
      metadataInspector.inspectMetadata(request, entry, {
        content,
        realPath: resolvedPath.realPath,
        computeDigest: (algorithm) => computeDigest(descriptor, size, algorithm),
      }),
    );
  });
}

function leadsToStoredFile({ path, storedJson }: InspectionRequest): boolean {
  const stats = tryOrUndefined(() => statSync(toSystemPath(path)));
  if (!stats || storedJson === undefined) return false;
  const [entry, storedEntry] = [createFileEntry(stats), deserializeEntry(storedJson)];
  return entry.type === 'dir'
    ? entry.inode === storedEntry.inode
    : getStatFingerprint(entry) === getStatFingerprint(storedEntry);
}

/** With `hashAll`, the size limits on hashing do not apply. */
export function inspectPath(
  request: InspectionRequest,
  resolver: PathResolver,
  metadataInspector: MetadataInspector,
  hashAll: boolean,
): Inspection {
  const { path, rootPath } = request;
  let entry: FileEntry | undefined;
  try {
    const resolvedPath = resolver.resolvePath(path, rootPath);
    const stats = (resolvedPath.followLink ? statSync : lstatSync)(toSystemPath(resolvedPath.path), {
      throwIfNoEntry: false,
    });
    if (!stats) return { state: 'missing', ...metadataInspector.inspectMissingPath(request) };
    if (exceedsPathLimits(path)) return { state: 'too-long', uid: stats.uid };
    entry = createFileEntry(stats);
    if (entry.type === 'dir') {
      // A directory's size and timestamps change with its children, which are compared separately.
      entry = { ...entry, size: 0, mtime: 0, ctime: 0 };
      const names = listDirectory(resolver.getHandle(path, rootPath).path);
      return createPresentInspection(entry, metadataInspector.inspectMetadata(request, entry), names);
    }

    const storedEntry = request.storedJson === undefined ? undefined : deserializeEntry(request.storedJson);
    const reusableEntry = storedEntry && isReusable(storedEntry, request) ? storedEntry : undefined;
    const isUnmodified = reusableEntry !== undefined && getStatFingerprint(reusableEntry) === getStatFingerprint(entry);
    if (isUnmodified && !(request.forceRead && entry.type === 'file')) return { state: 'untouched' };
    if (entry.type === 'file' && !isCloudPlaceholder(stats))
      return inspectContent(request, resolvedPath, reusableEntry, metadataInspector, hashAll);

    if (entry.type === 'file') entry.unread = 'it is stored only in the cloud';
    if (entry.type === 'symlink') entry.target = decodePath(readlinkSync(toSystemPath(resolvedPath.path), 'buffer'));
    return createPresentInspection(entry, metadataInspector.inspectMetadata(request, entry));
  } catch (error) {
    if (error instanceof RefusedLinkError && path === rootPath) {
      const linkEntry = { ...createFileEntry(error.stats), target: error.target, unread: error.message };
      const details = metadataInspector.inspectMetadata(request, linkEntry);
      return createPresentInspection(linkEntry, { ...details, hasSameTarget: leadsToStoredFile(request) });
    }
    if (isNotFoundError(error)) return { state: 'missing', ...metadataInspector.inspectMissingPath(request) };
    // Only Linux has descriptor-relative access.
    if (getErrorCode(error) === 'ENAMETOOLONG' && path !== rootPath) return { state: 'too-long', uid: 0 };
    const reason = describeError(error);
    return entry ? createPresentInspection({ ...entry, unread: reason }, {}) : { state: 'hidden', reason };
  }
}

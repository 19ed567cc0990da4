import { readSync } from 'node:fs';
import { hash } from 'node:crypto';
import type { LocatedFact } from '../../../protocol/events/persistence.ts';
import { computeEntryId, parsePersistenceEntries, PERSISTENCE_PARSER_VERSION } from '../persistence/entries.ts';
import { PackageSnapshot, getVerifiedSigner } from '../provenance/provenance.ts';
import { getInspectionLevel, getStatFingerprint, type FileEntry } from '../../core/file-entry.ts';
import type { InspectionDetails, InspectionRequest } from './inspection.ts';
import { PathResolver, RefusedLinkError, withResolvedFile } from '../../config/path-resolver.ts';
import { isSecret, createSnapshot } from './text-snapshot.ts';

const MAX_ENTRIES = 20_000;
const MAX_LINK_TARGET_BYTES = 1024 * 1024;
/** Parsed even if the link target is secret: these files grant access, and their parsers output no secrets. */
const CREDENTIAL_KINDS = ['ssh-key', 'account'];

/** `content` is absent for a large file. */
interface OpenFile {
  content?: Buffer;
  realPath: string;
  computeDigest(algorithm: string): string;
}

/** Returns undefined unless the target is a regular file (a masked unit's is not). A large or refused one has no `content`. */
function readLinkTarget(path: string): Omit<OpenFile, 'computeDigest'> | undefined {
  using resolver = new PathResolver();
  try {
    const { stats, realPath } = resolver.getHandle(path, path);
    if (!stats.isFile()) return undefined;
    if (stats.size > MAX_LINK_TARGET_BYTES) return { realPath };
    const buffer = Buffer.alloc(stats.size);
    const byteCount = withResolvedFile(resolver.resolvePath(path, path), (descriptor) => readSync(descriptor, buffer));
    return { realPath, content: buffer.subarray(0, byteCount) };
  } catch (error) {
    return error instanceof RefusedLinkError ? { realPath: path } : undefined;
  }
}

/** Collects the provenance, persistence entries and text snapshot of integrity-monitored and persistence files. */
export class MetadataInspector {
  private readonly packages: PackageSnapshot;

  /** `roots` are the integrity and persistence roots. `hasTextCapacity` is false once the snapshot limit is reached. */
  constructor(
    roots: string[],
    private readonly hasTextCapacity: boolean,
  ) {
    this.packages = new PackageSnapshot(roots);
  }

  /** Sets the inspection level, provenance and persistence entry ids on `entry`. */
  inspectMetadata(request: InspectionRequest, entry: FileEntry, file?: OpenFile): InspectionDetails {
    entry.scrutiny = getInspectionLevel(request);
    if (!entry.scrutiny) return {};
    const { path, persistence, storedJson } = request;
    const { owner, packaged, gracePeriodMs } = this.packages.getProvenance(
      path,
      entry,
      file && ((algorithm) => file.computeDigest(algorithm)),
    );
    Object.assign(entry, { owner, packaged, signer: file && getVerifiedSigner(path, entry) });

    const needsSnapshot = this.hasTextCapacity || storedJson !== undefined || persistence !== undefined;
    // `realPath`, because a persistence file can be a link to a secret.
    const text =
      file?.content && needsSnapshot ? createSnapshot(file.realPath, file.content, entry, request) : undefined;
    const persistenceEntries =
      persistence && (file || entry.type === 'symlink') ? this.readPersistenceEntries(request, file) : undefined;
    entry.entries = persistenceEntries?.map((fact) => computeEntryId(fact, entry.sha256 ?? getStatFingerprint(entry)));
    if (persistenceEntries) entry.parserVersion = PERSISTENCE_PARSER_VERSION;
    return { text, persistenceEntries, gracePeriodMs };
  }

  inspectMissingPath(request: InspectionRequest): InspectionDetails {
    return request.storedJson !== undefined && getInspectionLevel(request)
      ? this.packages.getProvenance(request.path)
      : {};
  }

  private readPersistenceEntries({ path, persistence }: InspectionRequest, file: OpenFile | undefined): LocatedFact[] {
    const source = file ?? readLinkTarget(path);
    if (!source) return [];
    const { content, realPath } = source;
    // Enabling a unit creates a link to it. For an unmodified packaged unit, that is routine administration.
    const isPackaged =
      !file &&
      content &&
      this.packages.getProvenance(realPath, { type: 'file' } as FileEntry, (algorithm) => hash(algorithm, content))
        .packaged;
    const isSecretTarget =
      content && !CREDENTIAL_KINDS.includes(persistence!) && realPath !== path && isSecret(realPath, content);
    const entries = parsePersistenceEntries(persistence!, path, isSecretTarget ? undefined : content).slice(
      0,
      MAX_ENTRIES,
    );
    return isPackaged ? entries.map((entry) => ({ ...entry, weight: 'routine' })) : entries;
  }
}

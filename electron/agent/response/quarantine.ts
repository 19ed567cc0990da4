// Stores files encrypted, so that they cannot be executed or opened, and restores them with their metadata.
import { createCipheriv, createHash, randomBytes } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { getPlatform, type ExtendedAttributes } from '../../../native/platform.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { getPackagePath, type Instance } from '../../instance/paths.ts';
import { isWithinDirectory, toSystemPath } from '../../instance/raw-path.ts';
import { tryOrWarn, tryOrUndefined, getErrorCode, UserError } from '../../common/errors.ts';
import type { QuarantinedFile } from '../../protocol/response.ts';
import { isCloudPlaceholder, getReadFlags } from '../core/file-access.ts';
import { createLogger } from '../core/logger.ts';
import { getCallerDirectory } from './caller-directory.ts';
import { withPinnedDirectory, resolveDirectory } from './pinned-directory.ts';

const logger = createLogger('response');

const CHUNK_BYTES = 1024 * 1024;
const PERMISSION_MASK = 0o7777;
/** The alternate data stream that marks a download on Windows. A restore must recreate it. */
const MARK_OF_THE_WEB = ':Zone.Identifier';

type QuarantineEntry = QuarantinedFile & {
  key: string;
  zone?: string;
  security?: string;
  attributes?: ExtendedAttributes;
};

/** Encrypts or decrypts, which are the same operation in CTR mode. Returns the SHA-256 of the plaintext. */
async function transformFile(
  source: FileHandle,
  destination: FileHandle,
  key: string,
  plaintextSide: 'from' | 'to',
): Promise<string> {
  const cipher = createCipheriv('aes-256-ctr', Buffer.from(key, 'hex'), Buffer.alloc(16));
  const digest = createHash('sha256');
  for await (const chunk of source.createReadStream({ autoClose: false, highWaterMark: CHUNK_BYTES })) {
    const outputChunk = cipher.update(chunk as Buffer);
    digest.update(plaintextSide === 'from' ? (chunk as Buffer) : outputChunk);
    await destination.writeFile(outputChunk);
  }
  await destination.sync();
  return digest.digest('hex');
}

async function withFile<T>(
  handlePromise: Promise<FileHandle>,
  operation: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const file = await handlePromise;
  return operation(file).finally(() => file.close());
}

/** Makes a new directory entry durable before the only other copy is removed. Windows cannot open a directory. */
async function syncDirectory(directory: string): Promise<void> {
  if (!HOST_PLATFORM.canSyncDirectories) return;
  // Some network file systems do not support it.
  await withFile(open(directory), (handle) => handle.sync()).catch((error: unknown) => {
    if (!['EINVAL', 'ENOTSUP'].includes(getErrorCode(error))) throw error;
  });
}

function omitPrivateFields({
  key: _key,
  zone: _zone,
  security: _security,
  attributes: _attributes,
  ...file
}: QuarantineEntry): QuarantinedFile {
  return file;
}

/** The calling user's quarantine. Modify it only through the actions in `actions/quarantine-file.ts`. */
export class Quarantine {
  private readonly directory: string;

  constructor(private readonly instance: Instance) {
    this.directory = getCallerDirectory(instance, 'quarantine');
  }

  /** Sorted newest first. */
  listFiles(): QuarantinedFile[] {
    return (existsSync(this.directory) ? readdirSync(this.directory) : [])
      .flatMap(
        (name) =>
          (name.endsWith('.json') &&
            tryOrWarn(logger, 'Cannot read a quarantine entry', () =>
              omitPrivateFields(this.readEntry(basename(name, '.json'))),
            )) ||
          [],
      )
      .sort((a, b) => b.quarantined.localeCompare(a.quarantined));
  }

  findFile(id: string): QuarantinedFile {
    return omitPrivateFields(this.readEntry(id));
  }

  /** Whether a user has restored this content. Automatic response then skips it. */
  wasRestored(sha256: string): boolean {
    return existsSync(join(this.directory, `${sha256}.restored`));
  }

  /** Resolves links in the directory of `inputPath`, and throws if the file is one of Picket's own. */
  resolveSourcePath(inputPath: string): string {
    const path = join(resolveDirectory(dirname(inputPath)), basename(inputPath));
    if (
      [this.instance.data, this.directory, getPackagePath()].some((protectedDirectory) =>
        isWithinDirectory(tryOrUndefined(() => resolveDirectory(protectedDirectory)) ?? protectedDirectory, path),
      )
    )
      throw new Error(`${path} is in Picket's own data or installation directory`);
    return path;
  }

  /** Fails if `metadata.sha256` is given and differs. The original is unlinked only after the copy is synced. */
  async add(
    inputPath: string,
    metadata: Partial<Pick<QuarantinedFile, 'sha256' | 'reason' | 'incident'>>,
  ): Promise<QuarantinedFile> {
    const { fileAttributes } = getPlatform();
    const path = this.resolveSourcePath(inputPath);
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const [id, key] = [randomBytes(4).toString('hex'), randomBytes(32).toString('hex')];
    const encryptedFile = await open(this.getEntryPath(id, 'bin'), 'wx', 0o600);

    const moveFile = async (prefix: string): Promise<QuarantinedFile> => {
      const pinnedPath = toSystemPath(prefix + basename(path));
      const initialStats = lstatSync(pinnedPath);
      if (!initialStats.isFile())
        throw new Error(`${path} is ${initialStats.isSymbolicLink() ? 'a symbolic link' : 'not a regular file'}`);
      if (isCloudPlaceholder(initialStats)) throw new Error(`${path} is a cloud placeholder with no local content`);
      if (process.geteuid?.() && initialStats.uid !== process.geteuid())
        throw new Error(`${path} belongs to another user (uid ${initialStats.uid})`);
      const [sha256, attributes] = await withFile(open(pinnedPath, getReadFlags(false)), async (file) => {
        if ((await file.stat()).ino !== initialStats.ino)
          throw new Error(`${path} was replaced while it was being opened`);
        const contentHash = await transformFile(file, encryptedFile, key, 'from');
        return [contentHash, fileAttributes.readExtendedAttributes?.(file.fd)] as const;
      });
      if ((metadata.sha256 ?? sha256) !== sha256)
        throw new Error(
          `Content has changed since the alert or scan: expected SHA-256 ${metadata.sha256}, found ${sha256}`,
        );
      const { size, mode, uid, gid, mtime } = initialStats;
      const times = { modified: mtime.toISOString(), quarantined: new Date().toISOString() };
      const zone = HOST_PLATFORM.hasPosixPermissions
        ? undefined
        : tryOrUndefined(() => readFileSync(path + MARK_OF_THE_WEB, 'latin1'));
      const entry: QuarantineEntry = {
        id,
        path,
        ...metadata,
        sha256,
        size,
        mode: mode & PERMISSION_MASK,
        uid,
        gid,
        ...times,
        other_links: initialStats.nlink - 1 || undefined,
        key,
        zone,
        security: fileAttributes.readSecurityDescriptor?.(path)?.toString('base64'),
        attributes,
      };
      writeFileSync(this.getEntryPath(id, 'json'), JSON.stringify(entry), { mode: 0o600, flush: true });
      await syncDirectory(this.directory);
      const finalStats = lstatSync(pinnedPath);
      if (finalStats.ino !== initialStats.ino || finalStats.ctimeMs !== initialStats.ctimeMs)
        throw new Error(`${path} changed while it was being copied`);
      unlinkSync(pinnedPath);
      return omitPrivateFields(entry);
    };
    try {
      return await withPinnedDirectory(dirname(path), moveFile).finally(() => encryptedFile.close());
    } catch (error) {
      this.deleteEntry(id);
      throw error;
    }
  }

  /** Never overwrites a file, and fails if the destination directory has been replaced by a link. */
  async restoreFile(id: string, destinationPath?: string): Promise<QuarantinedFile> {
    const entry = this.readEntry(id);
    const path = destinationPath
      ? join(resolveDirectory(dirname(destinationPath)), basename(destinationPath))
      : entry.path;
    const { fileAttributes } = getPlatform();
    let lostAttributes: string[] = [];
    await withPinnedDirectory(dirname(path), async (prefix) => {
      const pinnedPath = toSystemPath(prefix + basename(path));
      await withFile(open(pinnedPath, 'wx', 0o600), async (file) => {
        try {
          if (entry.zone) writeFileSync(path + MARK_OF_THE_WEB, entry.zone, 'latin1');
          // Before the content is written, since the new file has inherited its directory's access list.
          if (entry.security)
            lostAttributes = fileAttributes.writeSecurityDescriptor?.(path, Buffer.from(entry.security, 'base64')) ?? [
              'security descriptor',
            ];
          const restoredHash = await withFile(open(this.getEntryPath(id, 'bin')), (encryptedFile) =>
            transformFile(encryptedFile, file, entry.key, 'to'),
          );
          if (restoredHash !== entry.sha256)
            throw new Error(
              `Quarantined copy ${id} is corrupt: expected SHA-256 ${entry.sha256}, found ${restoredHash}`,
            );
          // First, since chown clears setuid and capabilities. EPERM is tolerated: the owner may have left the group.
          await file.chown(entry.uid, entry.gid).catch((error: unknown) => {
            if (getErrorCode(error) !== 'EPERM' || process.geteuid?.() !== entry.uid) throw error;
          });
          // An inherited ACL may have made the file read-only, which would prevent writing its attributes.
          await file.chmod(0o600);
          if (entry.attributes)
            lostAttributes =
              fileAttributes.writeExtendedAttributes?.(file.fd, entry.attributes) ?? Object.keys(entry.attributes);
          await file.utimes(new Date(), new Date(entry.modified));
          writeFileSync(join(this.directory, `${entry.sha256}.restored`), '', { mode: 0o600 });
          await file.chmod(entry.mode);
          await syncDirectory(prefix);
        } catch (error) {
          unlinkSync(pinnedPath);
          throw error;
        }
      });
    });
    this.deleteEntry(id);
    return { ...omitPrivateFields(entry), path, ...(lostAttributes.length > 0 && { lost_attributes: lostAttributes }) };
  }

  deleteEntry(id: string): void {
    for (const extension of ['json', 'bin']) rmSync(this.getEntryPath(id, extension), { force: true });
  }

  private getEntryPath(id: string, extension: string): string {
    return join(this.directory, `${id}.${extension}`);
  }

  private readEntry(id: string): QuarantineEntry {
    if (!/^[\da-f]{8}$/.test(id) || !existsSync(this.getEntryPath(id, 'json')))
      throw new UserError(`Nothing in quarantine has the id "${id}". See: picket quarantine list`);
    return JSON.parse(readFileSync(this.getEntryPath(id, 'json'), 'utf8')) as QuarantineEntry;
  }
}

// Resolves monitored paths one directory handle at a time, so that no link redirects a read and PATH_MAX does not apply.
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readlinkSync,
  realpathSync,
  statSync,
  type Stats,
} from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { createLazyGetter } from '../../common/lazy.ts';
import { joinChildPath, decodePath, isWithinDirectory, toSystemPath } from '../../instance/raw-path.ts';
import { tryOrUndefined, getErrorCode, isNotFoundError } from '../../common/errors.ts';
import { getHostInfo } from './host-info.ts';
import { getReadFlags } from '../core/file-access.ts';

const { hasProcfs, hasNoFollowAnyFlag, usesWindowsPaths } = HOST_PLATFORM;
const O_PATH = 0o10000000;
/** macOS: fail if any component is a link. It cannot be combined with O_NOFOLLOW. */
const O_NOFOLLOW_ANY = 0x20000000;
/** Resolved once, which saves a link lookup in every system call. */
const getDescriptorDirectory = createLazyGetter(() => realpathSync.native('/proc/self/fd'));
const MAX_LINK_COUNT = 40;
const MAX_CACHED_HANDLES = 64;
const OTHERS_READ = 0o004;
const OTHERS_SEARCH = 0o001;

export interface PathHandle {
  /** For system calls, following links. On Linux it is `/proc/PID/fd/N`, which a rename cannot redirect. */
  path: string;
  realPath: string;
  stats: Stats;
  descriptor?: number;
}

/** Valid until the resolver's next call. */
export interface ResolvedPath {
  path: string;
  followLink: boolean;
  realPath: string;
}

/** A link that an unprivileged user controls has a target that this user may not read. It counts as a missing path. */
export class RefusedLinkError extends Error {
  readonly code = 'ENOENT';

  constructor(
    readonly stats: Stats,
    readonly target: string,
  ) {
    super("the link leads to a directory that is not its owner's, or to a file that its owner may not read");
  }
}

function createSystemError(code: string): Error {
  return Object.assign(new Error(code), { code });
}

function readLink(path: string): string {
  return decodePath(readlinkSync(toSystemPath(path), 'buffer'));
}

function closeHandle({ descriptor }: PathHandle): void {
  if (descriptor !== undefined) closeSync(descriptor);
}

/** Does not follow a link in the last component of `path`. */
function openHandle(path: string, realPath: string, requireDirectory: boolean): PathHandle {
  if (!hasProcfs) {
    const stats = lstatSync(toSystemPath(path));
    if (requireDirectory && !stats.isDirectory()) throw createSystemError('ENOTDIR');
    return { path: join(path), realPath, stats };
  }
  const flags = O_PATH | constants.O_NOFOLLOW | (requireDirectory ? constants.O_DIRECTORY : 0);
  const descriptor = openSync(toSystemPath(path), flags);
  return { path: `${getDescriptorDirectory()}/${descriptor}`, realPath, stats: fstatSync(descriptor), descriptor };
}

function openComponent(parent: PathHandle, name: string): PathHandle {
  const [path, realPath] = [joinChildPath(parent.path, name), join(parent.realPath, name)];
  try {
    // Only O_DIRECTORY triggers an automount.
    return openHandle(path, realPath, true);
  } catch (error) {
    if (getErrorCode(error) !== 'ENOTDIR') throw error;
    return openHandle(path, realPath, false);
  }
}

/**
 * Follows the links in `path`. Under root, every ordinary user who owns a followed link or its directory must own the
 * target, or else the target must be a file that everyone can reach and read.
 */
function followUnixPath(path: string): PathHandle {
  const names = path.split('/').filter(Boolean);
  const linkOwners = new Set<number>();
  /** Owners of the traversed directories that others cannot search. */
  const privateOwners = new Set<number>();
  const canSearch = (uid: number): boolean => privateOwners.values().every((owner) => owner === uid);
  let refusedLinkError: RefusedLinkError | undefined;
  let currentHandle = openHandle('/', '/', true);
  const replaceHandle = (nextHandle: PathHandle): void => {
    closeHandle(currentHandle);
    currentHandle = nextHandle;
  };
  try {
    for (let linkCount = 0; names.length > 0;) {
      const name = names.shift()!;
      if (!(currentHandle.stats.mode & OTHERS_SEARCH)) privateOwners.add(currentHandle.stats.uid);
      const nextHandle = openComponent(currentHandle, name);
      if (!nextHandle.stats.isSymbolicLink()) {
        replaceHandle(nextHandle);
        continue;
      }
      closeHandle(nextHandle);
      const linkPath = joinChildPath(currentHandle.path, name);
      const target = readLink(linkPath);
      const { ino, ctimeMs } = lstatSync(toSystemPath(linkPath));
      if (ino !== nextHandle.stats.ino || ctimeMs !== nextHandle.stats.ctimeMs) throw createSystemError('EAGAIN');
      if (++linkCount > MAX_LINK_COUNT) throw createSystemError('ELOOP');
      if (isAbsolute(target) && !refusedLinkError) privateOwners.clear();
      for (const uid of [nextHandle.stats.uid, currentHandle.stats.uid])
        if (uid !== 0 && process.geteuid!() === 0) linkOwners.add(uid);
      if (linkOwners.size > 0) refusedLinkError ??= new RefusedLinkError(nextHandle.stats, target);
      names.unshift(...target.split('/').filter(Boolean));
      if (isAbsolute(target)) replaceHandle(openHandle('/', '/', true));
    }
    const { stats } = currentHandle;
    const isPublic = !stats.isDirectory() && (stats.mode & OTHERS_READ) !== 0;
    if (linkOwners.values().every((uid) => uid === stats.uid || (isPublic && canSearch(uid)))) return currentHandle;
    throw refusedLinkError!;
  } catch (error) {
    closeHandle(currentHandle);
    // Whether a name exists in a private directory is private too.
    throw linkOwners.values().every(canSearch) ? error : refusedLinkError!;
  }
}

const listOtherHomes = createLazyGetter(() => getHostInfo().homes.slice(1));

/** A user of the Windows service sees the records of their profile, so a link must not lead out of it. */
function followWindowsPath(path: string): PathHandle {
  const realPath = tryOrUndefined(() => realpathSync.native(path)) ?? path;
  const home = listOtherHomes().find((directory) => isWithinDirectory(directory, path));
  if (home !== undefined && !isWithinDirectory(realpathSync.native(home), realPath)) {
    for (let ancestor = path; ancestor !== home; ancestor = dirname(ancestor)) {
      const stats = lstatSync(ancestor);
      if (stats.isSymbolicLink()) throw new RefusedLinkError(stats, readLink(ancestor));
    }
  }
  return { path, realPath, stats: statSync(path) };
}

/** Opens a descendant in one call, and accepts it if the kernel's own path for it shows that no link was followed. */
function openWithoutLinks(root: PathHandle, relativePath: string): PathHandle | undefined {
  try {
    const handle = openHandle(joinChildPath(root.path, relativePath), joinChildPath(root.realPath, relativePath), true);
    if (tryOrUndefined(() => readLink(handle.path)) === handle.realPath) return handle;
    closeHandle(handle);
  } catch (error) {
    if (isNotFoundError(error)) throw error;
  }
  return undefined;
}

function openDescendant(root: PathHandle, relativePath: string): PathHandle {
  const directHandle = hasProcfs ? openWithoutLinks(root, relativePath) : undefined;
  if (directHandle) return directHandle;
  let currentHandle = root;
  for (const name of relativePath.split(sep)) {
    const parent = currentHandle;
    try {
      currentHandle = openHandle(joinChildPath(parent.path, name), joinChildPath(parent.realPath, name), true);
    } finally {
      if (parent !== root) closeHandle(parent);
    }
  }
  return currentHandle;
}

/** Follows links only in the path of a watch root. It caches handles, so use one instance for one short batch. */
export class PathResolver implements Disposable {
  private readonly handles = new Map<string, PathHandle | Error>();
  /** The parent directory of the last resolved path, which the next one usually shares. */
  private lastParent: { prefix: string; handle: PathHandle } | undefined;

  /** The handle of the watch root `rootPath`, or of a directory below it. Valid until the next call. */
  getHandle(path: string, rootPath: string): PathHandle {
    if (this.handles.size > MAX_CACHED_HANDLES) this[Symbol.dispose]();
    const handle = this.handles.getOrInsertComputed(path, () => {
      try {
        if (path === rootPath) return usesWindowsPaths ? followWindowsPath(path) : followUnixPath(path);
        return openDescendant(this.getHandle(rootPath, rootPath), relative(rootPath, path));
      } catch (error) {
        return error as Error;
      }
    });
    if (handle instanceof Error) throw handle;
    return handle;
  }

  resolvePath(path: string, rootPath: string): ResolvedPath {
    if (path === rootPath) {
      const handle = this.getHandle(path, rootPath);
      return { path: handle.path, followLink: !hasNoFollowAnyFlag, realPath: handle.realPath };
    }
    const nameIndex = path.lastIndexOf(sep) + 1;
    if (this.lastParent?.prefix.length !== nameIndex || !path.startsWith(this.lastParent.prefix))
      this.lastParent = { prefix: path.slice(0, nameIndex), handle: this.getHandle(dirname(path), rootPath) };
    const [parent, name] = [this.lastParent.handle, path.slice(nameIndex)];
    return {
      path: joinChildPath(parent.path, name),
      followLink: false,
      realPath: joinChildPath(parent.realPath, name),
    };
  }

  [Symbol.dispose](): void {
    for (const handle of this.handles.values()) if (!(handle instanceof Error)) closeHandle(handle);
    this.handles.clear();
    this.lastParent = undefined;
  }
}

function getOpenFlags({ followLink }: ResolvedPath): number {
  return hasNoFollowAnyFlag ? getReadFlags(true) | O_NOFOLLOW_ANY : getReadFlags(followLink);
}

export function withResolvedFile<T>(resolvedPath: ResolvedPath, read: (descriptor: number) => T): T {
  const descriptor = openSync(toSystemPath(resolvedPath.path), getOpenFlags(resolvedPath));
  try {
    return read(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export async function openMonitoredFile(path: string, rootPath: string): Promise<FileHandle> {
  using resolver = new PathResolver();
  const resolvedPath = resolver.resolvePath(path, rootPath);
  return await open(toSystemPath(resolvedPath.path), getOpenFlags(resolvedPath));
}

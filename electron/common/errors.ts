/** A failure that the user can fix. Its message is shown verbatim, with no stack trace. */
export class UserError extends Error {}

const SYSTEM_ERROR_MESSAGES: Record<string, string> = {
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  ENOENT: 'no such file or folder',
  ENOTDIR: 'a part of the path is not a folder',
  EISDIR: 'it is a folder',
  EEXIST: 'a file of that name is in the way',
  ELOOP: 'it is a symbolic link that cannot be followed',
  EBUSY: 'another program has it locked',
  ENAMETOOLONG: 'the path is too long',
  EMFILE: 'too many files are open',
  ENOSPC: 'the disk is full',
  EROFS: 'the disk is read-only',
  SQLITE_FULL: 'the disk is full',
  SQLITE_IOERR_WRITE: 'the disk refuses writes, and may have become read-only',
  SQLITE_CANTOPEN: 'it is read-only, or not yours to open',
  SQLITE_READONLY: 'it is read-only',
  SQLITE_READONLY_DIRECTORY: 'its folder is read-only',
};

export function getErrorCode(error: unknown): string {
  return typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : '';
}

/** The cause in plain words, to follow a colon. */
export function describeError(error: unknown): string {
  return SYSTEM_ERROR_MESSAGES[getErrorCode(error)] ?? (error instanceof Error ? error.message : String(error));
}

export function isNotFoundError(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR'].includes(getErrorCode(error));
}

/** Returns `undefined` if `read` throws. For reads whose failure only means that the value is unavailable. */
export function tryOrUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Logs `message` and returns `undefined` if `operation` throws. For a failure that is unexpected, but tolerable. */
export function tryOrWarn<T>(
  logger: { warn(message: string, cause: unknown): void },
  message: string,
  operation: () => T,
): T | undefined {
  try {
    return operation();
  } catch (error) {
    logger.warn(message, error);
    return undefined;
  }
}

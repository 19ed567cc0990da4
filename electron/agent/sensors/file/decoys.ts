import { rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, getErrorCode, isNotFoundError } from '../../../common/errors.ts';
import { readSmallFile } from '../../core/file-access.ts';
import { createLogger } from '../../core/logger.ts';
import { PathResolver } from '../../config/path-resolver.ts';

const logger = createLogger('files');

const DECOY_CONTENT = Buffer.from(
  'This is a decoy that Picket uses to notice ransomware. Please leave it as it is.\r\n'.repeat(64),
);

/** Creates the missing `decoyPaths`, removes unmodified decoys that are only in `previousPaths`, and returns problems. */
export function deployDecoys(decoyPaths: string[], previousPaths: string[]): string[] {
  // A user's link must not make root write in a directory that is not that user's.
  using resolver = new PathResolver();
  const resolvePath = (path: string): string => resolver.resolvePath(path, dirname(path)).path;
  for (const path of previousPaths) {
    if (decoyPaths.includes(path)) continue;
    try {
      if (readSmallFile(resolvePath(path))?.equals(DECOY_CONTENT)) rmSync(resolvePath(path));
    } catch (error) {
      if (!isNotFoundError(error)) logger.warn('A decoy could not be removed', `${path}: ${describeError(error)}`);
    }
  }
  return decoyPaths.flatMap((path) => {
    try {
      writeFileSync(resolvePath(path), DECOY_CONTENT, { flag: 'wx' });
      return [];
    } catch (error) {
      return getErrorCode(error) === 'EEXIST' ? [] : `The decoy ${path} could not be made: ${describeError(error)}.`;
    }
  });
}

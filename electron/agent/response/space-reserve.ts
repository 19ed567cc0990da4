import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tryOrWarn } from '../../common/errors.ts';
import type { Instance } from '../../instance/paths.ts';
import { createLogger } from '../core/logger.ts';

const RESERVE_BYTES = 16 * 1024 * 1024;

const logger = createLogger('response');

/** Reserves disk space for quarantining on a full disk. Random bytes prevent file system compression. */
export function setSpaceReserved({ data }: Instance, isReserved: boolean): void {
  const path = join(data, 'quarantine.reserve');
  if (isReserved) {
    try {
      if (!existsSync(path)) writeFileSync(path, randomBytes(RESERVE_BYTES), { mode: 0o600 });
      return;
    } catch (error) {
      logger.warn('Cannot reserve disk space for the quarantine', error);
    }
  }
  tryOrWarn(logger, 'Cannot release the disk space reserved for the quarantine', () => rmSync(path, { force: true }));
}

// Runs in the child process that `runQuarantineWorker` starts.
import { describeError, getErrorCode, isNotFoundError } from '../../common/errors.ts';
import type { Instance } from '../../instance/paths.ts';
import type { QuarantineTarget } from '../../protocol/response.ts';
import { runAction } from './action.ts';
import { QUARANTINE_FILE } from './actions/quarantine-file.ts';
import { Quarantine } from './quarantine.ts';
import { setSpaceReserved } from './space-reserve.ts';

export interface QuarantineResult {
  /** `restored` means that a user restored this content before, so it was skipped. */
  status: 'quarantined' | 'restored' | 'missing' | 'failed';
  error?: string;
}

export async function quarantineTarget(instance: Instance, target: QuarantineTarget): Promise<QuarantineResult> {
  if (new Quarantine(instance).wasRestored(target.sha256)) return { status: 'restored' };
  const quarantineFile = (): Promise<unknown> => runAction(QUARANTINE_FILE, target, { instance, automatic: true });
  try {
    await quarantineFile().catch((error: unknown) => {
      if (getErrorCode(error) !== 'ENOSPC') throw error;
      setSpaceReserved(instance, false);
      return quarantineFile();
    });
    return { status: 'quarantined' };
  } catch (error) {
    return { status: isNotFoundError(error) ? 'missing' : 'failed', error: describeError(error) };
  }
}

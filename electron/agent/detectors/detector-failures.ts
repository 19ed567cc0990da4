// Reports the exceptions that detectors throw: in the log, in the status, and in one health alert for each detector.
import { describeError } from '../../common/errors.ts';
import { truncateText } from '../../common/text.ts';
import { DETECTORS, type DetectorId } from '../../protocol/detectors.ts';
import type { Alert } from '../../protocol/events/record.ts';
import { createHealthAlert } from '../core/health-records.ts';
import { createLogger } from '../core/logger.ts';
import { redactText } from '../redaction/redact.ts';

const MAX_CAUSE_LENGTH = 300;

export class DetectorFailures {
  private readonly logger = createLogger('detectors');
  private readonly failedIds = new Set<DetectorId>();

  /**
   * A problem lasts until the agent restarts, because the detector's state may be inconsistent. It omits the error's
   * message, which can quote one user's event, since every user can read the status.
   */
  get problems(): string[] {
    return Array.from(
      this.failedIds,
      (id) => `The ${id} detector failed, and may have missed something. Restart Picket.`,
    );
  }

  /** Returns the health alert to store, on a detector's first failure only. `timestamp` is the event's, if known. */
  recordFailure(id: DetectorId, error: unknown, timestamp?: string): Alert[] {
    // An error's message can quote the event, which is not redacted yet.
    const cause = truncateText(redactText(describeError(error)), MAX_CAUSE_LENGTH);
    this.logger.error(`The ${id} detector threw an exception`, cause);
    if (this.failedIds.has(id)) return [];
    this.failedIds.add(id);
    const alert = createHealthAlert(
      'detector-failed',
      'medium',
      `One of Picket's detectors failed: ${DETECTORS[id].displayName}`,
      `The ${id} detector could not check an event: ${cause}. It still receives later events, and the other detectors are not affected.`,
      'Look through the history around this time, since an event may have been crafted to hide. Then restart Picket, and report the error.',
    );
    return [{ ...alert, '@timestamp': timestamp ?? alert['@timestamp'] }];
  }
}

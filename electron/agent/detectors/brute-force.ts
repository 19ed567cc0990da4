import { BoundedMap } from '../../common/bounded-map.ts';
import { LOGIN_TYPES } from '../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import { MINUTE_MS } from '../../common/time.ts';
import { createAlert } from './create-alert.ts';
import type { Detector, DetectorDefinition } from './detector.ts';

const FAILURE_THRESHOLD = 10;
const WINDOW_MS = 10 * MINUTE_MS;
const MAX_SOURCES = 10_000;

function getOrigin({ source, user }: PicketRecord): string {
  return source?.ip ?? user?.name ?? 'this computer';
}

/** Detects repeated failed logins, and a successful login that follows them. */
class BruteForceDetector implements Detector {
  private readonly failuresByOrigin = new BoundedMap<string, { failureCount: number; lastFailureTime: number }>(
    MAX_SOURCES,
  );

  detect(event: PicketRecord): Alert[] {
    if (event.picket?.no_attempt) return [];
    const origin = getOrigin(event);
    const time = Date.parse(event['@timestamp']);
    const previousFailures = this.failuresByOrigin.get(origin);
    const failureCount =
      previousFailures && Math.abs(time - previousFailures.lastFailureTime) <= WINDOW_MS
        ? previousFailures.failureCount
        : 0;
    this.failuresByOrigin.delete(origin);

    if (event.event.outcome === 'success') {
      if (failureCount < FAILURE_THRESHOLD) return [];
      return [
        this.createLoginAlert(
          event,
          'high',
          'guessed-password',
          `A login succeeded after ${failureCount} failed attempts`,
          [
            `${event.message}, straight after many wrong passwords. The password may have been guessed.`,
            "If that was not the account's owner, disconnect from the network, change the password and tell your IT team.",
          ],
        ),
      ];
    }
    this.failuresByOrigin.set(origin, { failureCount: failureCount + 1, lastFailureTime: time });
    if (failureCount + 1 !== FAILURE_THRESHOLD) return [];
    // Low severity, because every host exposed to the internet receives such attempts continuously.
    return [
      this.createLoginAlert(event, 'low', 'password-guessing', 'Someone is guessing passwords', [
        `${FAILURE_THRESHOLD} attempts failed in a row.`,
        'Nothing was opened. If this computer need not take logins from the network, turn SSH off or allow only keys.',
      ]),
    ];
  }

  private createLoginAlert(
    event: PicketRecord,
    severity: 'low' | 'high',
    ruleSuffix: string,
    ruleName: string,
    [reason, advice]: [string, string],
  ): Alert {
    return {
      ...createAlert(event, `${ruleName}: ${getOrigin(event)}`, {
        detector: 'rule',
        severity,
        reasons: [reason],
        advice,
      }),
      rule: { id: `picket-${ruleSuffix}`, name: ruleName, author: 'Picket' },
      threat: { technique: { id: 'T1110' } },
    };
  }
}

export const bruteForceDetector: DetectorDefinition = {
  id: 'rule',
  eventTypes: LOGIN_TYPES,
  create: () => new BruteForceDetector(),
};

import { FILE_STATE_TYPES, REGISTRY_STATE_TYPES } from '../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import { MINUTE_MS } from '../../common/time.ts';
import { BURST_WINDOW_MS } from './correlation-key.ts';
import { describeActor, createAlert } from './create-alert.ts';
import type { DetectorDefinition } from './detector.ts';

const UPDATE_WINDOW_MS = 10 * MINUTE_MS;

/** Alerts on changes to integrity-monitored files, and on any executable that gains privileges. */
function detectIntegrityChanges(event: PicketRecord): Alert[] {
  const { file, picket } = event;
  if (!file || !picket || !(picket.privileged || (picket.integrity && !picket.update))) return [];
  const message = picket.privileged
    ? `A program was given extra rights: ${file.name}`
    : `A protected ${file.type === 'dir' ? 'folder' : 'file'} was ${event.event.action}: ${file.name}`;
  const significance = picket.privileged
    ? 'Anyone who runs it now gets those rights. Intruders leave such programs behind to regain control.'
    : 'This place is watched for any change. Intruders alter such files to gain rights or to come back later.';
  return [
    createAlert(event, message, {
      detector: 'integrity',
      severity: picket.privileged ? 'high' : 'medium',
      reasons: [...(picket.changes ?? []), ...describeActor(event), significance],
      diff: picket.diff,
      advice:
        'If you just changed it, or installed something, there is nothing to do. ' +
        'Otherwise look at what changed and put it back, or ask your IT team.',
    }),
  ];
}

/** Raises one informational alert for all verified changes of one software update. */
class UpdateDetector {
  private lastUpdateTime = -Infinity;

  readonly detectAlerts = (event: PicketRecord): Alert[] => {
    const update = event.picket?.update;
    if (!update) return [];
    const time = Date.parse(event['@timestamp']);
    const isSameUpdate = Math.abs(time - this.lastUpdateTime) <= UPDATE_WINDOW_MS;
    this.lastUpdateTime = time;
    if (isSameUpdate) return [];
    return [
      createAlert(event, 'Software was installed, updated or removed', {
        detector: 'integrity',
        severity: 'info',
        update,
        reasons: [
          `Protected files changed, starting with those of ${update}. The package manager or their signature vouches for each.`,
        ],
        advice: 'There is nothing to do. To see every file, search the history for update:*.',
      }),
    ];
  };
}

export const integrityDetector: DetectorDefinition = {
  id: 'integrity',
  eventTypes: FILE_STATE_TYPES,
  create: () => ({ detect: detectIntegrityChanges }),
  getExceptionKey({ event, file, picket: { severity } }, defaultKey) {
    // These alerts have no evidence weight and so are never escalated: only a privilege gain is `high`.
    const isPrivilegeGain = severity === 'high';
    return {
      ...defaultKey,
      rule: event.action === 'deleted' ? 'deleted' : undefined,
      command: undefined,
      severity,
      sha256: isPrivilegeGain ? file?.hash?.sha256 : undefined,
    };
  },
  // A later change by the same process, or to the same file, is reported separately.
  getCorrelationKeys: (_, { process }) => ({
    process: process.map((key) => ({ ...key, ttlMs: BURST_WINDOW_MS })),
    execution: [],
    subject: [],
  }),
};

export const updateDetector: DetectorDefinition = {
  id: 'integrity',
  eventTypes: [...FILE_STATE_TYPES, ...REGISTRY_STATE_TYPES],
  create: () => ({ detect: new UpdateDetector().detectAlerts }),
};

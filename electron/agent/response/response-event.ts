import type { Caller } from '../../protocol/caller.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import type { ResponseReport } from '../../protocol/response.ts';
import { getBaseName, formatCount } from '../../common/text.ts';
import { createHealthAlert } from '../core/health-records.ts';

const ACTION_VERBS: Record<ResponseReport['action'], [pastTense: string, infinitive: string]> = {
  'file-quarantined': ['quarantined', 'quarantine'],
  'file-restored': ['restored', 'restore'],
  'quarantine-deleted': ['deleted the quarantined', 'delete the quarantined'],
  'process-suspended': ['suspended', 'suspend'],
  'process-resumed': ['resumed', 'resume'],
  'process-ended': ['ended', 'end'],
};

export function describeResponse({ action, file, process, count = 1, error }: ResponseReport): string {
  const [pastTense, infinitive] = ACTION_VERBS[action];
  const descendantText = count > 1 ? ` and ${formatCount(count - 1, 'program')} that it started` : '';
  const fileName = file && getBaseName(file.path);
  const subject = action.startsWith('process-') ? (process?.name ?? `the program that changed ${fileName}`) : fileName;
  return `${error ? `could not ${infinitive}` : pastTense} ${subject}${descendantText}`;
}

export function createResponseEvent(response: ResponseReport, caller: Caller): PicketRecord {
  const { action, file, process, error, incident } = response;
  const { automatic, onBehalfOf } = caller.administrator ? response : ({} as Partial<ResponseReport>);
  return {
    '@timestamp': new Date().toISOString(),
    event: { kind: 'event', category: 'host', action, outcome: error ? 'failure' : 'success' },
    message: `${automatic ? 'Picket' : caller.name} ${describeResponse(response)}`,
    user: { name: (automatic && onBehalfOf?.name) || caller.name },
    process,
    file: file && {
      path: file.path,
      name: getBaseName(file.path),
      uid: onBehalfOf?.uid,
      hash: file.sha256 ? { sha256: file.sha256 } : undefined,
    },
    error: error ? { message: error } : undefined,
    picket: { incidents: incident ? [incident] : undefined, automatic: automatic || undefined },
  };
}

/** One alert for each incident and owner among `failures`, which are events of failed automatic responses. */
export function createFailureAlerts(failures: PicketRecord[]): Alert[] {
  const groups = Map.groupBy(failures, ({ picket, file, user }) => [picket?.incidents, file?.uid, user?.name].join());
  return Array.from(groups.values(), ([firstFailure, ...otherFailures]) => {
    const { message, event, error, user, file, process, picket } = firstFailure!;
    const alert = createHealthAlert(
      'response-failed',
      'high',
      otherFailures.length > 0 ? `${message} and ${formatCount(otherFailures.length, 'other file')}` : message,
      `The settings ask Picket to do this by itself, and it failed: ${error!.message}.`,
      event.action === 'file-quarantined'
        ? 'Do not open the file. Quarantine or delete it yourself, or ask your IT team.'
        : 'The program may still be running. End it yourself or turn the computer off, and tell your IT team.',
    );
    // It joins an incident that has already notified, so `notified` must be set here.
    return {
      ...alert,
      user,
      process,
      file: file && { ...file, hash: undefined },
      picket: { ...alert.picket, incidents: picket?.incidents, notified: true },
    };
  });
}

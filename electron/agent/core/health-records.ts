// Builds the events and alerts about the agent itself.
import type { PauseState } from '../../protocol/status.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import type { Severity } from '../../protocol/events/severity.ts';
import { formatInteger, formatCount } from '../../common/text.ts';
import { formatLocalTime } from '../../common/time.ts';

type UserReference = { name: string };

export function createHostEvent(action: string, message: string, actor?: UserReference): PicketRecord {
  const user = actor && { name: actor.name };
  return { '@timestamp': new Date().toISOString(), event: { kind: 'event', category: 'host', action }, message, user };
}

/** Pairs `alert` with an event, for changes that event queries must return too. */
export function pairWithEvent(alert: Alert): PicketRecord[] {
  return [createHostEvent(alert.event.action, alert.message, alert.user), alert];
}

export function createGapEvent(eventDescription: string, lostEventCount: number): PicketRecord {
  return {
    ...createHostEvent('gap', `Picket lost ${formatInteger(lostEventCount)} ${eventDescription}`),
    picket: { lost: lostEventCount },
  };
}

/** The number of lost events is unknown, so the gap has no `picket.lost`. */
export function createRestartGapEvent(sensorName: string, cause: string): PicketRecord {
  return createHostEvent(
    'gap',
    `Picket restarted its ${sensorName} sensor ${cause}, and may have missed events meanwhile`,
  );
}

export function createHealthAlert(
  action: string,
  severity: Severity,
  message: string,
  reason: string,
  advice: string,
): Alert {
  return {
    '@timestamp': new Date().toISOString(),
    event: { kind: 'alert', category: 'host', action },
    message,
    picket: { detector: 'health', severity, reasons: [reason], advice },
  };
}

/** The severity is lower if `hasRebooted`: a shutdown or power loss also skips the clean stop, and is not an attack. */
export function createUncleanStopAlert(hasRebooted: boolean): Alert {
  return createHealthAlert(
    'unclean-stop',
    hasRebooted ? 'low' : 'medium',
    'Picket was stopped unexpectedly and is running again',
    `${hasRebooted ? 'The computer restarted while Picket was running' : 'It crashed or was killed'}. File changes made meanwhile are found now, but programs that came and went are not.`,
    'If nobody meant to stop it and this happens again, look through the history for what ran just before.',
  );
}

export function createSensorRestartedAlert(sensorName: string, cause: string): Alert {
  const advice = 'Picket starts it again by itself. If this keeps happening, run picket doctor.';
  return createHealthAlert(
    'sensor-restarted',
    'medium',
    `One of Picket's sensors stopped working: ${sensorName}`,
    cause,
    advice,
  );
}

export function createClockChangedAlert(previousTime: Date, currentTime: Date): Alert {
  const [previousText, currentText] = [previousTime, currentTime].map((time) =>
    formatLocalTime(time.toISOString()).slice(0, -3),
  );
  return createHealthAlert(
    'clock-changed',
    'info',
    `The clock was set ${currentTime > previousTime ? 'forward' : 'back'}, from ${previousText} to ${currentText}`,
    'Records carry the time that the clock showed. Their order is right all the same, and none is deleted because of this.',
    'If the clock is wrong now, set it right.',
  );
}

export function createConfigChangedAlert(configPath: string): Alert {
  return createHealthAlert(
    'config-changed',
    'medium',
    "Picket's settings were changed",
    `${configPath} decides what Picket watches, so an intruder could use it to hide.`,
    'If you or your IT team made this change, there is nothing to do. Otherwise open the file and check it.',
  );
}

/** A removal has a higher severity, because it can hide an intruder. */
export function createContentChangedAlert(packName: string, change: 'added' | 'updated' | 'removed'): Alert {
  return createHealthAlert(
    `content-${change}`,
    change === 'removed' ? 'medium' : 'info',
    `The content pack ${packName} was ${change}`,
    'Content packs hold rules, threat lists and models, so they decide what Picket can detect.',
    'If you or your IT team made this change, there is nothing to do. To see the packs, run: picket content list',
  );
}

export function createConfigRejectedAlert(errorMessage: string): Alert {
  const advice = 'Correct the file and save it. Until then, Picket keeps its last good settings.';
  return createHealthAlert('config-rejected', 'medium', "Picket's settings have a mistake", errorMessage, advice);
}

export function createRuleBudgetAlert(title: string, origin: string): Alert {
  return createHealthAlert(
    'rule-too-costly',
    'low',
    `A rule could not be checked: ${title}`,
    `A pattern of the rule at ${origin} took too much work on this event, so Picket took it as not matching. This is reported once.`,
    'Look at the event yourself, since it may have been crafted to hide. If it is ordinary, simplify the pattern.',
  );
}

export function createRulesNarrowedAlert(packName: string): Alert {
  return createHealthAlert(
    'rules-narrowed',
    'medium',
    `The content pack ${packName} changes what other rules match`,
    'It has filters, or replaces a built-in rule, so an intruder could use it to hide.',
    'If you or your IT team added it, there is nothing to do. Otherwise remove it with picket content remove.',
  );
}

/** Notifies of a change that an intruder could also have requested. Its low severity requires no triage. */
function createAuditAlert(
  action: string,
  actor: UserReference,
  message: string,
  reason: string,
  undoAdvice: string,
): Alert {
  const alert = createHealthAlert(
    action,
    'low',
    message,
    reason,
    `If that was not you or your IT team, ${undoAdvice}.`,
  );
  return { ...alert, user: { name: actor.name }, picket: { ...alert.picket, notified: true } };
}

export function createExceptionAddedAlert(
  exceptionCount: number,
  message: string,
  incidentId: string,
  actor: UserReference,
): Alert {
  const alert = createAuditAlert(
    'exception-added',
    actor,
    `Picket was told that something is expected: ${message}`,
    `It made ${formatCount(exceptionCount, 'exception')}. Alerts that match are still listed, and no longer interrupt.`,
    'undo it under Exceptions in Settings, or with picket exceptions remove',
  );
  return { ...alert, picket: { ...alert.picket, incidents: [incidentId] } };
}

export function createSettingsChangedAlert(keys: string[], actor: UserReference): Alert {
  const reason = `${actor.name} changed ${keys.join(', ')}.`;
  return createAuditAlert(
    'config-changed',
    actor,
    "Picket's settings were changed",
    reason,
    'check them under Settings',
  );
}

export function createPausedAlert({ until, by: actor }: PauseState): Alert {
  return createAuditAlert(
    'paused',
    { name: actor },
    `Picket is paused until ${formatLocalTime(until).slice(0, -3)}`,
    `${actor} paused it. Files that change meanwhile are found afterwards, but programs and connections are not.`,
    'resume it in the window, or with picket resume',
  );
}

export function createHistoryCorruptionAlert({ setAside, rescued }: { setAside: string; rescued: number }): Alert {
  return createHealthAlert(
    'history-damaged',
    'high',
    `Picket's history was damaged, and ${formatCount(rescued, 'record')} could be rescued`,
    `The damaged file is kept as ${setAside}. A failing disk can cause this, and so can someone hiding their tracks.`,
    'Check the disk. To see how many records were lost, run: picket verify',
  );
}

export function createHistoryAlteredAlert(integrityError: string): Alert {
  return createHealthAlert(
    'history-altered',
    'high',
    "Picket's history was altered while Picket was not running",
    `${integrityError} Someone may be hiding their tracks.`,
    'Unless you deleted it or restored it from a backup yourself, tell your IT team. For the details, run: picket verify',
  );
}

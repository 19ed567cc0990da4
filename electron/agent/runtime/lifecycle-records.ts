// Records the agent's start and stop, and what happened to it and its history in between.
import { SECOND_MS } from '../../common/time.ts';
import type { EventSink } from '../core/event-sink.ts';
import * as health from '../core/health-records.ts';
import type { StateStore } from '../store/state-store.ts';
import { getBootTime, type ClockMonitor } from './clock-monitor.ts';

const BOOT_TIME_TOLERANCE_MS = 30 * SECOND_MS;

export function recordAgentStart(state: StateStore, eventSink: EventSink): void {
  const bootTime = getBootTime();
  const previousBootTime = state.get('runningSinceBoot');
  const [corruptionReport, integrityError] = [state.get('historyDamaged'), state.get('historyAmiss')];
  const records = [health.createHostEvent('agent-started', 'Picket started monitoring')];
  if (corruptionReport) records.push(health.createHistoryCorruptionAlert(corruptionReport));
  else if (integrityError) records.push(health.createHistoryAlteredAlert(integrityError));
  if (previousBootTime !== undefined)
    records.push(health.createUncleanStopAlert(Math.abs(bootTime - previousBootTime) > BOOT_TIME_TOLERANCE_MS));
  eventSink.recordEvents(records, () => {
    state.set('runningSinceBoot', bootTime);
    for (const stateKey of ['historyDamaged', 'historyAmiss'] as const) state.set(stateKey, undefined);
  });
}

export function recordAgentStop(state: StateStore, eventSink: EventSink): void {
  eventSink.recordEvents([health.createHostEvent('agent-stopped', 'Picket stopped monitoring')], () =>
    state.set('runningSinceBoot', undefined),
  );
}

/** The boot time moves with the clock, so it is stored again. */
export function recordClockChange(clockMonitor: ClockMonitor, state: StateStore, eventSink: EventSink): void {
  const alert = clockMonitor.detectClockChange();
  if (alert) eventSink.recordEvents(health.pairWithEvent(alert), () => state.set('runningSinceBoot', getBootTime()));
}

export function recordWriteRecovery(cause: string, lostEventCount: number, eventSink: EventSink): void {
  const records = [
    health.createHostEvent('history-writable', `Picket can write its history again, after this: ${cause}`),
  ];
  if (lostEventCount > 0)
    records.push(health.createGapEvent('events while it could not write its history', lostEventCount));
  eventSink.recordEvents(records);
}

import { randomBytes } from 'node:crypto';
import { BoundedMap } from '../../common/bounded-map.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import { getEventType, isProcessStart, listEventTypes, type EventType } from '../../protocol/events/event-types.ts';
import type { Exception } from '../../protocol/events/exception.ts';
import { isAlert, type Alert, type PicketRecord } from '../../protocol/events/record.ts';
import type { DetectorServices, DetectorSettings } from '../detectors/detector.ts';
import { DetectorFailures } from '../detectors/detector-failures.ts';
import { ProcessAncestry } from '../detectors/process-ancestry.ts';
import { DETECTOR_DEFINITIONS } from '../detectors/registry.ts';
import { ConnectionDetector } from '../detectors/traffic/connection-detector.ts';
import { Correlator } from '../incidents/correlator.ts';
import { ExceptionIndex } from '../incidents/exception-index.ts';
import { computeDigest, getExceptionKey, computeFingerprint, isIncomplete } from '../incidents/exception-keys.ts';
import { redactDetails, redactProcess, redactTextFields } from '../redaction/redact.ts';
import { DetectorDispatcher } from './detector-dispatcher.ts';

const MAX_RAW_COMMANDS = 256;

/** The settings that can change while a pipeline runs. */
export interface DetectionSettings extends DetectorSettings {
  /** Ids of rules that raise no alert. Correlations still count them. */
  disabledRules?: string[];
  exceptions?: Exception[];
  /** The database's HMAC key for `picket.digest`. */
  digestKey?: string;
}

/** Every record passes through here before storage: detect, redact, correlate. It uses event time only. */
export class Pipeline {
  private readonly ancestry = new ProcessAncestry();
  readonly correlator = new Correlator(this.ancestry);
  private readonly incidentLookup = {
    expectedFactKeys: new Set<number>(),
    isInOpenIncident: (entityId: string) => this.correlator.isInOpenIncident(entityId),
    hasOpenIncident: (correlationKey: string) => this.correlator.hasOpenIncident(correlationKey),
    isExpected: (alert: Alert) => this.exceptionIndex.findException(alert, this.digestKey) !== undefined,
  };
  /** For the asynchronous detectors, which pass their alerts to `run`. */
  readonly services: DetectorServices = {
    ancestry: this.ancestry,
    incidents: this.incidentLookup,
    connections: new ConnectionDetector(),
    failures: new DetectorFailures(),
  };
  private readonly dispatcher: DetectorDispatcher;
  private readonly host: PicketRecord['host'];
  private readonly onAlertTypes = new Set<EventType | undefined>(listEventTypes(({ store }) => store === 'on-alert'));
  private disabledRules = new Set<string | undefined>();
  private exceptionIndex = new ExceptionIndex([]);
  private digestKey = randomBytes(32).toString('base64');
  /** By entity id: command lines that redaction changed, for alerts that are raised from stored events. */
  private readonly rawCommands = new BoundedMap<string, string>(MAX_RAW_COMMANDS);

  constructor(hostName: string, definitions = DETECTOR_DEFINITIONS) {
    this.dispatcher = new DetectorDispatcher(definitions, this.services, (alerts) => this.finalizeAlerts(alerts));
    this.host = { name: hostName, os: { type: HOST_PLATFORM.os } };
  }

  /** Omitted settings keep their current values. */
  applySettings({ disabledRules, exceptions, digestKey, ...detectorSettings }: DetectionSettings): void {
    this.dispatcher.configure(detectorSettings);
    if (disabledRules) this.disabledRules = new Set(disabledRules.map((id) => id.toLowerCase()));
    if (digestKey) this.digestKey = digestKey;
    if (!exceptions) return;
    this.exceptionIndex = new ExceptionIndex(exceptions);
    this.incidentLookup.expectedFactKeys = new Set(exceptions.flatMap(({ lessons }) => lessons));
  }

  /** Takes events, and alerts from asynchronous detectors. Returns them in stored form, with the new alerts. */
  run(records: PicketRecord[]): PicketRecord[] {
    const results: PicketRecord[] = [];
    for (const record of records) {
      record.host ??= this.host;
      if (isAlert(record)) {
        results.push(...this.finalizeAlerts([record]));
        continue;
      }
      this.ancestry.recordProcess(record);
      const event = toStoredRecord(record);
      if (record.process?.command_line !== event.process?.command_line && isProcessStart(record))
        this.rawCommands.set(record.process!.entity_id, record.process!.command_line!);
      const incidentId = this.correlator.correlateEvent(event);
      if (incidentId) event.picket = { ...event.picket, incident: incidentId };
      const type = getEventType(record);
      const alerts = this.dispatcher.dispatchEvent(type, record);
      if (alerts.length > 0) results.push(event, ...alerts);
      else if (!this.onAlertTypes.has(type)) results.push(event);
    }
    return results;
  }

  /** Returns the additional alerts of a process start that `run` has seen, after enrichment of its executable. */
  reevaluateEnrichedEvent(originalEvent: PicketRecord, enrichedEvent: PicketRecord): Alert[] {
    const { host } = this;
    return this.dispatcher.dispatchEvent(
      getEventType(enrichedEvent),
      { ...enrichedEvent, host },
      { ...originalEvent, host },
    );
  }

  private finalizeAlerts(alerts: Alert[]): Alert[] {
    return alerts.flatMap((alert) => {
      if (this.disabledRules.has(alert.rule?.id.toLowerCase())) return [];
      try {
        return this.finalizeAlert(alert);
      } catch (error) {
        // The alert is malformed, or its detector's key hook threw.
        return this.finalizeAlerts(
          this.services.failures.recordFailure(alert.picket.detector, error, alert['@timestamp']),
        );
      }
    });
  }

  private restoreCommand(alert: Alert): Alert {
    const { process } = alert;
    const isFromStoredEvent = alert.picket.detector === 'anomaly' && isIncomplete(process?.command_line ?? '');
    const command_line = isFromStoredEvent && this.rawCommands.get(process!.entity_id);
    return command_line ? { ...alert, process: { ...process!, command_line } } : alert;
  }

  private finalizeAlert(detectedAlert: Alert): Alert {
    const rawAlert = this.restoreCommand(detectedAlert);
    const alert = toStoredRecord(detectedAlert);
    alert.host ??= this.host;
    const rawKey = getExceptionKey(rawAlert);
    if (
      computeFingerprint(rawKey) !== computeFingerprint(getExceptionKey(alert)) ||
      isIncomplete(JSON.stringify(rawKey))
    )
      alert.picket = { ...alert.picket, digest: computeDigest(rawKey, this.digestKey) };
    alert.picket.exception = this.exceptionIndex.findException(rawAlert, this.digestKey)?.id;
    this.correlator.assignIncident(alert);
    return alert;
  }
}

function toStoredRecord<T extends PicketRecord>(record: T): T {
  const redactedRecord = redactTextFields(record);
  const { process, picket, recorded } = redactedRecord;
  return {
    ...redactedRecord,
    recorded: undefined,
    awaitsProgramFile: undefined,
    process: process && redactProcess(process, isAlert(record) || recorded !== undefined),
    picket: picket && redactDetails(picket),
  } as T;
}

// The contract between the pipeline and its detectors.
import type { DetectorId } from '../../protocol/detectors.ts';
import type { EventType } from '../../protocol/events/event-types.ts';
import type { ExceptionKey } from '../../protocol/events/exception.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import type { Indicators } from '../content/indicators.ts';
import type { CorrelationKeyGroups } from './correlation-key.ts';
import type { DetectorFailures } from './detector-failures.ts';
import type { ProcessAncestry } from './process-ancestry.ts';
import type { LinkedRules } from './sigma/linking.ts';
import type { ConnectionDetector } from './traffic/connection-detector.ts';

/** The settings that can change while a detector runs. An omitted setting keeps its current value. */
export interface DetectorSettings {
  rules?: LinkedRules;
  indicators?: Indicators;
  ransomware?: { enabled: boolean; decoys: string[] };
}

/** A read-only view of incidents and exceptions. */
export interface IncidentLookup {
  /** Keys of the anomaly facts that the user has labelled expected. */
  readonly expectedFactKeys: ReadonlySet<number>;
  /** Whether the process or one of its ancestors belongs to an incident that awaits triage. */
  isInOpenIncident(entityId: string): boolean;
  /** Whether an incident that awaits triage has registered `correlationKey`. */
  hasOpenIncident(correlationKey: string): boolean;
  /** Whether an exception matches `alert`. */
  isExpected(alert: Alert): boolean;
}

/** What a pipeline shares with its detectors, asynchronous ones included. */
export interface DetectorServices {
  readonly ancestry: ProcessAncestry;
  readonly incidents: IncidentLookup;
  /** Shared with the packet detector, which reads its socket owners and replaces its checks during a capture. */
  readonly connections: ConnectionDetector;
  readonly failures: DetectorFailures;
}

/** Runs on the event path: it must not block, and reads time from the event. The event is not redacted yet. */
export interface Detector {
  configure?(settings: DetectorSettings): void;
  detect(event: PicketRecord): Alert[];
  /** Returns the additional alerts of a process start that `detect` has seen, after enrichment of its executable. */
  reevaluate?(enrichedEvent: PicketRecord, originalEvent: PicketRecord): Alert[];
}

/** Pure functions of the alert, because they also run on stored alerts. They are selected by `picket.detector`. */
export interface KeyHooks {
  /** Exceptions store the key, so a change of its fields or of their order needs a migration. */
  getExceptionKey?(this: void, alert: Alert, defaultKey: ExceptionKey): ExceptionKey;
  /** Returns the groups that replace their defaults. */
  getCorrelationKeys?(this: void, alert: Alert, defaultKeys: CorrelationKeyGroups): Partial<CorrelationKeyGroups>;
}

export interface DetectorDefinition extends KeyHooks {
  /** The `picket.detector` of its alerts. Of several definitions with one id, only one may have key hooks. */
  readonly id: DetectorId;
  /** The types of the events that `detect` receives. */
  readonly eventTypes: readonly EventType[];
  /** Called once for each pipeline. Omitted by a detector that runs outside the pipeline and passes alerts to it. */
  create?(services: DetectorServices): Detector;
}

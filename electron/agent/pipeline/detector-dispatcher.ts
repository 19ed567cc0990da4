import type { DetectorId } from '../../protocol/detectors.ts';
import type { EventType } from '../../protocol/events/event-types.ts';
import type { Alert, PicketRecord } from '../../protocol/events/record.ts';
import type { Detector, DetectorDefinition, DetectorServices, DetectorSettings } from '../detectors/detector.ts';

interface DetectorEntry {
  id: DetectorId;
  detector: Detector;
}

/** Passes each event to the detectors that declare its type. A detector's exception affects no other detector. */
export class DetectorDispatcher {
  private readonly entries: DetectorEntry[] = [];
  private readonly entriesByType = new Map<EventType | undefined, DetectorEntry[]>();

  /** `finalizeAlerts` runs after each detector, so that the next one sees the incidents that its alerts opened. */
  constructor(
    definitions: readonly DetectorDefinition[],
    private readonly services: DetectorServices,
    private readonly finalizeAlerts: (alerts: Alert[]) => Alert[],
  ) {
    for (const definition of definitions) {
      if (!definition.create) continue;
      const entry = { id: definition.id, detector: definition.create(services) };
      this.entries.push(entry);
      for (const type of definition.eventTypes) this.entriesByType.getOrInsert(type, []).push(entry);
    }
  }

  configure(settings: DetectorSettings): void {
    for (const { detector } of this.entries) detector.configure?.(settings);
  }

  /** With `originalEvent`, `event` is its enriched version, and only the additional alerts are returned. */
  dispatchEvent(type: EventType | undefined, event: PicketRecord, originalEvent?: PicketRecord): Alert[] {
    const results: Alert[] = [];
    for (const { id, detector } of this.entriesByType.get(type) ?? []) {
      let alerts: Alert[];
      try {
        alerts = originalEvent ? (detector.reevaluate?.(event, originalEvent) ?? []) : detector.detect(event);
      } catch (error) {
        alerts = this.services.failures.recordFailure(id, error, event['@timestamp']);
      }
      if (alerts.length > 0) results.push(...this.finalizeAlerts(alerts));
    }
    return results;
  }
}

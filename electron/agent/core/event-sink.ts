import type { PicketRecord } from '../../protocol/events/record.ts';

/** Where sensors and other components send their records. */
export interface EventSink {
  /** `onTransaction` writes the sensor's own state in the transaction that stores the events. */
  recordEvents(events: PicketRecord[], onTransaction?: () => void): void;
  notifyStatusChange(): void;
}

import type { Instance } from '../../instance/paths.ts';
import type { AgentStatus } from '../../protocol/status.ts';
import type { EventSink } from '../core/event-sink.ts';
import type { RecordReader } from '../store/record-reader.ts';
import type { RecordWriter } from '../store/record-writer.ts';
import type { OutboundState } from '../store/outbound-state.ts';

/** The agent's components that forwarding and updates depend on. */
export interface OutboundDependencies {
  instance: Instance;
  recordWriter: RecordWriter;
  recordReader: RecordReader;
  state: {
    get<K extends keyof OutboundState>(key: K): OutboundState[K] | undefined;
    set(key: 'forwarded', value: OutboundState['forwarded']): void;
    set(key: 'updateChecks', value: OutboundState['updateChecks']): void;
  };
  eventSink: EventSink;
  getStatus(): AgentStatus;
}

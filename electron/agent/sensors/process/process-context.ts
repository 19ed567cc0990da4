import { EventEmitter } from 'node:events';
import type { TraceCapabilities, TraceHub } from '../trace/trace-hub.ts';
import type { ProcessTable } from './process-table.ts';

/** What sensors share to attribute events to processes. It outlives their restarts. */
export class ProcessContext extends EventEmitter<{ pollRequested: [] }> {
  /** Whether `processTable` has received its first snapshot. */
  isReady = false;

  constructor(
    readonly processTable: ProcessTable,
    readonly traceHub: TraceHub,
  ) {
    super();
  }

  /** Undefined while no trace is active. */
  get activeTrace(): TraceCapabilities | undefined {
    return this.traceHub.capabilities;
  }

  /** Updates `processTable` with the events that are available synchronously. */
  readonly refreshProcesses = (): void => {
    if (this.activeTrace) this.traceHub.flush();
    else this.emit('pollRequested');
  };
}

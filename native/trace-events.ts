// Events that each platform's bindings report, in chronological order. Times are Unix epoch milliseconds.

export interface ProcessDetails {
  name: string;
  executable?: string;
  commandLine?: string;
  args?: string[];
  workingDirectory?: string;
  user?: string;
}

/** A process that was created, or that executed another program. */
export interface ProcessObservation {
  type: 'process';
  pid: number;
  parentPid: number;
  start: number;
  time?: number;
  /** Called only for processes in scope. Absent for a fork that still runs its parent's program. */
  getDetails?: () => ProcessDetails;
}

export interface Endpoint {
  ip: string;
  port: number;
}

/** A socket without `remote` is listening. */
export interface NetworkSocket {
  transport: 'tcp' | 'udp';
  local: Endpoint;
  remote?: Endpoint;
}

export type TraceEvent =
  | ProcessObservation
  | { type: 'exit'; pid: number; time?: number; exitCode?: number }
  | { type: 'socket'; pid: number; time?: number; socket: NetworkSocket }
  | { type: 'write'; pid: number; path: string }
  | { type: 'lost'; count: number };

export interface TraceListener {
  onEvents(batch: TraceEvent[]): void;
  /** Called when the trace has terminated. No events follow. */
  onFailure(reason: string): void;
}

/** A live stream of kernel events. */
export interface Trace {
  /** Delivers buffered events synchronously, if the back end supports that. */
  flush(): void;
  stop(): void;
}

/** `pid` is absent if the owner is inaccessible or has not been looked up. */
export interface ListedSocket extends NetworkSocket {
  /** Distinguishes sockets with identical endpoints. */
  id?: string;
  pid?: number;
}

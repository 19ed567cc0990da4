// Status of forwarding and of update checks.

export interface ForwardingStatus {
  name: string;
  /** A file path, or a server URL without its path. */
  target: string;
  state: 'running' | 'retrying';
  /** The number of stored records that the forwarder has not processed yet. */
  lag: number;
  /** The total number of records that will never be sent. */
  lost: number;
  /** Records that the receiver rejected, and that are being retried. */
  refused: number;
  lastSent?: string;
  /** Why the last attempt failed. */
  error?: string;
}

export interface UpdateCheck {
  /** Time of the last successful check. */
  checked?: string;
  /** Why the last attempt failed. */
  error?: string;
}

export interface Release {
  version: string;
  url?: string;
}

export interface OutboundStatus {
  forwarding: ForwardingStatus[];
  /** Only enabled checks are present, and `release` only if it is newer than the running version. */
  updates: { content?: UpdateCheck; releases?: UpdateCheck; release?: Release };
}

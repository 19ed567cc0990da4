import type { Document } from './documents.ts';

/** Statuses that one record can cause for a whole request. A firewall that filters content answers 403. */
export const REJECTION_STATUSES = [400, 403, 413, 422];

/** The receiver rejected a request, and may accept a part of it. */
export class RequestRejectedError extends Error {}

export interface Rejection {
  document: Document;
  cause: string;
}

/** One kind of receiver. */
export interface Sink {
  /** The destination for display, without secrets. */
  readonly target: string;
  /** Returns the documents that the receiver rejected individually. If it throws, the same documents are sent again. */
  send(documents: Document[], signal: AbortSignal): Promise<Rejection[]>;
  /** For a receiver that acknowledges nothing: throws unless all that was sent has arrived. */
  confirm?(isStopping: boolean): Promise<void>;
  /** Closes connections. The sink remains usable. */
  close(): void;
}

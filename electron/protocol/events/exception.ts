import type { Caller } from '../caller.ts';
import type { Alert } from './record.ts';

/** The fields that a later alert must match for an exception to apply. `entries` only displays `facts`, and is not matched. */
export type ExceptionKey = Partial<
  Record<
    | 'detector'
    | 'rule'
    | 'program'
    | 'parent'
    | 'command'
    | 'user'
    | 'file'
    | 'sha256'
    | 'entries'
    | 'facts'
    | 'address'
    | 'severity'
    | 'digest',
    string
  >
>;

export interface Exception {
  id: number;
  created: string;
  /** The incident, and the message of the alert, that it was made from. */
  incident: string;
  message: string;
  covers: ExceptionKey;
  /** Labels that the anomaly models treat as normal while the exception exists. */
  lessons: number[];
  /** The creator. An exception by an unprivileged user of a service applies only to records visible to `only`. */
  user?: string;
  only?: Caller;
}

/** Health alerts and update notices cannot be given an exception. */
export function canCreateException({ picket }: Alert): boolean {
  return picket.detector !== 'health' && !picket.update && !picket.exception;
}

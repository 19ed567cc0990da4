// The requests and results that the reconciler exchanges with the inspector threads.
import type { LocatedFact } from '../../../protocol/events/persistence.ts';
import type { MonitoringPolicy } from '../../core/file-entry.ts';

/** Inspection results that are not stored in the `FileEntry`. */
export interface InspectionDetails {
  text?: string;
  /** In the order of `FileEntry.entries`. */
  persistenceEntries?: LocatedFact[];
  /** For a deleted path: the package that still lists it. */
  owner?: string;
  gracePeriodMs?: number;
  /** For a watch root whose link is refused: whether it still leads to the file of its baseline entry. */
  hasSameTarget?: boolean;
}

export interface InspectionRequest extends MonitoringPolicy {
  path: string;
  /** The innermost watch root that contains `path`. */
  rootPath: string;
  /** The serialized baseline entry of `path`. */
  storedJson?: string;
  /** Whether to read a file whose stat fingerprint equals that of `storedJson`. */
  forceRead: boolean;
}

export type Inspection =
  | { state: 'untouched' }
  | { state: 'hidden'; reason: string }
  | { state: 'too-long'; uid: number }
  | ({ state: 'missing' } & InspectionDetails)
  /** `entry` is serialized, in its stored form. */
  | ({ state: 'present'; entry: string; names?: string[] } & InspectionDetails);

// Response actions on files and processes. The client performs them with its own privileges, and the agent records
// them.
import { formatCount } from '../common/text.ts';

export const FILE_RESPONSES = ['file-quarantined', 'file-restored', 'quarantine-deleted'] as const;
export const PROCESS_VERBS = ['suspend', 'resume', 'end'] as const;
export type ProcessVerb = (typeof PROCESS_VERBS)[number];
export const PROCESS_RESPONSES = {
  suspend: 'process-suspended',
  resume: 'process-resumed',
  end: 'process-ended',
} as const;

export interface ResponseReport {
  action: (typeof FILE_RESPONSES)[number] | (typeof PROCESS_RESPONSES)[ProcessVerb];
  file?: { path: string; sha256?: string };
  process?: { pid: number; entity_id: string; name: string; start: string };
  /** The number of processes affected. */
  count?: number;
  /** Why it was refused, or failed. */
  error?: string;
  incident?: string;
  /** True for an automatic response by policy. */
  automatic?: boolean;
  /** The owner of the file or process, who may then see the record. Only an administrator may set it. */
  onBehalfOf?: { name?: string; uid?: string };
}

/** A file that is to be quarantined only if its content still has the digest `sha256`. */
export interface QuarantineTarget {
  path: string;
  sha256: string;
  reason?: string;
  incident?: string;
}

/** The current state of a target's path. */
export interface FileState {
  /** `unverified`: something may be there, and it is unreadable or too large to hash. */
  status: 'unchanged' | 'changed' | 'missing' | 'unverified';
  /** With symbolic links in its directory resolved, as in a quarantine entry. */
  realPath: string;
}

export interface QuarantinedFile {
  id: string;
  path: string;
  sha256: string;
  size: number;
  mode: number;
  uid: number;
  gid: number;
  modified: string;
  quarantined: string;
  /** The message and the incident of the alert that led to it. */
  reason?: string;
  incident?: string;
  /** After a restore, the extended attributes that could not be set. */
  lost_attributes?: string[];
  /** How many other hard links the file had. Quarantine does not remove them. */
  other_links?: number;
}

/** A sentence with a leading space, or an empty string if the file had no other hard link. */
export function describeOtherLinks({ other_links: linkCount }: QuarantinedFile): string {
  return linkCount
    ? ` The same file is still on the disk under ${formatCount(linkCount, 'other name')} (hard links).`
    : '';
}

export function formatRestoreMessage({ path, lost_attributes: lostAttributes }: QuarantinedFile): string {
  return `Restored ${path}${lostAttributes ? `, without what could not be set there: ${lostAttributes.join(', ')}` : ''}.`;
}

import type { FileState, QuarantinedFile, QuarantineTarget } from '../../electron/protocol/response.ts';
import { SECOND_MS } from '../../electron/common/time.ts';
import { runTask, useFetched, useTicks, type FetchResult } from './requests.ts';

const POLL_INTERVAL_MS = 2 * SECOND_MS;

export interface LocatedFile {
  target: QuarantineTarget;
  /** Absent until the disk has been read. */
  status?: FileState['status'];
  /** The newest quarantine entry that has the target's path and content. */
  entry?: QuarantinedFile;
}

export function useQuarantine(revision?: unknown): FetchResult<QuarantinedFile[]> {
  return useFetched('quarantined', revision, () => runTask('quarantined', {}));
}

export function mayBeOnDisk({ status }: LocatedFile): boolean {
  return status === 'unchanged' || status === 'unverified';
}

/** Polls the disk. Listing the quarantine starts a process, so that is repeated only when a state or `revision` changes. */
export function useLocatedFiles(targets: QuarantineTarget[], revision?: unknown): LocatedFile[] {
  const files = targets.map(({ path, sha256 }) => ({ path, sha256 }));
  const getKey = ({ path, sha256 }: QuarantineTarget): string => `${sha256} ${path}`;
  const { value: states, error } = useFetched(JSON.stringify(files), useTicks(POLL_INTERVAL_MS), async () => {
    const results = await runTask('getFileStates', { files });
    return new Map(files.map((file, index) => [getKey(file), results[index]!]));
  });
  const statuses = [...(states?.values() ?? [])].map(({ status }) => status);
  const { value: quarantinedFiles = [] } = useQuarantine(JSON.stringify([revision, statuses]));
  const entries = new Map(quarantinedFiles.toReversed().map((entry) => [getKey(entry), entry]));
  return targets.map((target) => {
    const { status, realPath = target.path } = states?.get(getKey(target)) ?? {};
    return { target, status: error ? 'unverified' : status, entry: entries.get(getKey({ ...target, path: realPath })) };
  });
}

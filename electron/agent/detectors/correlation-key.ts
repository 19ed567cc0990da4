// The keys by which alerts join one incident, and the builders that detectors and the correlator share.
import type { PicketRecord } from '../../protocol/events/record.ts';
import { MINUTE_MS, SECOND_MS } from '../../common/time.ts';
import { hasTemporaryPath } from './executable-roles.ts';

export const CORRELATION_WINDOW_MS = 10 * MINUTE_MS;
/** Long enough to group the files of one save or archive extraction, and short enough to report a separate change. */
export const BURST_WINDOW_MS = 5 * SECOND_MS;
export const MAX_PATHS = 8;
export const MAX_SEARCHED_LENGTH = 4096;
const PATH_PATTERN =
  /(?<=")(?:[a-z]:\\|\/)[^"<>|\n]{3,260}\.\w{1,4}(?=")|(?<![\w:/.~-])(?:[a-z]:\\|\/)[^\s"'<>|;&,()*]{3,260}/gi;
/** System files are used by unrelated processes, so they are not correlation keys. */
const SYSTEM_PATH =
  /^\/(usr|s?bin|lib\w*|etc|opt|snap|dev|proc|sys|run|system|applications)\/|^[a-z]:\\(windows|program)/;

export interface CorrelationKey {
  key: string;
  ttlMs: number;
  /** Whether the key is valid beyond `ttlMs`, for days, while its incident is open. */
  isPersistent?: boolean;
}

/** An alert joins the incident of the first key that matches, in this order. It registers all groups but `related`. */
export interface CorrelationKeyGroups {
  /** The alert's own process. */
  process: CorrelationKey[];
  /** The temporary executable, the file arguments and the script ancestors of that process. */
  execution: CorrelationKey[];
  /** The same finding on another run of the same program. */
  repetition: CorrelationKey[];
  /** What the alert is about: by default, its file. */
  subject: CorrelationKey[];
  /** Its directory, registry key or remote address. */
  location: CorrelationKey[];
  /** Its executable, its parent's script and its file. */
  related: CorrelationKey[];
}

export function createHostKey({ host }: PicketRecord, key: string, ttlMs: number): CorrelationKey {
  return { key: `${host?.name} ${key}`, ttlMs };
}

export function createFileKey({ host }: PicketRecord, path: string): CorrelationKey {
  return {
    key: `file ${host?.name} ${path.toLowerCase()}`,
    ttlMs: CORRELATION_WINDOW_MS,
    isPersistent: hasTemporaryPath(path),
  };
}

/** Returns the absolute paths in `command` that are not system files, in lower case. */
export function extractPaths(command: string): string[] {
  const paths = command.slice(0, MAX_SEARCHED_LENGTH).toLowerCase().match(PATH_PATTERN) ?? [];
  return paths
    .filter((path) => /[^\\/][\\/].*[^\\/]$/.test(path) && (hasTemporaryPath(path) || !SYSTEM_PATH.test(path)))
    .slice(0, MAX_PATHS);
}

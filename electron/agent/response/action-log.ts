// A write-ahead log of response actions, as JSON lines. It is not a table, because an ordinary user of a service cannot
// open the database, and because an action must not wait for the database's single writer.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { tryOrUndefined } from '../../common/errors.ts';
import type { ResponseReport } from '../../protocol/response.ts';
import { createLogger } from '../core/logger.ts';

export const MAX_SEGMENT_BYTES = 1024 * 1024;
const MAX_SEGMENTS = 4;

const logger = createLogger('response');

export type ActionSubject = Pick<ResponseReport, 'file' | 'process' | 'incident'>;

/** An outcome repeats the fields of its intent, which a full disk or rotation may have dropped. */
export interface ActionLogEntry extends ActionSubject {
  id: string;
  time: string;
  action: ResponseReport['action'];
  automatic?: boolean;
  /** `started` is the intent. If no outcome follows it, the action is in progress or was interrupted. */
  status: 'started' | 'refused' | 'succeeded' | 'failed';
  error?: string;
  undoData?: unknown;
}

/** Several processes append at once. Rotation starts a new numbered segment and renames nothing, so it needs no lock. */
export class ActionLog {
  constructor(private readonly directory: string) {}

  /**
   * Never throws, since a full disk must not prevent a response. Does not call fsync, which would delay a suspension
   * while ransomware saturates the disk, so an entry survives a process crash but may not survive a power failure.
   */
  appendEntry(entry: ActionLogEntry): void {
    try {
      mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      // The leading newline terminates a line that a full disk truncated.
      appendFileSync(this.getSegmentPath(this.rotateSegments()), `\n${JSON.stringify(entry)}`, { mode: 0o600 });
    } catch (error) {
      logger.warn(`Cannot append to the action log in ${this.directory}`, error);
    }
  }

  /** Returns the latest entry of each action, oldest action first. Truncated lines are skipped. */
  listActions(): ActionLogEntry[] {
    const entries = this.listSegments()
      .flatMap((segment) => readFileSync(this.getSegmentPath(segment), 'utf8').split('\n'))
      .flatMap((line) => tryOrUndefined(() => JSON.parse(line) as ActionLogEntry) ?? []);
    return [...new Map(entries.map((entry) => [entry.id, entry])).values()];
  }

  /** Returns the number of the segment to append to. */
  private rotateSegments(): number {
    const segments = this.listSegments();
    const lastSegment = segments.at(-1);
    if (lastSegment === undefined) return 1;
    if (statSync(this.getSegmentPath(lastSegment)).size < MAX_SEGMENT_BYTES) return lastSegment;
    for (const segment of segments.slice(0, 1 - MAX_SEGMENTS)) rmSync(this.getSegmentPath(segment), { force: true });
    return lastSegment + 1;
  }

  private listSegments(): number[] {
    return (existsSync(this.directory) ? readdirSync(this.directory) : [])
      .filter((name) => /^[1-9]\d*\.jsonl$/.test(name))
      .map((name) => parseInt(name))
      .sort((a, b) => a - b);
  }

  private getSegmentPath(segment: number): string {
    return join(this.directory, `${segment}.jsonl`);
  }
}

// A user of the service sees the events that name them as the writer, so those must not reveal what the user cannot read.
import { getPlatform } from '../../../../native/platform.ts';
import type { Actor } from '../../../protocol/events/record.ts';
import type { FileEntry } from '../../core/file-entry.ts';

const OTHERS_READ = 0o004;

/** Whether `writer` may read the file or list the directory. Group membership is unknown, so group permissions are ignored. */
export function canWriterRead(writer: Actor | undefined, { uid, mode }: FileEntry): boolean {
  const name = writer?.user?.name;
  if (name === undefined || process.geteuid?.() !== 0 || (mode & OTHERS_READ) !== 0) return true;
  const { accounts } = getPlatform();
  return name === accounts.getUserName(0) || name === accounts.getUserName(uid);
}

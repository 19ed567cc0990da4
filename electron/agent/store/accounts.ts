// Attributes stored bytes to accounts, so that the size limit evicts from the largest account first.
import type { PicketRecord } from '../../protocol/events/record.ts';
import { getOwnerKey } from '../core/owner-key.ts';

export const PAGE_BYTES = 4096;
const PAGE_PAYLOAD_BYTES = 4000;
/** The columns other than `body`, and the index entries. */
const ROW_OVERHEAD_BYTES = 220;

/** The account that is charged for `record`. A login attempt can name any user, so it is not charged to that user. */
export function getAccount(record?: Partial<PicketRecord>): string {
  const { event, user, file } = record ?? {};
  if (user?.name && event?.category !== 'authentication') return `user:${getOwnerKey(user.name)}`;
  return file?.uid ? `uid:${getOwnerKey(file.uid)}` : `category:${event?.category}`;
}

/** Includes the row's share of the unused space in its page. */
export function estimateRowBytes(body: string): number {
  const bytes = Buffer.byteLength(body) + ROW_OVERHEAD_BYTES;
  const rowsPerPage = Math.floor(PAGE_PAYLOAD_BYTES / bytes);
  return rowsPerPage > 0 ? Math.ceil(PAGE_BYTES / rowsPerPage) : bytes + PAGE_BYTES / 2;
}

/** The largest quota at which `usages`, each capped at it, fit `budget`. Infinity if they fit uncapped. */
export function computeFairQuota(usages: number[], budget: number): number {
  let remainingBytes = Math.max(0, budget);
  for (const [index, usage] of usages.toSorted((a, b) => a - b).entries()) {
    const quota = remainingBytes / (usages.length - index);
    if (usage > quota) return quota;
    remainingBytes -= usage;
  }
  return Infinity;
}

import { readFileSync } from 'node:fs';
import { tryOrUndefined } from '../../common/errors.ts';
import { createLazyGetter } from '../../common/lazy.ts';

const readSubordinateRanges = createLazyGetter(() =>
  Array.from(
    (tryOrUndefined(() => readFileSync('/etc/subuid', 'utf8')) ?? '').matchAll(/^([^:\s]+):(\d+):(\d+)$/gm),
    ([, name, start, count]) => ({ name: name!, start: Number(start), end: Number(start) + Number(count) }),
  ),
);

/**
 * The key for quotas and scheduling. All of a user's subordinate uids have one key, or each of the 65,536 would have a
 * share. `user` is a uid or a user name, which is the number for a uid with no account.
 */
export function getOwnerKey(user: number | string = ''): string {
  const uid = Number(user);
  return readSubordinateRanges().find(({ start, end }) => uid >= start && uid < end)?.name ?? String(user);
}

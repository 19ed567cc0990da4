// Which records each caller may read. Only a service has non-administrator callers.
import { userInfo } from 'node:os';
import { EVENT_TYPES, listEventTypes } from '../../protocol/events/event-types.ts';
import { HOST_PLATFORM } from '../../instance/host-platform.ts';
import type { Caller } from '../../protocol/caller.ts';
import { tryOrUndefined } from '../../common/errors.ts';
import { matchesQuery, parseQuery, type Query, type QueryTerm } from '../../protocol/query.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';

const FILE_OWNER_TYPE_TERMS = listEventTypes(({ visibility }) => visibility === 'file-owner').flatMap((type) =>
  [EVENT_TYPES[type].action].flat().map((action) => `-category:${EVENT_TYPES[type].category} OR -action:${action}`),
);
const NO_FILE_CONTENT_QUERY = parseQuery(
  ['-diff:* -persistence:* -detector:persistence', ...FILE_OWNER_TYPE_TERMS].join(' '),
);

/** The caller for a per-user instance: access to the data directory implies the agent's own privileges. */
export function getOwnerIdentity(): Caller {
  const id = String(process.geteuid?.() ?? '');
  return { id, name: tryOrUndefined(() => userInfo().username) ?? id, administrator: true };
}

function createExactTerm(field: string, value: string): QueryTerm {
  return {
    field: { path: field.split('.'), match: 'whole' },
    negated: false,
    substrings: [value.toLowerCase()],
    exact: value,
  };
}

/** Matches the caller's own processes and files. For another user's file, excludes records that reveal its content. */
export function getAccessScope({ administrator, id, name, home }: Caller): Query | undefined {
  if (administrator) return undefined;
  // Windows has no file owners in its records, and there a profile is private.
  const fileOwnerTerm: QueryTerm =
    !HOST_PLATFORM.hasPosixPermissions && home
      ? {
          field: { path: ['file', 'path'], match: 'whole' },
          negated: false,
          substrings: [`${home.toLowerCase()}\\`, ''],
        }
      : createExactTerm('file.uid', id);
  return [
    [createExactTerm('user.name', name), fileOwnerTerm],
    ...NO_FILE_CONTENT_QUERY.map((group) => [...group, fileOwnerTerm]),
  ];
}

/**
 * `getAccessScope` as index keys: a caller may read `record` if `userName` is theirs, or `fileOwner` is in their range.
 */
export function getAccessKeys(record: PicketRecord): { userName: string | null; fileOwner: string | null } {
  const { user, file } = record;
  return {
    userName: (matchesQuery(NO_FILE_CONTENT_QUERY, record) ? user?.name : undefined) ?? null,
    fileOwner: (HOST_PLATFORM.hasPosixPermissions ? file?.uid : file?.path.toLowerCase()) ?? null,
  };
}

/** The inclusive bounds of the `fileOwner` keys of a caller's files. */
export function getFileOwnerRange({ id, home }: Caller): [min: string, max: string] {
  if (HOST_PLATFORM.hasPosixPermissions || !home) return [id, id];
  const prefix = `${home.toLowerCase()}\\`;
  return [prefix, `${prefix}\u{10ffff}`];
}

export function canReadRecord(caller: Caller, record: PicketRecord): boolean {
  return matchesQuery(getAccessScope(caller) ?? [], record);
}

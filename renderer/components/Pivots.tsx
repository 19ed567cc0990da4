import { Search } from 'lucide-react';
import type { ReactElement } from 'react';
import { formatQueryTerm } from '../../electron/protocol/query.ts';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { navigateToRoute } from '../api/session.ts';

export function buildProcessQuery(entity: string): string {
  return `${formatQueryTerm('entity', entity)} OR ${formatQueryTerm('parent_entity', entity)}`;
}

function getPivotQueries({
  process,
  file,
  network,
  source,
  destination,
  user,
  rule,
}: PicketRecord): [string, string][] {
  const address = network?.direction === 'egress' ? destination?.ip : source?.ip;
  const pivots = {
    'This process': process && buildProcessQuery(process.entity_id),
    'This program':
      process &&
      (process.executable ? formatQueryTerm('exe', process.executable) : formatQueryTerm('process', process.name)),
    'Its parent': process?.parent && buildProcessQuery(process.parent.entity_id),
    'This file':
      file &&
      `${formatQueryTerm('path', file.path)} OR ${formatQueryTerm('picket.previous_path', file.path)} OR ${formatQueryTerm('exe', file.path)}`,
    'This content': file?.hash && formatQueryTerm('hash', file.hash.sha256),
    'This address': address && `${formatQueryTerm('from', address)} OR ${formatQueryTerm('to', address)}`,
    'This user': user && formatQueryTerm('user', user.name),
    'This rule': rule && formatQueryTerm('rule', rule.id),
  };
  return Object.entries(pivots).filter((pivot): pivot is [string, string] => Boolean(pivot[1]));
}

/** Buttons that search the history for the record's process, file, address, user or rule. */
export function Pivots({ record }: { record: PicketRecord }): ReactElement | null {
  const pivots = getPivotQueries(record);
  if (pivots.length === 0) return null;
  return (
    <div className="actions pivots" role="group" aria-label="Everything about">
      <span aria-hidden>Everything about</span>
      {pivots.map(([label, query]) => (
        <button key={label} className="button small" onClick={() => navigateToRoute({ page: 'history', query })}>
          <Search size={13} />
          {label}
        </button>
      ))}
    </div>
  );
}

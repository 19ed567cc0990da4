import type { OutboundStatus, UpdateCheck } from '../../../protocol/outbound-status.ts';
import { formatInteger, formatCount } from '../../../common/text.ts';
import { formatLocalTime } from '../../../common/time.ts';

type Row = [name: string, state: string, summary: string];

function formatUpdateRow(subject: string, { checked, error }: UpdateCheck, notice = ''): Row {
  const lastCheckText = checked ? `last checked ${formatLocalTime(checked)}` : 'not checked yet';
  return ['updates', error ? 'retrying' : 'running', `${subject}: ${lastCheckText}. ${notice}${error ?? ''}`.trim()];
}

export function formatFleetRows({ forwarding = [], updates = {} }: Partial<OutboundStatus>): Row[] {
  const { content, releases, release } = updates;
  const rows = forwarding.map(({ name, target, state, lag, lost, refused, error }): Row => {
    const progress =
      lag > 0 ? `${formatCount(lag, 'record')} behind` : refused > 0 ? 'otherwise up to date' : 'up to date';
    const rejectionText = refused > 0 ? `${formatInteger(refused)} refused, ` : '';
    return [
      'forwarding',
      state,
      `${name} (${target}): ${rejectionText}${progress}${lost > 0 ? `, ${formatInteger(lost)} lost` : ''}${error ? `; ${error}` : ''}`,
    ];
  });
  if (content) rows.push(formatUpdateRow('Content', content));
  if (releases) rows.push(formatUpdateRow('Releases', releases, release && `Picket ${release.version} is available. `));
  return rows;
}

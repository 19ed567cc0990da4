import { Bell, File, Globe, Info, KeyRound, Power, ScanSearch, Terminal, type LucideIcon } from 'lucide-react';
import type { ReactElement } from 'react';
import { getRecordSubject } from '../../electron/protocol/events/event-types.ts';
import { isAlert, type Category, type PicketRecord } from '../../electron/protocol/events/record.ts';
import { formatEndpoint, escapeControlCharacters, truncateText } from '../../electron/common/text.ts';
import { Time } from './display.tsx';

const MAX_TEXT_LENGTH = 500;
const ICONS: Record<Category, LucideIcon> = {
  process: Terminal,
  file: File,
  malware: ScanSearch,
  network: Globe,
  authentication: KeyRound,
  registry: Power,
  host: Info,
};

export function RecordRow({ record }: { record: PicketRecord }): ReactElement {
  const { event, message, destination, picket, error } = record;
  const Icon = isAlert(record) ? Bell : ICONS[event.category];
  const subject =
    picket?.note ??
    (event.category === 'host' ? error?.message : undefined) ??
    (destination ? formatEndpoint(destination) : getRecordSubject(record));
  return (
    <span className="record-row">
      <Time timestamp={record['@timestamp']} />
      <Icon size={15} className={isAlert(record) ? `severity-${record.picket.severity}` : undefined} />
      <span>{escapeControlCharacters(truncateText(message, MAX_TEXT_LENGTH))}</span>
      <span className="subject">{escapeControlCharacters(truncateText(subject ?? '', MAX_TEXT_LENGTH))}</span>
    </span>
  );
}

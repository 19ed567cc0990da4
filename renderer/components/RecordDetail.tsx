import { X } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { isAlert, type PicketRecord } from '../../electron/protocol/events/record.ts';
import { escapeControlCharacters } from '../../electron/common/text.ts';
import { Explanation } from './Explanation.tsx';
import { DATE_TIME_FORMAT, SeverityBadge } from './display.tsx';

interface Props {
  record: PicketRecord;
  actions?: ReactNode;
  onClose?: () => void;
}

export function RecordDetail({ record, actions, onClose }: Props): ReactElement {
  const advice = record.picket?.advice;
  return (
    <article
      className="detail"
      aria-label="Details"
      tabIndex={0}
      onKeyDown={({ key }) => key === 'Escape' && onClose?.()}
    >
      <div className="meta">
        {isAlert(record) && <SeverityBadge severity={record.picket.severity} />}
        {DATE_TIME_FORMAT.format(new Date(record['@timestamp']))}
        {onClose && (
          <button className="icon" aria-label="Close the details" onClick={onClose}>
            <X size={16} />
          </button>
        )}
      </div>
      <h2>{escapeControlCharacters(record.message)}</h2>
      {advice && (
        <section className="advice">
          <h3>What to do</h3>
          <p>{escapeControlCharacters(advice)}</p>
        </section>
      )}
      <div className="actions">{actions}</div>
      <Explanation record={record} />
    </article>
  );
}
